//! `invalid-after-loss` and `matching-arm`: what becomes of a value that its losses leave invalid.

use std::collections::HashSet;

use super::{Engine, Flow, Stop};
use crate::json::{Document, ValueId};
use crate::tables::NodeId;
use crate::validate::{Cause, Fault, MAX_FAULTS};

impl Engine<'_> {
    /// Refuses a value that was valid, and that the target now refuses because of a loss.
    /// `arms` is its counterpart among the arms of `target`.
    pub(super) fn repair(
        &mut self,
        value: ValueId,
        target: NodeId,
        arms: NodeId,
        has_lost: bool,
    ) -> Flow {
        let is_counterpart = self.document.is_valid(value, arms);
        if self.document.is_valid(value, target) {
            // A success with advisory errors would pass for a failure.
            let reason = || {
                format!(
                    "{} would read this as another of its forms",
                    self.leg.target
                )
            };
            return if is_counterpart {
                Ok(())
            } else {
                Stop::refused(value, reason())
            };
        }
        if !has_lost {
            return Ok(());
        }
        let caused = self.faults_caused_by_losses(value, [arms, target]);
        let is_repeated_item = |fault: &Fault| {
            fault.cause == Cause::Repeated && self.document.parent(fault.value) == value
        };
        match caused.first() {
            // `invalid-in-target`: it was like that already, and the final check will say so.
            None => Ok(()),
            // Items that differed only in what they lost: the first can stay.
            Some(_) if !self.is_request() && caused.iter().all(is_repeated_item) => {
                for item in self.document.repeated_items(value) {
                    self.omit(item)?;
                }
                self.repair(value, target, arms, has_lost)
            }
            Some(fault) => Err(self.refusal(fault, " once what it cannot express is dropped")),
        }
    }

    /// The faults that go away when the dropped values are put back.
    fn faults_caused_by_losses(&mut self, value: ValueId, nodes: [NodeId; 2]) -> Vec<Fault> {
        let faults = |document: &Document| {
            nodes
                .map(|node| document.faults(value, node, MAX_FAULTS))
                .concat()
        };
        let before: HashSet<_> = self.document.with_dropped(faults).into_iter().collect();
        if before.len() >= MAX_FAULTS {
            return Vec::new();
        }
        let mut after = faults(&self.document);
        after.retain(|fault| !before.contains(fault));
        after
    }

    pub(super) fn refusal(&self, fault: &Fault, circumstance: &str) -> Box<Stop> {
        let missing = if let Cause::Missing(name) = fault.cause {
            Some(self.tables.text(name))
        } else {
            None
        };
        let reason = format!(
            "{} refuses this{circumstance}: it {}",
            self.leg.target,
            self.document.fault_message(fault)
        );
        Stop::refused_without(fault.value, missing, reason)
    }
}
