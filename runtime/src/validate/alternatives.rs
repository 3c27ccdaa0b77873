//! Keeps a problem honest when nothing in the value picks one arm of its union: what only one arm
//! demands is never given as the only choice.

use super::problem::{must_be_one_of, type_names};
use super::{Cause, Fault, Validator};
use crate::json::{Document, Kind, ValueId};
use crate::tables::{Check, NO_NAME, Name, NodeId, Tables, Union};

/// How far into a rival arm's faults to look for the one that stands in the same place.
const MAX_RIVAL_FAULTS: usize = 16;

/// How a fault depends on a choice of arm that the value has not made.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    Settled,
    /// Its message lists what the other arms of this union want of this value. One fault of a
    /// union does, so that the work stays linear.
    Listed(&'static Union, ValueId),
    /// Its message only says that there are others.
    Mentioned,
}

impl Validator<'_> {
    /// The arms that the value does not tell apart, the closest first.
    pub(super) fn closest_arms(&self, union: &Union, value: ValueId) -> Vec<NodeId> {
        let candidates = self.candidates(union, self.document.cursor(value));
        let mut ranked: Vec<_> = candidates
            .map(|arm| (self.misfit(arm, value), arm))
            .collect();
        ranked.sort_by_key(|(misfit, _)| *misfit);
        let closest = ranked.first().map(|(misfit, _)| *misfit);
        let (tied, kind) = (ranked.into_iter(), self.document.kind(value));
        tied.filter(|(misfit, _)| {
            closest.is_some_and(|closest| closest.is_tied_with(*misfit, kind))
        })
        .map(|(_, arm)| arm)
        .collect()
    }

    /// Whether every one of `arms` makes the demand of `value` that `fault` is about.
    pub(super) fn is_unanimous(&self, arms: &[NodeId], value: ValueId, fault: &Fault) -> bool {
        let (tables, document) = (self.tables, self.document);
        if fault.value == value {
            let Cause::Missing(name) = fault.cause else {
                return false;
            };
            return arms.iter().all(|arm| tables.requires(*arm, name));
        }
        let mut member = fault.value;
        while document.parent(member) != value {
            member = document.parent(member);
        }
        let declared = |arm: &NodeId| tables.declarations(*arm, document.key_name(member));
        let first = arms.first().map(declared).unwrap_or_default();
        !first.is_empty() && arms.iter().all(|arm| declared(arm) == first)
    }
}

impl Tables {
    fn requires(&self, node: NodeId, member: Name) -> bool {
        self.node(node).1.iter().any(|check| match *check {
            Check::Required(names) => self.names(names).get(member).is_some(),
            Check::All(inner) => self.requires(inner, member),
            _ => false,
        })
    }

    fn declarations(&self, node: NodeId, member: Name) -> Vec<NodeId> {
        let nodes = self.node(node).1.iter().flat_map(|check| match *check {
            Check::Properties(named, ..) => {
                Vec::from_iter(self.named_nodes(named).get(member).map(|row| row.1))
            }
            Check::All(inner) => self.declarations(inner, member),
            _ => Vec::new(),
        });
        nodes.collect()
    }
}

/// What the arms of a union want, gathered from the faults that stand in one place.
#[derive(Default)]
struct Demands {
    values: Vec<String>,
    types: u8,
    /// Any others, in words.
    phrases: Vec<String>,
    /// Whether some arm wants something that this has no words for.
    has_more: bool,
}

impl Document<'_> {
    /// What is wrong, and with `fault.choice`, what else would do.
    pub(crate) fn fault_message(&self, fault: &Fault) -> String {
        let mut demands = Demands::default();
        self.gather(&mut demands, fault, fault);
        let Demands {
            values,
            types,
            mut phrases,
            has_more,
        } = demands;
        // The fault's own demand leads.
        let mut merged = [
            (!values.is_empty()).then(|| must_be_one_of(values)),
            (types != 0).then(|| format!("must be {}", type_names(types))),
        ];
        if matches!(fault.cause, Cause::Type(_)) {
            merged.reverse();
        }
        let place = if is_merged(fault.cause) {
            0
        } else {
            phrases.len()
        };
        phrases.splice(place..place, merged.into_iter().flatten());
        let others = if has_more {
            ", unless the value takes another of its forms"
        } else {
            ""
        };
        phrases.join(", or ") + others
    }

    /// Adds the demand of `fault`, which is `lead` itself or its like in another arm.
    fn gather(&self, demands: &mut Demands, lead: &Fault, fault: &Fault) {
        self.add_demand(demands, lead, fault);
        let (union, value) = match fault.choice {
            Choice::Settled => return,
            // Rivals are asked only about the value and its members, or nested unions would multiply.
            Choice::Listed(union, value)
                if fault.value == value || self.parent(fault.value) == value =>
            {
                (union, value)
            }
            _ => return demands.has_more = true,
        };
        let validator = Validator::new(self);
        let arms = validator.closest_arms(union, value);
        for &arm in &arms {
            let mut faults = self.faults(value, arm, MAX_RIVAL_FAULTS);
            faults.retain(|other| other.value == lead.value);
            let like = faults.iter().find(|other| other.cause == lead.cause);
            // What every arm demands is no alternative.
            let own = || (faults.iter()).find(|other| !validator.is_unanimous(&arms, value, other));
            match like.or_else(own) {
                Some(other) if other != fault => self.gather(demands, lead, other),
                Some(_) => {}
                None => demands.has_more = true,
            }
        }
    }

    fn add_demand(&self, demands: &mut Demands, lead: &Fault, fault: &Fault) {
        let is_missing = |fault: &Fault| matches!(fault.cause, Cause::Missing(_));
        let phrase = match fault.cause {
            // The pointer of a missing member is not that of its object, so no sentence has both.
            _ if is_missing(lead) != is_missing(fault) => return demands.has_more = true,
            Cause::Missing(name) if fault.cause != lead.cause => {
                format!("`{}` instead", self.tables.text(name))
            }
            Cause::Type(types) if types != 0 => return demands.types |= types,
            cause if is_merged(cause) => {
                return demands.values.extend(self.tables.listed_values(cause));
            }
            _ => self.describe(fault).1,
        };
        if !demands.phrases.contains(&phrase) {
            demands.phrases.push(phrase);
        }
    }
}

impl Document<'_> {
    /// Whether the fault is a text that a list lacks. A constant that is contradicted by another
    /// text of the protocol is not that.
    pub(crate) fn is_unlisted_text(&self, fault: &Fault) -> bool {
        let is_known = || self.text_name(self.cursor(fault.value)) != NO_NAME;
        self.kind(fault.value) == Kind::String
            && match fault.cause {
                Cause::Tag(_) => true,
                Cause::Check(Check::Values(texts, _)) => {
                    match texts.of(self.tables.numbers).len() {
                        0 => false,
                        1 => fault.choice != Choice::Settled || !is_known(),
                        _ => true,
                    }
                }
                _ => false,
            }
    }
}

/// Whether several arms' demands of this kind become one phrase.
fn is_merged(cause: Cause) -> bool {
    matches!(cause, Cause::Type(1..)) || is_about_values(cause)
}

pub(super) fn is_about_values(cause: Cause) -> bool {
    matches!(cause, Cause::Tag(_) | Cause::Check(Check::Values(..)))
}
