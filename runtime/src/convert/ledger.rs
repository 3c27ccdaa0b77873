//! Records losses and rewrites, and judges them by the policy.

use super::options::{AccountKeys, OnLoss, Options};
use super::{Engine, Flow};
use crate::MAX_GROWTH_BYTES;
use crate::error::{Error, ErrorKind};
use crate::json::{TooLarge, ValueId};
use crate::release::Leg;
use crate::report::{Loss, LossClass, LossReason, Rewrite};
use crate::subject::{Direction, Topic};
use crate::tables::Cost;

/// What a line of the report takes, beside its pointer.
const ENTRY_BYTES: usize = 96;

pub(super) struct Ledger {
    stakes: Stakes,
    pub losses: Vec<Loss>,
    pub rewrites: Vec<Rewrite>,
    /// The values that the current hop has dropped.
    dropped: Vec<ValueId>,
    bytes: usize,
}

/// What the message does, which decides what a loss can cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stakes {
    Response,
    Read,
    Mutation,
    /// Whatever an update loses is a change that was asked for and will not happen.
    Update,
}

impl Stakes {
    /// A tool is mutating if any manifest on the way says so.
    pub fn of(topic: Topic, legs: impl Iterator<Item = Leg>) -> Self {
        let Topic::Message(tool, Direction::Request) = topic else {
            return Self::Response;
        };
        let mut releases = legs.flat_map(|leg| [leg.source, leg.target]);
        match releases.find(|release| release.tool_row(tool).is_some_and(|row| row.is_mutating)) {
            Some(release) if release.tables.text(tool).starts_with("update_") => Self::Update,
            Some(_) => Self::Mutation,
            None => Self::Read,
        }
    }

    pub fn class(self, reviewed: LossClass) -> LossClass {
        match (self, reviewed) {
            (Self::Response, _) | (Self::Read, LossClass::Binding) => LossClass::Advisory,
            (Self::Update, LossClass::Advisory) => LossClass::Binding,
            _ => reviewed,
        }
    }
}

impl Ledger {
    pub fn new(stakes: Stakes) -> Self {
        Self {
            stakes,
            losses: Vec::new(),
            rewrites: Vec::new(),
            dropped: Vec::new(),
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
            (LossClass::Binding, OnLoss::Safe, _) => {
                Some("the seller would act differently without it")
            }
            _ => None,
        };
        let mut refused = self
            .losses
            .iter()
            .filter_map(|loss| Some((loss, objection(loss)?)));
        let Some((loss, objection)) = refused.next() else {
            return Ok(());
        };
        let target = loss.target_version;
        let mut reason = match loss.reason {
            LossReason::MeaningChanged => format!(
                "{target} would replace all of the stored targeting with this patch; \
                 give the stored overlay, or name every dimension"
            ),
            reason => format!("{target} cannot express this ({reason}), and {objection}"),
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

    fn charge(&mut self, pointer: &str) -> Result<(), TooLarge> {
        self.bytes += ENTRY_BYTES + pointer.len();
        if self.bytes > MAX_GROWTH_BYTES {
            Err(TooLarge)
        } else {
            Ok(())
        }
    }
}

impl Engine<'_> {
    /// Drops a value at its reviewed cost.
    pub(crate) fn lose(&mut self, value: ValueId, reason: LossReason, cost: Cost) -> Flow {
        let Cost(class, advisory_values) = cost;
        if advisory_values.is_some_and(|node| self.document.is_valid(value, node)) {
            return self.lose_harmlessly(value, reason);
        }
        self.drop_as(value, reason, self.ledger.stakes.class(class))
    }

    /// Drops a value that binds nobody, even in an update.
    pub(crate) fn lose_harmlessly(&mut self, value: ValueId, reason: LossReason) -> Flow {
        self.drop_as(value, reason, LossClass::Advisory)
    }

    /// Reports a binding loss of meaning from a value that stays.
    pub(crate) fn weaken(&mut self, value: ValueId, reason: LossReason) -> Flow {
        self.record_loss(value, reason, self.ledger.stakes.class(LossClass::Binding))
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
