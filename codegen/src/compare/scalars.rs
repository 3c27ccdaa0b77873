//! Compares the types of one place, and the strings, numbers, booleans and nulls that it allows.

use std::collections::BTreeMap;

use serde_json::Value;

use super::locator::Locator;
use super::model::Kind;
use super::{Comparer, Found, text};
use crate::graph::{SchemaId, Types};
use crate::shape::{Alternative, Place};

/// Starts the detail of values that one release does not list, but leaves open.
pub(super) const ALL_BUT: &str = "all but";
/// The numbers that are not integers.
const FRACTION: Types = Types(Types::NUMBER.0 & !Types::INTEGER.0);
/// Every scalar is of exactly one of these.
const SCALARS: [Types; 5] = [
    Types::STRING,
    Types::INTEGER,
    FRACTION,
    Types::BOOLEAN,
    Types::NULL,
];

/// A scalar alternative, with its values if it lists them.
struct Choice<'g> {
    alternative: Alternative<'g>,
    values: Option<Vec<&'g Value>>,
}

impl<'g> Comparer<'_, 'g> {
    pub(super) fn scalars(&self, locator: &Locator, newer: &Place, older: &Place) -> Found {
        let graph = self.matcher.graph;
        let mut found = Found::default();
        let (new_types, old_types) = (graph.types(&newer.firm), graph.types(&older.firm));
        if new_types != old_types {
            let is_wider = old_types.without(new_types) == Types::NONE;
            let kind = if is_wider {
                Kind::TypeWidened
            } else {
                Kind::TypeChanged
            };
            let cause = locator.innermost(|new, old| {
                graph.types(&[new]) == new_types && graph.types(&[old]) == old_types
            });
            found.add(kind, cause, format!("{old_types} -> {new_types}"));
        }
        let common = new_types.and(old_types);
        if !common.meets(Types::SCALAR)
            || (self.is_untyped_object(newer) && self.is_untyped_object(older))
        {
            return found;
        }

        let (new, old) = (self.choices(newer), self.choices(older));
        for (kind, ours, theirs) in [
            (Kind::ValuesAdded, &new, &old),
            (Kind::ValuesRemoved, &old, &new),
        ] {
            let (values, is_open) = only_in(ours, theirs, common);
            let differ_so = |new: SchemaId, old: SchemaId| {
                let (ours, theirs) = if kind == Kind::ValuesAdded {
                    (new, old)
                } else {
                    (old, new)
                };
                let (ours, theirs) = (graph.values(&[ours]), graph.values(&[theirs]));
                theirs.is_some_and(|theirs| values.iter().all(|value| !theirs.contains(value)))
                    && ours.is_none_or(|ours| {
                        !is_open && values.iter().all(|value| ours.contains(value))
                    })
            };
            let detail = if is_open {
                let listed = theirs
                    .iter()
                    .flat_map(|choice| choice.values.iter().flatten());
                format!("{ALL_BUT} {}", text::list(listed.map(ToString::to_string)))
            } else {
                text::list(values.iter().map(ToString::to_string))
            };
            if !detail.is_empty() {
                found.add(kind, locator.innermost(differ_so), detail);
            }
        }
        for types in SCALARS.into_iter().filter(|types| common.meets(*types)) {
            self.compare_choices(&mut found, &new, &old, types);
        }
        found
    }

    /// Many schemas of objects omit `type`. Their conditions are compared with their members.
    fn is_untyped_object(&self, place: &Place) -> bool {
        let graph = self.matcher.graph;
        let schemas = graph.possibilities(&place.firm);
        graph.types(&place.firm) == Types::ANY
            && schemas.iter().map(|id| &graph[*id]).all(|schema| {
                (schema.types == Types::ANY || !schema.types.meets(Types::SCALAR))
                    && schema.values.is_none()
                    && schema.constraints().is_empty()
            })
    }

    fn choices(&self, place: &Place) -> Vec<Choice<'g>> {
        let graph = self.matcher.graph;
        let alternatives = place.scalar_alternatives(graph).into_iter();
        let choices = alternatives.map(|alternative| {
            let lists = alternative
                .firm()
                .filter_map(|schema| schema.values.as_ref());
            let mut values = lists
                .map(Vec::from_iter)
                .reduce(|mut kept: Vec<&Value>, list| {
                    kept.retain(|value| list.contains(value));
                    kept
                });
            if let Some(values) = &mut values {
                values.retain(|value| {
                    alternative.types.meets(Types::of(value))
                        && (alternative.types.meets(FRACTION) || !has_fraction(value))
                });
            }
            Choice {
                alternative,
                values,
            }
        });
        choices.collect()
    }

    /// Holds each older choice of one type against the newer one that suits it best.
    fn compare_choices(
        &self,
        found: &mut Found,
        new: &[Choice<'g>],
        old: &[Choice<'g>],
        types: Types,
    ) {
        let [new, old] = [new, old].map(|choices| {
            Vec::from_iter(
                choices
                    .iter()
                    .filter(|choice| choice.alternative.types.meets(types)),
            )
        });
        let compare = |newer: &Choice<'g>, older: &Choice<'g>| {
            self.constraints(&newer.alternative, &older.alternative, types)
        };
        let mut unpaired = Vec::new();
        let mut is_successor = vec![false; new.len()];
        for older in &old {
            let candidates = (new.iter().enumerate()).filter(|(_, newer)| {
                match (&newer.values, &older.values) {
                    (Some(_), None) => false,
                    _ => newer.overlaps(older),
                }
            });
            let outcomes = candidates.map(|(index, newer)| (index, compare(newer, older)));
            match outcomes.min_by_key(|(_, outcome)| (outcome.breaking(), outcome.findings.len())) {
                Some((index, outcome)) => {
                    is_successor[index] = true;
                    found.extend(outcome);
                }
                None => unpaired.extend(new.iter().map(|newer| (newer, older))),
            }
        }
        // A choice that only one release has narrows no older one, but its keywords do differ.
        let gained = new
            .iter()
            .zip(is_successor)
            .filter(|(_, is_successor)| !is_successor);
        unpaired.extend(gained.flat_map(|(newer, _)| old.iter().map(move |older| (newer, older))));
        for (newer, older) in unpaired {
            found.keywords.extend(compare(newer, older).keywords);
        }
        // A `oneOf` refuses a value that two arms accept.
        let (rivals, known) = (self.rivalries(&new), self.rivalries(&old));
        for arm in rivals.keys() {
            let identity = |id: SchemaId| self.matcher.identities[id];
            let is_twin =
                |id: SchemaId| identity(id) == identity(*arm) || self.text(id) == self.text(*arm);
            let count = |arms: &BTreeMap<SchemaId, usize>| -> usize {
                let twins = arms.iter().filter(|(id, _)| is_twin(**id));
                twins.map(|(_, count)| count).sum()
            };
            if count(&rivals) > count(&known) {
                let detail = format!("oneOf arms may overlap: {}", self.text(*arm));
                found.add(Kind::UnionChanged, self.outline.parent(*arm), detail);
            }
        }
    }

    /// The arms of a `oneOf` that may accept the same value as others, and with how many.
    fn rivalries(&self, choices: &[&Choice<'g>]) -> BTreeMap<SchemaId, usize> {
        let mut arms = BTreeMap::new();
        for ours in choices {
            let rivals = choices.iter().filter(|theirs| ours.overlaps(theirs));
            for arm in rivals
                .filter_map(|theirs| self.exclusive_fork(&ours.alternative, &theirs.alternative))
            {
                *arms.entry(arm).or_default() += 1;
            }
        }
        arms
    }
}

impl Choice<'_> {
    fn overlaps(&self, other: &Self) -> bool {
        match (&self.values, &other.values) {
            (Some(ours), Some(theirs)) => ours.iter().any(|value| theirs.contains(value)),
            _ => true,
        }
    }

    fn is_open_to(&self, types: Types) -> bool {
        self.values.is_none() && self.alternative.types.meets(types)
    }
}

fn has_fraction(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() != 0.0)
}

