//! Tells the constraints that can refuse a value of the source from those that only differ.
//!
//! It takes a value to have only members that its own release declares. Where it cannot show that a
//! constraint is harmless, it says that it can refuse.

use std::cmp::Ordering;

use super::shape::Shape;
use crate::json::{Decimal, Kind};
use crate::tables::{ANY, Bound, Check, Name, NodeId, Tables};

/// How far into members and alternatives a condition is followed.
const MAX_STEPS: usize = 6;

/// Conditions are named by this many of their members.
const MAX_NAMED: usize = 8;

/// A longer pattern is not quoted.
const MAX_PATTERN_BYTES: usize = 40;

const NUMBERS: u8 = Kind::Integer as u8 | Kind::Fraction as u8;

/// What `target` demands and a value of `source` may not meet, in words that follow a release's
/// name. `keywords` are those that differ.
pub(super) fn new_demands(source: &Shape, target: &Shape, keywords: &[&str]) -> Option<String> {
    let (tables, known) = (source.tables, source.outer_checks());
    let (mut demands, mut names, mut has_condition) = (Vec::new(), Vec::new(), false);
    let mut met = Vec::new();
    (target.roots().iter()).for_each(|node| source.add_checks_met(*node, &mut met));
    for (check, source) in met {
        let Some((keyword, words)) = describe(tables, check) else {
            continue;
        };
        if !keywords.contains(&keyword) || known.contains(&check) || !source.can_break(check) {
            continue;
        }
        match words {
            Some(words) if demands.contains(&words) => {}
            Some(words) => demands.push(words),
            None => {
                has_condition = true;
                add_names(tables, check, MAX_STEPS, &mut names);
            }
        }
    }
    let demands = (!demands.is_empty()).then(|| format!("says that it {}", demands.join(", and ")));
    let conditions = has_condition.then(|| {
        let more = if names.len() > MAX_NAMED {
            " and more"
        } else {
            ""
        };
        let names = names.iter().take(MAX_NAMED);
        let names: Vec<_> = names.map(|it| format!("`{}`", tables.text(*it))).collect();
        let on = if names.is_empty() { "" } else { " on " };
        format!("has other conditions{on}{}{more}", names.join(", "))
    });
    let phrases = Vec::from_iter(demands.into_iter().chain(conditions));
    (!phrases.is_empty()).then(|| phrases.join(", and "))
}

/// The keyword of a check that is a constraint, and unless it is a condition, what it demands.
fn describe(tables: &Tables, check: &'static Check) -> Option<(&'static str, Option<String>)> {
    let (keyword, words) = match *check {
        Check::If(..) => ("if", None),
        Check::Not(_) => ("not", None),
        Check::Dependency(..) => ("dependencies", None),
        Check::Contains(_) => ("contains", None),
        Check::Union(union) => (if union.is_exclusive { "oneOf" } else { "anyOf" }, None),
        Check::UniqueItems => ("uniqueItems", Some("must repeat no item")),
        Check::PropertyNames(_) => ("propertyNames", Some("must have only certain keys")),
        Check::Properties(.., other) if tables.node(other).0 == 0 => (
            "additionalProperties",
            Some("must have only declared members"),
        ),
        Check::Matches(pattern) if tables.pattern(pattern).source.len() > MAX_PATTERN_BYTES => {
            ("pattern", Some("must match another pattern"))
        }
        Check::Properties(..)
        | Check::Required(_)
        | Check::Items(_)
        | Check::Values(..)
        | Check::All(_)
        | Check::Recur(_) => return None,
        _ => {
            let (keyword, words) = tables.describe_check(check);
            return Some((keyword, Some(words)));
        }
    };
    Some((keyword, words.map(str::to_owned)))
}

