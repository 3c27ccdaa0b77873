//! Walks a value beside its field diff: the rules `new-member`, `new-value`, `new-null`,
//! `capability-flag` and `new-arm`.

use super::{Engine, Flow, Stop, variants};
use crate::json::{Document, Kind, New, ValueId};
use crate::report::LossReason;
use crate::rules;
use crate::tables::{
    ANY, Action, AlternativePlan, Counterpart, IfRefused, Member, Pair, Rule, Step,
};

impl Engine<'_> {
    /// `is_valid` says that the source release is known to accept the value.
    #[inline(always)]
    pub(super) fn project(
        &mut self,
        value: ValueId,
        pair: &Pair,
        is_required: bool,
        is_valid: bool,
    ) -> Flow {
        let document = &self.document;
        let is_fine_as_it_is = !pair.is_active
            || (!document.kind(value).is_container()
                && (pair.if_refused == IfRefused::Leave || document.is_valid(value, pair.target)));
        if is_fine_as_it_is {
            return Ok(());
        }
        self.project_in_full(value, pair, is_required, is_valid)
    }

    #[inline(never)]
    fn project_in_full(
        &mut self,
        value: ValueId,
        pair: &Pair,
        is_required: bool,
        is_valid: bool,
    ) -> Flow {
        let rewrites = self.ledger.rewrites.len();
        let projected = if self.document.kind(value).is_container() {
            self.project_container(value, pair, is_valid)
        } else {
            self.project_refused_scalar(value, pair, is_required)
        };
        match projected {
            Ok(()) => Ok(()),
            Err(stop) => self.go_without(value, pair, stop, is_required, rewrites),
        }
    }

    /// `invalid-after-loss`. A request is never repaired by omission: an absent filter matches
    /// everything.
    #[cold]
    fn go_without(
        &mut self,
        value: ValueId,
        pair: &Pair,
        mut stop: Box<Stop>,
        is_required: bool,
        earlier_rewrites: usize,
    ) -> Flow {
        if !stop.has_reached(value) || self.is_request() {
            return Err(stop);
        }
        self.refuse_qualified(value, pair.cost, Some(&stop))?;
        if is_required {
            return Err(stop);
        }
        self.ledger.rewrites.truncate(earlier_rewrites);
        self.omit(value)
    }

    #[inline(never)]
    fn project_refused_scalar(&mut self, value: ValueId, pair: &Pair, is_required: bool) -> Flow {
        let document = &self.document;
        if !document.is_valid(value, pair.source) {
            return Ok(());
        }
        let (kind, target) = (document.kind(value), self.leg.target);
        match pair.if_refused {
            IfRefused::Fail => Stop::failed(
                value,
                format!("{target} removed this value, and has no verified successor"),
            ),
            IfRefused::Omit => Stop::refused(value, format!("{target} does not allow this value")),
            _ if kind == Kind::Null && self.is_request() => self.refuse_clear(value),
            _ if kind == Kind::Null && is_required => {
                Stop::failed(value, format!("{target} requires a value here, not null"))
            }
            _ if kind == Kind::Null => self.lose(value, LossReason::NullUnavailable, pair.cost),
            IfRefused::DropValue if is_required => Stop::refused(
                value,
                format!("{target} requires this member, and does not have its value"),
            ),
            IfRefused::DropValue => self.lose(value, LossReason::EnumUnavailable, pair.cost),
            _ if document.has_wrong_type(value, pair.target) => self.refuse_form(value),
            _ => Ok(()),
        }
    }

    fn project_container(&mut self, value: ValueId, pair: &Pair, is_valid: bool) -> Flow {
        let is_valid = is_valid || self.document.is_valid(value, pair.source);
        let Some(variant) = variants::choose(&self.document, value, pair) else {
            return Ok(());
        };
        let (losses, rewrites) = (self.ledger.losses.len(), self.ledger.rewrites.len());
        let steps = variant.steps.of(self.tables.steps);
        if let Err(stop) = self.apply_rules(value, steps, |rule| !rule.runs_last()) {
            // The losses inside a value say why it is omitted. Whatever else is wrong goes with it.
            if stop.allows_omission() && !self.is_request() {
                let _ = self.project_children(value, variant, is_valid);
            }
            return Err(stop);
        }
        // A rule may have respelt a form that the target lacks as one that it has.
        let is_respelled =
            variant.counterpart == Counterpart::Missing && self.ledger.rewrites.len() > rewrites;
        let respelled = is_respelled.then(|| variants::choose(&self.document, value, pair));
        let variant = respelled.flatten().unwrap_or(variant);
        let arms = match variant.counterpart {
            Counterpart::Arms(arms) => arms,
            Counterpart::Boolean => return self.coarsen(value),
            Counterpart::Missing if self.leg.is_upgrade() => return Ok(()),
            Counterpart::Missing => return self.refuse_form(value),
        };
        let postponed = self.postponed.as_ref().map(Vec::len);
        self.project_children(value, variant, is_valid)?;
        // Something inside was left as it is, for a later hop to drop or to fail on.
        let is_valid = is_valid && postponed == self.postponed.as_ref().map(Vec::len);
        self.apply_rules(value, steps, Rule::runs_last)?;

        if pair.if_refused == IfRefused::Omit && !self.document.is_valid(value, pair.target) {
            return self.refuse_form(value);
        }
        let has_lost = self.ledger.losses.len() > losses;
        if is_valid && (has_lost || arms != ANY) {
            self.repair(value, pair.target, arms, has_lost)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn apply_rules(&mut self, value: ValueId, steps: &[Step], is_due: fn(Rule) -> bool) -> Flow {
        for step in steps {
            if is_due(step.rule) {
                rules::apply(self, value, step)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn project_children(&mut self, value: ValueId, plan: &AlternativePlan, is_valid: bool) -> Flow {
        let mut outcome = Ok(());
        match (self.document.kind(value), plan.items) {
            (Kind::Array, Some(items)) => {
                self.project_items(value, self.tables.pair(items), is_valid, &mut outcome)?;
            }
            (Kind::Array, None) => {}
            _ => self.project_members(value, plan, is_valid, &mut outcome)?,
        }
        self.omit_qualified_members(value)?;
        outcome
    }

    #[inline(never)]
    fn project_items(
        &mut self,
        array: ValueId,
        pair: &Pair,
        is_valid: bool,
        outcome: &mut Flow,
    ) -> Flow {
        let mut next = self.document.first_child(array);
        while let Some(item) = next {
            // Found first, because a replacement comes straight after what it replaces.
            next = self.document.next_sibling(item);
            self.document.read_ahead(item);
            if let Err(stop) = self.project(item, pair, false, is_valid) {
                self.go_past(stop, outcome)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn project_members(
        &mut self,
        object: ValueId,
        plan: &AlternativePlan,
        is_valid: bool,
        outcome: &mut Flow,
    ) -> Flow {
        let rows = plan.members.lookup(self.tables, self.tables.members);
        let affects_any_member = plan.keys.is_some() || !plan.entries.is_empty();
        let mut next = self.document.first_child(object);
        while let Some(first) = next {
            let mut rest = self.document.siblings_from_value(first);
            let Some((member, row)) = rest.find_map(|member| {
                let row = rows.get(member.key_name());
                (row.is_some() || affects_any_member).then_some((member.id, row))
            }) else {
                break;
            };
            // Found first, as for an item.
            next = rest.next().map(|sibling| sibling.id);
            if let Err(stop) = self.project_member(member, row, plan, is_valid) {
                self.go_past(stop, outcome)?;
            }
        }
        Ok(())
    }

    /// A response goes on past a child that stops, so that the order of members decides neither the
    /// losses nor the `outcome`.
    #[cold]
    fn go_past(&mut self, stop: Box<Stop>, outcome: &mut Flow) -> Flow {
        if stop.is_about_input() {
            return Err(stop);
        }
        if self.postponed.is_some() && self.is_final(&stop) {
            self.postponed.get_or_insert_default().push(*stop);
        } else if self.is_request() {
            return Err(stop);
        } else {
            *outcome = Err(stop.or_earlier(std::mem::replace(outcome, Ok(())).err()));
        }
        Ok(())
    }

    /// Whether no omission on this hop is sure to get past a stop.
    fn is_final(&self, stop: &Stop) -> bool {
        self.is_request() || !stop.allows_omission()
    }

    #[inline]
    fn project_member(
        &mut self,
        member: ValueId,
        row: Option<&Member>,
        variant: &AlternativePlan,
        is_valid: bool,
    ) -> Flow {
        let (tables, document) = (self.tables, &self.document);
        if let Some((source, target)) = variant.keys
            && !tables.accepts_string(target, document.key(member))
            && tables.accepts_string(source, document.key(member))
        {
            return self.lose_unreviewed(member, LossReason::FieldUnavailable);
        }
        let (action, is_required) = match row {
            Some(row) => (row.action, row.is_required),
            None => {
                let mut entries = variant.entries.of(tables.entries).iter();
                let entry = entries.find(|(key, _)| {
                    key.is_none_or(|key| tables.pattern(key).is_match(document.key(member)))
                });
                (entry.map_or(Action::Keep, |(_, action)| *action), false)
            }
        };
        match action {
            Action::Keep => Ok(()),
            Action::Convert(pair) => self.project(member, tables.pair(pair), is_required, is_valid),
            Action::Drop { .. } if self.kept.contains(&member) => Ok(()),
            Action::Drop {
                accepted_by: Some(node),
                ..
            } if document.is_valid(member, node) => Ok(()),
            Action::Drop {
                is_nullable: true, ..
            } if document.kind(member) == Kind::Null && self.is_request() => {
                self.refuse_clear(member)
            }
            Action::Drop { cost, .. } => self.lose(member, LossReason::FieldUnavailable, cost),
            Action::Discard => {
                self.document.remove(member);
                Ok(())
            }
        }
    }

    /// `capability-flag`.
    fn coarsen(&mut self, capability: ValueId) -> Flow {
        let document = &self.document;
        let is_supported = match document.member(capability, "supported") {
            Some(supported) => document.is_true(supported),
            None => declares_support(document, capability),
        };
        self.weaken(capability, LossReason::CoarsenedToBoolean)?;
        self.document
            .replace(capability, New::Boolean(is_supported))?;
        Ok(())
    }

    /// `new-null`.
    fn refuse_clear(&self, null: ValueId) -> Flow {
        Stop::failed(
            null,
            format!(
                "a null clears this, and {} has no way to say so",
                self.leg.target
            ),
        )
    }

    /// `new-arm`.
    fn refuse_form(&self, value: ValueId) -> Flow {
        Stop::refused(
            value,
            format!("{} has no counterpart of this form", self.leg.target),
        )
    }
}

/// A flag that is set, or a list with something in it. A lone text or number is a detail.
fn declares_support(document: &Document, value: ValueId) -> bool {
    match document.kind(value) {
        Kind::Array => document.first_child(value).is_some(),
        Kind::Object => document
            .children(value)
            .any(|member| document.key(member) != "ext" && declares_support(document, member)),
        _ => document.is_true(value),
    }
}
