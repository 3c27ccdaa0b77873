//! Compares what two alternatives assert about a value itself, and tells narrower from wider.

use std::cmp::Ordering;
use std::rc::Rc;

use serde_json::Number;

use super::model::Kind;
use super::text::{self, References};
use super::{Comparer, Found};
use crate::graph::{Bound, Limit, SchemaId, Types, Union};
use crate::shape::Alternative;

/// An assertion that has no order: it is there or not.
#[derive(Clone)]
pub(super) struct Clause {
    keyword: &'static str,
    text: Rc<str>,
    /// The types that it can refuse.
    types: Types,
    cause: SchemaId,
    /// Its subschemas' identities, which stay the same when one moves behind a `$ref`.
    identities: Rc<[Option<usize>]>,
    /// The identity of what one of `dependencies` asks for.
    dependent: Option<usize>,
    /// The arms of an `anyOf`.
    arms: Rc<[Rc<str>]>,
}

/// One end of a range of numbers, lengths or counts.
struct Edge {
    keyword: &'static str,
    number: Number,
    is_exclusive: bool,
    cause: SchemaId,
}

/// The keywords of each range's lower and upper end, and the types that it limits.
const RANGES: [(&str, &str, Types); 4] = [
    ("minimum", "maximum", Types::NUMBER),
    ("minLength", "maxLength", Types::STRING),
    ("minItems", "maxItems", Types::ARRAY),
    ("minProperties", "maxProperties", Types::OBJECT),
];