/// The values that only `ours` lists, and whether only `ours` allows unlisted ones. A type that
/// one side lacks is a change of type instead.
fn only_in<'g>(
    ours: &[Choice<'g>],
    theirs: &[Choice<'g>],
    common: Types,
) -> (Vec<&'g Value>, bool) {
    let listed = |choices: &[Choice<'g>]| -> Vec<&'g Value> {
        let lists = choices
            .iter()
            .flat_map(|choice| choice.values.iter().flatten());
        lists.copied().collect()
    };
    let is_open = |choices: &[Choice], types| choices.iter().any(|choice| choice.is_open_to(types));
    let kept = listed(theirs);
    let mut values = listed(ours);
    values.retain(|value| {
        let types = Types::of(value).and(common).and(Types::SCALAR);
        types != Types::NONE && !kept.contains(value) && !is_open(theirs, types)
    });
    let is_listed_whole = |types| match types {
        Types::NULL => true,
        Types::BOOLEAN => [true, false]
            .iter()
            .all(|flag| kept.contains(&&Value::Bool(*flag))),
        _ => false,
    };
    let mut scalars = SCALARS.into_iter().filter(|types| common.meets(*types));
    let only_ours_is_open = scalars
        .any(|types| is_open(ours, types) && !is_open(theirs, types) && !is_listed_whole(types));
    (values, only_ours_is_open)
}
