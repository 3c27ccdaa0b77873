//! Cuts a payload down to what another schema allows.

use std::collections::HashSet;

use super::Payload;
use crate::MAX_DEPTH;
use crate::error::Error;
use crate::json::ValueId;
use crate::release::Release;
use crate::report::LossReason;
use crate::subject::Subject;
use crate::validate::{Cause, Fault, MAX_FAULTS};

/// A removal can only spoil the value around it, so each round climbs a level.
const MAX_ROUNDS: usize = 2 * MAX_DEPTH;

impl Payload {
    /// Removes each member that the schema does not allow, and then the nearest optional member or
    /// list item around each value that it refuses. A member for which `is_essential` holds counts
    /// as required.
    ///
    /// It gives what was removed, in the order of the input, or `None` if nothing valid is left.
    pub fn prune(
        &mut self,
        release: Release,
        subject: Subject,
        is_essential: impl Fn(&str) -> bool,
    ) -> Result<Option<Vec<(String, LossReason)>>, Error> {
        let node = subject.resolve(release)?.node(release)?;
        self.0.prepare(release.tables, false);
        let mut removed = Vec::new();
        for _ in 0..MAX_ROUNDS {
            if self.0.is_valid(ValueId::ROOT, node) {
                return Ok(Some(self.outermost(removed)));
            }
            let faults = self.0.faults(ValueId::ROOT, node, MAX_FAULTS);
            let removals = self.removals(faults, &is_essential);
            if removals.is_empty() {
                break;
            }
            removals.iter().for_each(|(value, _)| self.remove(*value));
            removed.extend(removals);
        }
        Ok(None)
    }

    /// What can go in one round. The removal of a value may mend the one around it, which waits.
    fn removals(
        &self,
        mut faults: Vec<Fault>,
        is_essential: impl Fn(&str) -> bool,
    ) -> Vec<(ValueId, LossReason)> {
        let is_undeclared = |fault: &Fault| fault.cause == Cause::Undeclared;
        let reason = if faults.iter().any(is_undeclared) {
            faults.retain(is_undeclared);
            LossReason::FieldUnavailable
        } else {
            LossReason::UnrepresentableInTarget
        };
        let values = faults.iter().map(|fault| {
            let value = self.value(fault.value);
            let takes_parent = !is_undeclared(fault) && value.key().is_some_and(&is_essential);
            (value.ancestors().next().filter(|_| takes_parent)).unwrap_or(value)
        });
        let around = values.clone().flat_map(|value| value.ancestors());
        let mut passed: HashSet<_> = around.map(|value| value.id()).collect();
        passed.insert(ValueId::ROOT);
        let values = values.filter(|value| passed.insert(value.id()));
        values.map(|value| (value.id(), reason)).collect()
    }

    fn outermost(&self, mut removed: Vec<(ValueId, LossReason)>) -> Vec<(String, LossReason)> {
        let gone: HashSet<_> = removed.iter().map(|(value, _)| *value).collect();
        removed.retain(|(value, _)| {
            !(self.value(*value).ancestors()).any(|outer| gone.contains(&outer.id()))
        });
        removed.sort_unstable_by_key(|(value, _)| *value);
        (removed.into_iter())
            .map(|(value, reason)| (self.0.pointer(value), reason))
            .collect()
    }
}