impl<'g> Comparer<'_, 'g> {
    /// Only what can refuse one of `types` counts.
    pub(super) fn constraints(
        &self,
        newer: &Alternative<'g>,
        older: &Alternative<'g>,
        types: Types,
    ) -> Found {
        let mut found = Found::default();
        self.ranges(&mut found, newer, older, types);

        let (new, old) = (self.clauses(newer, types), self.clauses(older, types));
        let only = |ours: &[Clause], theirs: &[Clause]| -> Vec<Clause> {
            let is_kept = |clause: &&Clause| theirs.iter().any(|other| clause.is_same_as(other));
            ours.iter()
                .filter(|clause| !is_kept(clause))
                .cloned()
                .collect()
        };
        for (ours, theirs) in [(&new, &old), (&old, &new)] {
            let is_kept = |clause: &&Clause| theirs.iter().any(|other| clause.asserts_as(other));
            let changed = ours.iter().filter(|clause| !is_kept(clause));
            found.keywords.extend(changed.map(|clause| clause.keyword));
        }
        let (added, removed) = (only(&new, &old), only(&old, &new));
        let replaces = |new: &Clause, old: &Clause| {
            new.keyword == old.keyword
                && (new.identities.is_empty()
                    || self.outline.address(new.cause) == self.outline.address(old.cause))
        };
        for clause in &added {
            let kind = match clause.keyword {
                _ if old.iter().any(|old| clause.follows_from(old)) => Kind::Widened,
                "anyOf" | "oneOf" => Kind::UnionChanged,
                "if" | "not" | "dependencies" | "contains" => Kind::ConditionChanged,
                _ => Kind::Narrowed,
            };
            let is_scalar = clause.identities.is_empty() && clause.keyword != "false";
            let detail = match removed
                .iter()
                .find(|old| is_scalar && replaces(clause, old))
            {
                Some(old) => format!("{} -> {}", old.text, clause.text),
                None => clause.text.to_string(),
            };
            found.add(kind, Some(clause.cause), detail);
        }
        for clause in &removed {
            if clause.keyword == "false" || !added.iter().any(|new| replaces(new, clause)) {
                found.add(
                    Kind::Widened,
                    Some(clause.cause),
                    format!("no longer {}", clause.text),
                );
            }
        }
        found
    }

    fn ranges(&self, found: &mut Found, newer: &Alternative, older: &Alternative, types: Types) {
        let ranges = RANGES.into_iter().filter(|range| types.meets(range.2));
        for (end, inward) in
            ranges.flat_map(|(min, max, _)| [(min, Ordering::Greater), (max, Ordering::Less)])
        {
            let (new, old) = (self.edge(newer, end, inward), self.edge(older, end, inward));
            let (tightness, cause, detail) = match (&new, &old) {
                (None, None) => continue,
                (Some(new), None) => (Ordering::Greater, new.cause, new.text()),
                (None, Some(old)) => (
                    Ordering::Less,
                    old.cause,
                    format!("no longer {}", old.text()),
                ),
                (Some(new), Some(old)) => {
                    let tightness = new.tightness(old, inward);
                    let cause = if tightness.is_gt() {
                        new.cause
                    } else {
                        old.cause
                    };
                    (
                        tightness,
                        cause,
                        format!("{} -> {}", old.text(), new.text()),
                    )
                }
            };
            match tightness {
                Ordering::Greater => found.add(Kind::Narrowed, Some(cause), detail),
                Ordering::Less => found.add(Kind::Widened, Some(cause), detail),
                Ordering::Equal => continue,
            }
            let edges = new.iter().chain(&old);
            found.keywords.extend(edges.map(|edge| edge.keyword));
        }
    }

    /// The tightest that an alternative says of one end of a range.
    fn edge(&self, alternative: &Alternative, end: &str, inward: Ordering) -> Option<Edge> {
        let mut edges = Vec::new();
        for &cause in alternative.firm_ids() {
            let schema = &self.matcher.graph[cause];
            for (limit, count) in &schema.limits {
                let keyword = limit_keyword(*limit);
                // No count is below zero.
                if keyword == end && (*count > 0 || inward.is_lt()) {
                    edges.push(Edge {
                        keyword,
                        number: (*count).into(),
                        is_exclusive: false,
                        cause,
                    });
                }
            }
            for (bound, number) in &schema.bounds {
                let (keyword, inclusive) = bound_keywords(*bound);
                if inclusive == end {
                    edges.push(Edge {
                        keyword,
                        number: number.clone(),
                        is_exclusive: keyword != inclusive,
                        cause,
                    });
                }
            }
        }
        edges
            .into_iter()
            .max_by(|left, right| left.tightness(right, inward))
    }

    fn clauses(&self, alternative: &Alternative<'g>, types: Types) -> Vec<Clause> {
        let mut clauses = Vec::new();
        for &id in alternative.firm_ids() {
            let own = text::cached(&self.clauses, id, || self.own_clauses(id).into());
            // A union that splits the alternative is compared arm by arm.
            let constrains = |clause: &&Clause| {
                let mut unions = self.matcher.graph[id].unions.iter();
                let union = unions.find(|union| text::keyword(union) == clause.keyword);
                union.is_none_or(|union| alternative.leaves_open(union))
            };
            let relevant = own.iter().filter(|clause| clause.types.meets(types));
            clauses.extend(relevant.filter(constrains).cloned());
        }
        clauses
    }

    fn own_clauses(&self, cause: SchemaId) -> Vec<Clause> {
        let graph = self.matcher.graph;
        let schema = &graph[cause];
        let identity = |id: &Option<SchemaId>| id.map(|id| self.matcher.identities[id]);
        let clause = |keyword, types, text: String, subschemas: &[Option<SchemaId>]| Clause {
            keyword,
            text: text.into(),
            types,
            cause,
            identities: subschemas.iter().map(identity).collect(),
            dependent: None,
            arms: Rc::default(),
        };
        let mut clauses = Vec::new();
        for (name, argument) in schema.constraints() {
            let known = [
                ("multipleOf", Types::NUMBER),
                ("pattern", Types::STRING),
                ("format", Types::STRING),
                ("uniqueItems", Types::ARRAY),
            ];
            if let Some((keyword, types)) = known.into_iter().find(|known| known.0 == name) {
                clauses.push(clause(
                    keyword,
                    types,
                    text::constraint(keyword, &argument),
                    &[],
                ));
            }
        }
        // Listed scalars are compared value by value.
        let values = schema.values.as_deref();
        clauses.extend(
            values.map(|values| clause("enum", Types::CONTAINER, text::values(values), &[])),
        );

        let is_never = |id: &SchemaId| graph.is_never(*id);
        let named = schema.properties.iter().filter(|(_, id)| is_never(id));
        let patterned = schema
            .pattern_properties
            .iter()
            .filter(|(_, id)| is_never(id));
        let forbidden = (named.map(|(name, _)| format!(".{}:", text::word(name))))
            .chain(patterned.map(|(key, _)| format!("patternProperties {}:", text::word(key))))
            .chain(
                schema
                    .additional_properties
                    .filter(is_never)
                    .map(|_| "additionalProperties".to_owned()),
            );
        clauses.extend(
            forbidden.map(|what| clause("false", Types::OBJECT, format!("{what} false"), &[])),
        );
        if schema.items.is_some_and(|id| is_never(&id)) {
            clauses.push(clause("false", Types::ARRAY, "items false".to_owned(), &[]));
        }

        if let Some(id) = schema.not {
            let text = format!("not {}", self.spell(id, References::Pinned));
            clauses.push(clause("not", graph.types(&[id]), text, &[Some(id)]));
        }
        if let Some(id) = schema.contains {
            let text = format!("contains {}", self.text(id));
            clauses.push(clause("contains", Types::ARRAY, text, &[Some(id)]));
        }
        if let Some(condition) = schema.condition {
            let text = self.spell_condition(condition, References::Named);
            let subschemas = [Some(condition.test), condition.then, condition.otherwise];
            clauses.push(clause("if", Types::ANY, text, &subschemas));
        }
        for (name, id) in &schema.dependencies {
            let text = format!("dependencies {}: {}", text::word(name), self.text(*id));
            // The name is part of it, so identities alone cannot show that it is the same.
            clauses.push(Clause {
                dependent: identity(&Some(*id)),
                ..clause("dependencies", Types::OBJECT, text, &[None])
            });
        }
        for union in &schema.unions {
            let text = self.spell_union(union, References::Named);
            let subschemas: Vec<_> = union.arms.iter().copied().map(Some).collect();
            clauses.push(Clause {
                arms: self.overlapping_arms(union),
                ..clause(text::keyword(union), Types::ANY, text, &subschemas)
            });
        }
        clauses
    }

    fn overlapping_arms(&self, union: &Union) -> Rc<[Rc<str>]> {
        let arms = union.arms.iter().filter(|_| !union.is_exclusive);
        arms.map(|arm| self.text(*arm)).collect()
    }
}

