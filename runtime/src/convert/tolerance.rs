//! Reads past what a newer or careless sender adds, with a warning for each thing.

use std::collections::HashSet;

use crate::json::{Document, Kind, ValueId};
use crate::tables::NodeId;
use crate::validate::{Cause, Fault, MAX_FAULTS, Problem};

/// Removing a null can show another arm of a union to be the right one, with nulls of its own.
const MAX_ROUNDS: usize = 8;
const MAX_WARNING_BYTES: usize = 8 << 20;

/// What was read past.
#[derive(Default)]
pub(crate) struct Tolerance {
    /// A fault in a list costs its item, and not the message.
    omits_items: bool,
    pub warnings: Vec<Problem>,
    warned: HashSet<ValueId>,
    bytes: usize,
}

impl Tolerance {
    pub fn new(omits_items: bool) -> Self {
        Self {
            omits_items,
            ..Self::default()
        }
    }

    /// Removes what can go from `value`, and returns the faults that cannot be read past.
    pub fn apply(&mut self, document: &mut Document, value: ValueId, node: NodeId) -> Vec<Fault> {
        for round in 1.. {
            if document.is_valid(value, node) {
                break;
            }
            let faults = document.faults(value, node, MAX_FAULTS);
            let is_complete = faults.len() < MAX_FAULTS;
            let (unknown, others): (Vec<_>, Vec<_>) =
                (faults.iter()).partition(|fault| document.is_novelty(fault));
            let removals = self.removals(document, value, &others);
            if removals.is_empty() || round == MAX_ROUNDS {
                for fault in &unknown {
                    let problem = || document.problem(fault);
                    self.warn(fault.value, problem);
                }
                // What lies past the last fault that was found has not been checked.
                return if is_complete { others } else { faults };
            }
            for (removed, fault) in removals {
                self.warn(removed, || removal_warning(document, removed, &fault));
                document.remove(removed);
            }
        }
        Vec::new()
    }

    /// The nulls that stand for absent members or, once there are none, the items at fault.
    fn removals(
        &self,
        document: &Document,
        root: ValueId,
        faults: &[Fault],
    ) -> Vec<(ValueId, Fault)> {
        let mut seen = HashSet::new();
        let mut distinct = |place: &dyn Fn(ValueId) -> Option<ValueId>| -> Vec<_> {
            let places = faults
                .iter()
                .filter_map(|fault| Some((place(fault.value)?, *fault)));
            places.filter(|(value, _)| seen.insert(*value)).collect()
        };
        let nulls = distinct(&|value| {
            let is_member = value != root && document.kind(document.parent(value)) == Kind::Object;
            (is_member && document.kind(value) == Kind::Null).then_some(value)
        });
        if nulls.is_empty() && self.omits_items {
            distinct(&|value| nearest_item(document, root, value))
        } else {
            nulls
        }
    }

    fn warn(&mut self, value: ValueId, warning: impl FnOnce() -> Problem) {
        if self.bytes <= MAX_WARNING_BYTES && self.warned.insert(value) {
            let mut warning = warning();
            self.bytes += warning.pointer.len() + warning.message.len();
            if self.bytes > MAX_WARNING_BYTES {
                warning.message += "; there may be more warnings, which are not listed";
            }
            self.warnings.push(warning);
        }
    }
}

impl Document<'_> {
    /// Whether a later release could allow what is at fault: a member, a listed value or a tag.
    pub(crate) fn is_novelty(&self, fault: &Fault) -> bool {
        matches!(fault.cause, Cause::Undeclared | Cause::Key(_)) || self.is_unlisted_text(fault)
    }
}

fn nearest_item(document: &Document, root: ValueId, mut value: ValueId) -> Option<ValueId> {
    while value != root {
        let parent = document.parent(value);
        if document.kind(parent) == Kind::Array {
            return Some(value);
        }
        value = parent;
    }
    None
}

fn removal_warning(document: &Document, removed: ValueId, fault: &Fault) -> Problem {
    let problem = document.problem(fault);
    let message = match document.kind(document.parent(removed)) {
        Kind::Array => format!("was left out, because {problem}"),
        _ => "is null, and was read as absent".to_owned(),
    };
    Problem {
        pointer: document.pointer(removed),
        keyword: problem.keyword,
        message,
    }
}
