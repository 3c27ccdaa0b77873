//! Records losses and rewrites, and judges them by the policy.

use std::collections::{HashMap, HashSet};

use super::options::{AccountKeys, OnLoss, Options};
use super::{Engine, Flow, Stakes};
use crate::MAX_GROWTH_BYTES;
use crate::error::{Error, ErrorKind};
use crate::json::{Kind, TooLarge, ValueId};
use crate::report::{Loss, LossClass, LossReason, Rewrite};
use crate::tables::CostId;

/// What a line of the report takes, beside its pointer.
const ENTRY_BYTES: usize = 96;

pub(super) struct Ledger {
    stakes: Stakes,
    pub losses: Vec<Loss>,
    pub rewrites: Vec<Rewrite>,
    /// The values that the current hop has dropped.
    dropped: Vec<ValueId>,
    /// What each change of meaning is, with the value's pointer.
    explanations: Vec<(String, &'static str)>,
    bytes: usize,
}

/// A failure on a hop that was not the last.
pub(super) struct Postponed {
    pub error: Error,
    /// It is only about the value's form, so it goes when the value itself does.
    pub is_refusal: bool,
}

impl Ledger {
    pub fn new(stakes: Stakes) -> Self {
        Self {
            stakes,
            losses: Vec::new(),
            rewrites: Vec::new(),
            dropped: Vec::new(),
            explanations: Vec::new(),
            bytes: 0,
        }
    }

    /// Fails at the first loss that the policy forbids.
    pub fn enforce(&self, options: &Options) -> Result<(), Error> {
        let objection = |loss: &Loss| match (loss.class, options.on_loss, options.account_keys) {
            (LossClass::Identity, _, AccountKeys::Refuse) => {
                Some("it is part of an account key, which the policy never reduces")
            }
            (_, OnLoss::Refuse, _) => Some("the policy refuses every loss"),
            (LossClass::Binding, OnLoss::Safe, _) if matches!(self.stakes, Stakes::Read(_)) => {
                Some("the answer would be to another question without it")
            }
            (LossClass::Binding, OnLoss::Safe, _) => {
                Some("the receiver would act differently without it")
            }
            _ => None,
        };
        if self.losses.iter().all(|loss| objection(loss).is_none()) {
            return Ok(());
        }
        // What a later hop drops at no cost would not have arrived anyway.
        let costless = self.dropped_pointers(|loss| objection(loss).is_none());
        let mut refused = (self.losses.iter())
            .filter_map(|loss| Some((loss, objection(loss)?)))
            .filter(|(loss, _)| {
                !ancestors(&loss.pointer).any(|outer| {
                    (costless.get(outer)).is_some_and(|hop| *hop != loss.source_version)
                })
            });
        let Some((loss, objection)) = refused.next() else {
            return Ok(());
        };
        let target = loss.target_version;
        let mut explanations = self.explanations.iter();
        let explanation = explanations.find(|(pointer, _)| *pointer == loss.pointer);
        let mut reason = match explanation.filter(|_| loss.reason == LossReason::MeaningChanged) {
            Some((_, why)) => format!("{target} would read this differently: {why}"),
            None => format!(
                "{target} cannot express this ({}), and {objection}",
                loss.reason
            ),
        };
        match refused.count() {
            0 => {}
            more => reason += &format!("; the policy refuses {more} more"),
        }
        Err(Error::new(
            ErrorKind::Unrepresentable,
            loss.pointer.clone(),
            reason,
        ))
    }

    /// The first failure whose value has not been dropped since, with whatever held it.
    pub fn first_standing(&self, failures: Vec<Postponed>) -> Option<Error> {
        if failures.is_empty() {
            return None;
        }
        let dropped = self.dropped_pointers(|_| true);
        let standing = failures.into_iter().find(|failure| {
            let pointer = failure.error.pointer();
            let mut enclosing = ancestors(pointer).chain(failure.is_refusal.then_some(pointer));
            !enclosing.any(|outer| dropped.contains_key(outer))
        });
        Some(standing?.error)
    }

    /// Nobody misreads what a later hop drops, and one line for each value is enough.
    pub fn forget_outlived_misreadings(&mut self) {
        if self.explanations.is_empty() {
            return;
        }
        let dropped = self.dropped_pointers(|_| true);
        let mut seen = HashSet::new();
        let is_wanted = self.losses.iter().map(|loss| {
            let mut enclosing = ancestors(&loss.pointer).chain([loss.pointer.as_str()]);
            let is_later = |hop: &&str| *hop == loss.target_version;
            (loss.reason, loss.class) != (LossReason::MeaningChanged, LossClass::Advisory)
                || (!enclosing.any(|outer| dropped.get(outer).is_some_and(is_later))
                    && seen.insert((&loss.pointer, loss.source_version)))
        });
        let mut is_wanted = is_wanted.collect::<Vec<_>>().into_iter();
        self.losses.retain(|_| is_wanted.next().unwrap_or(true));
    }