impl Clause {
    fn is_same_as(&self, other: &Self) -> bool {
        self.keyword == other.keyword
            && (self.text == other.text
                || (self.identities.iter().any(Option::is_some)
                    && self.identities == other.identities))
    }

    /// Unlike [`Self::is_same_as`], this looks into the types that the two refer to.
    fn asserts_as(&self, other: &Self) -> bool {
        self.keyword == other.keyword
            && self.identities == other.identities
            && self.dependent == other.dependent
            && (self.identities.iter().any(Option::is_some) || self.text == other.text)
    }

    /// Whether this accepts all that `older` does.
    fn follows_from(&self, older: &Self) -> bool {
        let divisor = |clause: &Self| clause.text.strip_prefix("multipleOf ")?.parse::<u64>().ok();
        match (divisor(self), divisor(older)) {
            (Some(new), Some(old)) => old.is_multiple_of(new),
            _ => !older.arms.is_empty() && older.arms.iter().all(|arm| self.arms.contains(arm)),
        }
    }
}

impl Edge {
    fn text(&self) -> String {
        format!("{} {}", self.keyword, self.number)
    }

    /// `Greater` when this leaves less room than `other`.
    fn tightness(&self, other: &Self, inward: Ordering) -> Ordering {
        let (ours, theirs) = (&self.number, &other.number);
        // Large integers that differ can be equal as floats.
        let order = match ours.as_i128().zip(theirs.as_i128()) {
            Some((ours, theirs)) => ours.cmp(&theirs),
            None => ours
                .as_f64()
                .partial_cmp(&theirs.as_f64())
                .unwrap_or(Ordering::Equal),
        };
        let order = if inward.is_gt() {
            order
        } else {
            order.reverse()
        };
        order.then(self.is_exclusive.cmp(&other.is_exclusive))
    }
}

fn limit_keyword(limit: Limit) -> &'static str {
    match limit {
        Limit::MinLength => "minLength",
        Limit::MaxLength => "maxLength",
        Limit::MinItems => "minItems",
        Limit::MaxItems => "maxItems",
        Limit::MinProperties => "minProperties",
        Limit::MaxProperties => "maxProperties",
    }
}

/// A bound's keyword, and the inclusive one for the same end.
fn bound_keywords(bound: Bound) -> (&'static str, &'static str) {
    match bound {
        Bound::Minimum => ("minimum", "minimum"),
        Bound::Maximum => ("maximum", "maximum"),
        Bound::ExclusiveMinimum => ("exclusiveMinimum", "minimum"),
        Bound::ExclusiveMaximum => ("exclusiveMaximum", "maximum"),
    }
}