/// Adds the members that a condition is about, those of its test first.
fn add_names(tables: &Tables, check: &Check, steps: usize, names: &mut Vec<Name>) {
    let (own, inner): (Vec<Name>, Vec<NodeId>) = match *check {
        Check::Required(required) => (required.of(tables.numbers).to_vec(), Vec::new()),
        Check::Properties(named, ..) => {
            let rows = named.of(tables.keyed_nodes).iter();
            (rows.map(|row| row.0).collect(), Vec::new())
        }
        Check::Dependency(name, node) => (vec![name], vec![node]),
        Check::If(test, then, otherwise) => (Vec::new(), vec![test, then, otherwise]),
        Check::Not(node) | Check::All(node) | Check::Contains(node) => (Vec::new(), vec![node]),
        Check::Union(union) => (Vec::new(), union.arms.of(tables.numbers).to_vec()),
        _ => return,
    };
    for name in own {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    for node in inner.into_iter().filter(|_| steps > 0) {
        let checks = tables.node(node).1.iter();
        checks.for_each(|check| add_names(tables, check, steps - 1, names));
    }
}

impl Shape {
    /// Adds the checks of `node` that some value here has to pass, each with those values. An arm
    /// asks nothing of a value that could never take it.
    fn add_checks_met(&self, node: NodeId, met: &mut Vec<(&'static Check, Self)>) {
        let tables = self.tables;
        for check in tables.node(node).1 {
            met.push((check, self.clone()));
            match *check {
                Check::All(inner) => self.add_checks_met(inner, met),
                Check::Union(union) => {
                    for own in self.alternatives() {
                        let arms = union.arms.of(tables.numbers).iter();
                        for arm in arms.filter(|arm| own.can_pass(**arm, MAX_STEPS)) {
                            own.add_checks_met(*arm, met);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn can_break(&self, constraint: &Check) -> bool {
        let tables = self.tables;
        match *constraint {
            // As a constraint, it closes the object. Its members are places of their own.
            Check::Properties(named, ..) => self.forms().into_iter().any(|form| {
                let mut names = tables.member_names(form);
                names.any(|name| tables.named_nodes(named).get(name).is_none())
            }),
            _ => self.can_fail_check(constraint, MAX_STEPS),
        }
    }

    fn can_fail(&self, node: NodeId, steps: usize) -> bool {
        let (types, checks) = self.tables.node(node);
        node != ANY
            && !self.conjuncts().contains(&node)
            && (self.types() & !types != 0
                || checks.iter().any(|check| self.can_fail_check(check, steps)))
    }

    fn can_fail_check(&self, check: &Check, steps: usize) -> bool {
        let (tables, types) = (self.tables, applies_to(check));
        if self.types() & types == 0 || self.ensures(types, &|own| implies(tables, own, check)) {
            return false;
        }
        let Some(steps) = steps.checked_sub(1) else {
            return true;
        };
        let child_can_fail = |step: &str, node| {
            let child = self.child(step);
            child.exists() && child.can_fail(node, steps)
        };
        match *check {
            Check::All(node) | Check::Recur(node) => self.can_fail(node, steps),
            Check::Not(node) => self.can_pass(node, steps),
            Check::Required(names) => {
                (names.of(tables.numbers).iter()).any(|name| !self.requires(*name))
            }
            Check::Items(node) => child_can_fail("*", node),
            Check::Properties(named, ..) => {
                let mut rows = named.of(tables.keyed_nodes).iter();
                rows.any(|row| child_can_fail(tables.text(row.0), row.1))
            }
            Check::Dependency(name, node) => {
                self.declares(name) && self.given(check, true).can_fail(node, steps)
            }
            Check::If(test, then, otherwise) => {
                (self.can_pass(test, steps) && self.given(check, true).can_fail(then, steps))
                    || (self.can_fail(test, steps)
                        && self.given(check, false).can_fail(otherwise, steps))
            }
            Check::Union(union) => {
                let arms = union.arms.of(tables.numbers);
                let fits_none = |shape: &Self| arms.iter().all(|arm| shape.can_fail(*arm, steps));
                let conjuncts = self.conjuncts().into_iter();
                let mut checks = conjuncts.flat_map(|node| tables.node(node).1);
                let is_covered = checks.any(|own| match own {
                    Check::Union(own) => {
                        (own.arms.of(tables.numbers).iter()).all(|arm| !fits_none(&self.with(*arm)))
                    }
                    _ => false,
                });
                fits_none(self) && !is_covered
            }
            _ => true,
        }
    }

    /// The values for which a condition's test `holds`, or does not. They meet the demands of this
    /// release's own conditions with the same test.
    fn given(&self, condition: &Check, holds: bool) -> Self {
        let mut shape = match *condition {
            Check::If(test, ..) if holds => self.with(test),
            _ => self.clone(),
        };
        for own in self.outer_checks() {
            shape = match (*own, *condition) {
                (Check::If(own, then, otherwise), Check::If(test, ..)) if own == test => {
                    shape.with(if holds { then } else { otherwise })
                }
                (Check::Dependency(own, node), Check::Dependency(name, _)) if own == name => {
                    shape.with(node)
                }
                _ => shape,
            };
        }
        shape
    }

    fn can_pass(&self, node: NodeId, steps: usize) -> bool {
        let (tables, Some(steps)) = (self.tables, steps.checked_sub(1)) else {
            return true;
        };
        let (types, checks) = tables.node(node);
        let is_forbidden = self.ensures(u8::MAX, &|own| *own == Check::Not(node));
        let child_can_pass = |step: &str, node| {
            let child = self.child(step);
            child.exists() && child.can_pass(node, steps)
        };
        let is_required = |name: Name| Self::of(tables, node).requires(name) || self.requires(name);
        let can_pass_check = |check: &Check| match *check {
            Check::All(inner) | Check::Recur(inner) => self.can_pass(inner, steps),
            Check::Not(inner) => self.can_fail(inner, steps),
            Check::Union(union) => {
                (union.arms.of(tables.numbers).iter()).any(|arm| self.can_pass(*arm, steps))
            }
            Check::Required(names) => {
                (names.of(tables.numbers).iter()).all(|name| self.declares(*name))
            }
            Check::Properties(named, ..) => (named.of(tables.keyed_nodes).iter())
                .all(|row| !is_required(row.0) || child_can_pass(tables.text(row.0), row.1)),
            Check::Contains(inner) => child_can_pass("*", inner),
            Check::Values(..) => !self.ensures(u8::MAX, &|own| {
                let wanted = listed(tables, check).unwrap_or_default();
                listed(tables, own).is_some_and(|own| !own.iter().any(|it| wanted.contains(it)))
            }),
            _ => true,
        };
        self.types() & types != 0 && !is_forbidden && checks.iter().all(can_pass_check)
    }
}

/// The types of value that a check can refuse.
fn applies_to(check: &Check) -> u8 {
    use Check::*;
    match check {
        Bound(..) | MultipleOf(_) => NUMBERS,
        MinLength(_) | MaxLength(_) | Matches(_) | Format(_) => Kind::String as u8,
        MinItems(_) | MaxItems(_) | UniqueItems | Items(_) | Contains(_) => Kind::Array as u8,
        MinProperties(_) | MaxProperties(_) | Required(_) | Properties(..) | PropertyNames(_)
        | Dependency(..) => Kind::Object as u8,
        Values(..) | All(_) | Recur(_) | Not(_) | If(..) | Union(_) => u8::MAX,
    }
}

/// Whether whatever passes `own` passes `other`.
fn implies(tables: &Tables, own: &Check, other: &Check) -> bool {
    use Check::*;
    match (*own, *other) {
        _ if own == other => true,
        (MinLength(own), MinLength(other))
        | (MinItems(own), MinItems(other))
        | (MinProperties(own), MinProperties(other)) => own >= other,
        (MaxLength(own), MaxLength(other))
        | (MaxItems(own), MaxItems(other))
        | (MaxProperties(own), MaxProperties(other)) => own <= other,
        (Required(names), MinProperties(count)) => names.len() >= count as usize,
        (Bound(own, own_limit), Bound(other, limit)) => {
            let order = Decimal::compare(tables.text(own_limit), tables.text(limit));
            let ((own_side, own_is_exclusive), (side, is_exclusive)) = (inward(own), inward(other));
            own_side == side
                && (order == side || (order.is_eq() && (own_is_exclusive || !is_exclusive)))
        }
        (Values(..), Values(..)) => (listed(tables, own).zip(listed(tables, other)))
            .is_some_and(|(own, other)| own.iter().all(|value| other.contains(value))),
        _ => false,
    }
}

/// Which way from its limit a bound allows numbers, and whether it excludes the limit.
fn inward(bound: Bound) -> (Ordering, bool) {
    match bound {
        Bound::Minimum => (Ordering::Greater, false),
        Bound::ExclusiveMinimum => (Ordering::Greater, true),
        Bound::Maximum => (Ordering::Less, false),
        Bound::ExclusiveMaximum => (Ordering::Less, true),
    }
}

fn listed(tables: &Tables, check: &Check) -> Option<Vec<Name>> {
    match *check {
        Check::Values(texts, literals) => {
            Some([texts.of(tables.numbers), literals.of(tables.numbers)].concat())
        }
        _ => None,
    }
}
