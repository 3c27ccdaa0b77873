//! What goes with a qualifier: alone, its loss would leave a wider claim than the sender made.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Engine, Flow, OnLoss, Stop};
use crate::json::{Document, Kind, ValueId};
use crate::tables::{ANY, CostId, Name, NodeId, Qualifier, Trigger};

/// What a hop has worked out about its qualifiers. Without it, a long list would be quadratic.
#[derive(Default)]
pub(super) struct Memo {
    holders: HashMap<(ValueId, NodeId), bool>,
    /// For an object, the members that must go once it has been projected.
    qualified: HashMap<ValueId, BTreeSet<Name>>,
    /// For a list, the rows that share their key with another.
    twins: HashMap<(ValueId, CostId), HashSet<ValueId>>,
}

impl Engine<'_> {
    /// Whether the loss of `value` matters. It is judged as it was before this hop dropped
    /// anything, so that the order of members decides nothing.
    pub(super) fn is_triggered(&mut self, value: ValueId, trigger: Trigger) -> bool {
        let mut held = |value, node| {
            node == ANY
                || (self.document).with_dropped(|document| document.passes_test(value, node))
        };
        if !held(value, trigger.value) {
            return false;
        }
        if trigger.holder == ANY {
            return true;
        }
        let (holder, document) = (self.holder_of(value), &mut self.document);
        *(self
            .memo
            .get_or_insert_default()
            .holders
            .entry((holder, trigger.holder)))
        .or_insert_with(|| {
            document.with_dropped(|document| document.passes_test(holder, trigger.holder))
        })
    }

    /// Refuses what `value` qualifies, if anything, now that it is lost. `cause` says why it is.
    #[cold]
    pub(super) fn refuse_qualified(
        &mut self,
        value: ValueId,
        cost: CostId,
        cause: Option<&Stop>,
    ) -> Flow {
        let Some(qualifier) = self.qualifier_in_force(value, cost) else {
            return Ok(());
        };
        let holder = self.holder_of(value);
        let qualified = if self.has_twin(holder, cost, qualifier) {
            self.document.parent(holder)
        } else if qualifier.if_shared {
            return Ok(());
        } else {
            (0..qualifier.outward).fold(holder, |object, _| self.holder_of(object))
        };

        let members = qualifier.members.of(self.tables.numbers);
        if !members.is_empty() && !qualifier.fails {
            let memo = self.memo.get_or_insert_default();
            memo.qualified.entry(qualified).or_default().extend(members);
            return Ok(());
        }
        let stop = cause.map_or_else(
            || {
                let reason = format!(
                    "{} cannot express this, and without it the rest would claim more than it does",
                    self.leg.target
                );
                Stop::refused_without(value, None, reason)
            },
            |cause| Box::new(cause.clone()),
        );
        Err(if qualifier.fails {
            stop.into_failure()
        } else {
            stop.reaching(qualified)
        })
    }

    /// Omits the members of `object` whose qualifiers were lost. They are projected first, wherever
    /// they stand, so that the order of members does not change the report.
    #[inline(always)]
    pub(super) fn omit_qualified_members(&mut self, object: ValueId) -> Flow {
        match &self.memo {
            Some(memo) if !memo.qualified.is_empty() => self.omit_members_now_due(object),
            _ => Ok(()),
        }
    }

    #[cold]
    fn omit_members_now_due(&mut self, object: ValueId) -> Flow {
        let memo = self.memo.as_mut();
        let Some(names) = memo.and_then(|memo| memo.qualified.remove(&object)) else {
            return Ok(());
        };
        names.into_iter().try_for_each(|name| {
            let member = self.document.named_member(object, name);
            member.map_or(Ok(()), |member| self.omit(member))
        })
    }

    fn qualifier_in_force(&mut self, value: ValueId, cost: CostId) -> Option<&'static Qualifier> {
        let qualifier = self.tables.cost(cost).qualifier.as_ref()?;
        let document = &self.document;
        // Only the last item asks about the rest, or a long list would be quadratic.
        let is_alone = || {
            document.next_sibling(value).is_none()
                && (document.children(document.parent(value))).all(|item| item == value)
        };
        let is_in_force = self.options.on_loss != OnLoss::Drop
            && !self.is_request()
            && value != ValueId::ROOT
            && (!qualifier.if_last || is_alone())
            && self.is_triggered(value, qualifier.trigger);
        is_in_force.then_some(qualifier)
    }

    /// Whether only the qualifier tells `row` from another row of its list.
    fn has_twin(&mut self, row: ValueId, cost: CostId, qualifier: &Qualifier) -> bool {
        let key = qualifier.rows_by.of(self.tables.numbers);
        let (list, document) = (self.document.parent(row), &mut self.document);
        if key.is_empty() || document.kind(list) != Kind::Array {
            return false;
        }
        let twins = self.memo.get_or_insert_default().twins.entry((list, cost));
        let twins = twins.or_insert_with(|| document.with_dropped(|it| twins_in(it, list, key)));
        twins.contains(&row)
    }

    /// The nearest object around a value. The root is its own.
    fn holder_of(&self, value: ValueId) -> ValueId {
        let mut holder = self.document.parent(value);
        while self.document.kind(holder) != Kind::Object && holder != ValueId::ROOT {
            holder = self.document.parent(holder);
        }
        holder
    }
}

fn twins_in(document: &Document, list: ValueId, key: &[Name]) -> HashSet<ValueId> {
    let mut rows = HashMap::<_, Vec<_>>::new();
    for row in document.children(list) {
        let members = key.iter().map(|name| document.named_member(row, *name));
        let key = members.map(|member| Some(document.fingerprint(member?)));
        rows.entry(key.collect::<Vec<_>>()).or_default().push(row);
    }
    let shared = rows.into_values().filter(|rows| rows.len() > 1);
    shared.flatten().collect()
}