    /// The values that are gone, each with the release that its hop started from.
    fn dropped_pointers(&self, select: impl Fn(&Loss) -> bool) -> HashMap<&str, &'static str> {
        let losses = self.losses.iter();
        losses
            .filter(|loss| loss.reason != LossReason::MeaningChanged && select(loss))
            .map(|loss| (loss.pointer.as_str(), loss.source_version))
            .collect()
    }

    fn charge(&mut self, pointer: &str) -> Result<(), TooLarge> {
        self.bytes += ENTRY_BYTES + pointer.len();
        if self.bytes > MAX_GROWTH_BYTES {
            Err(TooLarge)
        } else {
            Ok(())
        }
    }
}

/// The pointers to the values around the one at `pointer`.
fn ancestors(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.match_indices('/').map(|(end, _)| &pointer[..end])
}

impl Engine<'_> {
    /// Drops a value at its reviewed cost, and whatever it qualifies with it.
    pub(crate) fn lose(&mut self, value: ValueId, reason: LossReason, id: CostId) -> Flow {
        let cost = self.tables.cost(id);
        let class = match self.ledger.stakes.judge(self.tables, cost) {
            Some((stake, class))
                if class != LossClass::Advisory && self.is_triggered(value, stake.trigger) =>
            {
                class
            }
            _ => LossClass::Advisory,
        };
        self.drop_as(value, reason, class)?;
        match cost.qualifier {
            Some(_) => self.refuse_qualified(value, id, None),
            None => Ok(()),
        }
    }

    /// Drops a value that no verdict covers.
    pub(crate) fn lose_unreviewed(&mut self, value: ValueId, reason: LossReason) -> Flow {
        self.drop_as(value, reason, self.ledger.stakes.unreviewed())
    }

    /// `invalid-after-loss`: a response goes without a value.
    pub(crate) fn omit(&mut self, value: ValueId) -> Flow {
        if self.document.is_dropped(value) {
            return Ok(());
        }
        self.lose_harmlessly(value, LossReason::UnrepresentableInTarget)
    }

    /// As [`Self::omit`]. A list that is left empty would say that there are none, so it goes too.
    pub(crate) fn omit_with_emptied_list(&mut self, value: ValueId) -> Flow {
        self.omit(value)?;
        let (document, list) = (&self.document, self.document.parent(value));
        let is_emptied = document.kind(list) == Kind::Array
            && document.next_sibling(value).is_none()
            && document.first_child(list).is_none();
        if is_emptied { self.omit(list) } else { Ok(()) }
    }

    /// Drops a value that binds nobody, even in an update.
    pub(crate) fn lose_harmlessly(&mut self, value: ValueId, reason: LossReason) -> Flow {
        self.drop_as(value, reason, LossClass::Advisory)
    }

    /// Reports a loss of detail from a value that stays.
    pub(crate) fn weaken(&mut self, value: ValueId, reason: LossReason) -> Flow {
        self.record_loss(value, reason, self.ledger.stakes.unreviewed())
    }

    /// Reports that a value stays, and that the target reads it differently.
    pub(crate) fn misread(&mut self, value: ValueId, class: LossClass, why: &'static str) -> Flow {
        let pointer = self.document.pointer(value);
        self.ledger.charge(&pointer)?;
        self.ledger.explanations.push((pointer, why));
        self.record_loss(value, LossReason::MeaningChanged, class)
    }

    /// The class of a loss that no verdict covers.
    pub(crate) fn unreviewed_class(&self) -> LossClass {
        self.ledger.stakes.unreviewed()
    }

    /// Reports a rewrite of a value, before or after it is made.
    pub(crate) fn rewrote(&mut self, value: ValueId, rule: &'static str) -> Flow {
        self.record_rewrite(self.document.pointer(value), rule)
    }

    /// Reports a rewrite of a member that `object` lacks, and is about to be given.
    pub(crate) fn will_add(&mut self, object: ValueId, member: &str, rule: &'static str) -> Flow {
        self.record_rewrite(self.document.absent_member_pointer(object, member), rule)
    }

    pub(super) fn confirm_drops(&mut self) {
        for value in self.ledger.dropped.drain(..) {
            self.document.confirm_drop(value);
        }
    }

    fn drop_as(&mut self, value: ValueId, reason: LossReason, class: LossClass) -> Flow {
        self.document.drop_value(value);
        self.ledger.dropped.push(value);
        self.record_loss(value, reason, class)
    }

    fn record_loss(&mut self, value: ValueId, reason: LossReason, class: LossClass) -> Flow {
        // What a rule added was never the sender's to lose. An omission still counts, for
        // `invalid-after-loss`.
        if class == LossClass::Advisory
            && reason != LossReason::UnrepresentableInTarget
            && self.document.is_derived(value)
        {
            return Ok(());
        }
        let pointer = self.document.pointer(value);
        self.ledger.charge(&pointer)?;
        let (source_version, target_version) = (self.leg.source.name(), self.leg.target.name());
        self.ledger.losses.push(Loss {
            pointer,
            source_version,
            target_version,
            reason,
            class,
        });
        Ok(())
    }

    fn record_rewrite(&mut self, pointer: String, rule: &'static str) -> Flow {
        self.ledger.charge(&pointer)?;
        self.ledger.rewrites.push(Rewrite { pointer, rule });
        Ok(())
    }
}
