//! Flattens the schemas at one place in a payload into the alternatives that a value can take.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::pattern;
use crate::graph::{Graph, Schema, SchemaId, Types, Union};

/// Unions multiply. Past this many alternatives, further unions only lend their declarations.
const MAX_ALTERNATIVES: usize = 256;
/// How far down to look for a member that an arm or a branch adds.
const MAX_LOOKAHEAD: usize = 6;

/// The schemas that describe one place in a payload.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// Schemas that always apply.
    pub firm: Vec<SchemaId>,
    /// Conditional schemas. They declare members, but say nothing that always holds.
    pub loose: Vec<SchemaId>,
}

/// An object or array with one arm chosen from each union that changes its structure.
#[derive(Clone)]
pub(crate) struct Alternative<'g> {
    graph: &'g Graph,
    pub arms: Vec<SchemaId>,
    /// Whether every arm is of a `oneOf`. The arms of an `anyOf` overlap, so one is as good as another.
    pub is_exclusive: bool,
    pub types: Types,
    firm: Vec<SchemaId>,
    loose: Vec<SchemaId>,
    /// Unions that only constrain, such as "one of these two members is required".
    pub constraint_unions: Vec<&'g Union>,
    /// Every stage asks for these, and finding them is most of the work of a diff.
    members: OnceCell<BTreeMap<&'g str, Place>>,
}

impl Place {
    pub fn of(schema: SchemaId) -> Self {
        Self {
            firm: vec![schema],
            loose: Vec::new(),
        }
    }

    pub fn schemas(&self) -> Vec<SchemaId> {
        [self.firm.as_slice(), &self.loose].concat()
    }

    pub(crate) fn alternatives<'g>(&self, graph: &'g Graph) -> Vec<Alternative<'g>> {
        self.alternatives_of(graph, Types::CONTAINER)
    }

    /// The alternatives that a scalar can take, with one arm chosen from every union.
    pub fn scalar_alternatives<'g>(&self, graph: &'g Graph) -> Vec<Alternative<'g>> {
        self.alternatives_of(graph, Types::SCALAR)
    }

    fn alternatives_of<'g>(&self, graph: &'g Graph, types: Types) -> Vec<Alternative<'g>> {
        let mut alternative = Alternative {
            graph,
            arms: Vec::new(),
            is_exclusive: true,
            types,
            firm: Vec::new(),
            loose: self.loose.clone(),
            constraint_unions: Vec::new(),
            members: OnceCell::new(),
        };
        let unions = alternative.include(&self.firm);
        let mut alternatives = Vec::new();
        alternative.split(unions, &mut alternatives);
        alternatives
    }
}

impl<'g> Alternative<'g> {
    /// Adds schemas that always apply, and returns their unions.
    fn include(&mut self, schemas: &[SchemaId]) -> Vec<&'g Union> {
        self.types = self.types.and(self.graph.types(schemas));
        let mut unions = Vec::new();
        for id in self.graph.conjuncts(schemas) {
            if !self.firm.contains(&id) {
                self.firm.push(id);
                self.loose.extend(self.graph[id].branches());
                unions.extend(&self.graph[id].unions);
            }
        }
        unions
    }

    fn split(mut self, mut unions: Vec<&'g Union>, alternatives: &mut Vec<Self>) {
        if self.types == Types::NONE {
            return;
        }
        while let Some(union) = unions.pop() {
            if alternatives.len() < MAX_ALTERNATIVES && self.is_split_by(union) {
                for &arm in &union.arms {
                    let mut alternative = self.clone();
                    alternative.arms.push(arm);
                    alternative.is_exclusive &= union.is_exclusive;
                    let nested = alternative.include(&[arm]);
                    alternative.split([unions.as_slice(), &nested].concat(), alternatives);
                }
                return;
            }
            self.loose.extend(&union.arms);
            self.constraint_unions.push(union);
        }
        self.loose = self.graph.possibilities(&self.loose);
        alternatives.push(self);
    }

    fn is_split_by(&self, union: &Union) -> bool {
        let graph = self.graph;
        self.types.meets(Types::SCALAR)
            || union.arms.iter().any(|&arm| {
                graph.types(&[arm]).and(self.types) != self.types
                    || adds_members(graph, arm, &self.firm, MAX_LOOKAHEAD)
            })
            || graph.tag(&union.arms).is_some_and(|tag| tag.is_decisive())
    }

    /// One alternative that declares all that these do, and requires only what they share.
    pub fn merged_with(&self, others: &[&Self]) -> Self {
        let mut merged = self.clone();
        merged.members.take();
        merged
            .arms
            .retain(|arm| others.iter().all(|other| other.arms.contains(arm)));
        merged
            .firm
            .retain(|id| others.iter().all(|other| other.firm.contains(id)));
        for id in self
            .schemas()
            .chain(others.iter().flat_map(|other| other.schemas()))
        {
            if !merged.firm.contains(&id) && !merged.loose.contains(&id) {
                merged.loose.push(id);
            }
        }
        merged
    }

    /// An alternative of a type that the other release lacks shows as a change of type.
    pub fn shares_a_type_with(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.types.meets(self.types))
    }

    pub fn schemas(&self) -> impl Iterator<Item = SchemaId> + '_ {
        self.firm.iter().chain(&self.loose).copied()
    }

    pub fn firm_ids(&self) -> &[SchemaId] {
        &self.firm
    }

    pub fn firm(&self) -> impl Iterator<Item = &'g Schema> + '_ {
        self.firm.iter().map(|id| &self.graph[*id])
    }

    /// The declared members. One whose schema is `false` is forbidden, not declared.
    pub fn members(&self) -> &BTreeMap<&'g str, Place> {
        self.members.get_or_init(|| self.find_members())
    }

    fn find_members(&self) -> BTreeMap<&'g str, Place> {
        let forbidden = self.forbidden();
        let names = self
            .schemas()
            .flat_map(|id| self.graph[id].properties.keys())
            .map(String::as_str);
        let names: BTreeSet<_> = names.filter(|name| !forbidden.contains(name)).collect();
        let places = names.into_iter().filter_map(|name| {
            Some((
                name,
                self.child(|schema| schema.properties.get(name).copied())?,
            ))
        });
        places.collect()
    }

    pub fn items(&self) -> Option<Place> {
        self.child(|schema| schema.items)
    }

    /// The values of a map: by key pattern, then under `None` for any other key.
    pub fn entries(&self) -> Vec<(Option<&'g str>, Place)> {
        let patterns = self
            .schemas()
            .flat_map(|id| &self.graph[id].pattern_properties);
        let patterns: BTreeSet<_> = patterns.map(|(pattern, _)| pattern.as_str()).collect();
        let keyed = patterns.into_iter().filter_map(|pattern| {
            let place = self.child(|schema| {
                schema
                    .pattern_properties
                    .iter()
                    .find(|(known, _)| known == pattern)
                    .map(|(_, id)| *id)
            });
            Some((Some(pattern), place?))
        });
        let other = self.child(|schema| {
            schema
                .additional_properties
                .filter(|id| !self.graph[*id].is_always())
        });
        keyed.chain(other.map(|place| (None, place))).collect()
    }

    /// The map value that an undeclared name would be.
    pub fn entry(&self, name: &str) -> Option<Place> {
        let mut entries = self.entries().into_iter();
        entries
            .find(|(key, _)| key.is_none_or(|key| pattern::is_match(key, name)))
            .map(|(_, place)| place)
    }

    pub fn key_schemas(&self) -> Vec<SchemaId> {
        self.firm()
            .filter_map(|schema| schema.property_names)
            .collect()
    }

    pub fn required(&self) -> BTreeSet<&'g str> {
        self.firm()
            .flat_map(|schema| &schema.required)
            .map(String::as_str)
            .collect()
    }

    /// Members that may never be present.
    pub fn forbidden(&self) -> BTreeSet<&'g str> {
        let graph = self.graph;
        let properties = self.firm().flat_map(|schema| &schema.properties);
        let never = properties
            .filter(|(_, id)| graph.is_never(**id))
            .map(|(name, _)| name);
        let negated = self.firm().filter_map(|schema| schema.not).flat_map(|not| {
            match &graph[not].unions[..] {
                [union] if !union.is_exclusive && graph[not].required.is_empty() => {
                    union.arms.clone()
                }
                _ => vec![not],
            }
        });
        let absent = negated.filter_map(|id| match &graph[id].required[..] {
            [name] if graph[id].children().next().is_none() => Some(name),
            _ => None,
        });
        never.chain(absent).map(String::as_str).collect()
    }

    pub fn is_closed(&self) -> bool {
        self.firm().any(|schema| self.closes(schema))
    }

    fn closes(&self, schema: &Schema) -> bool {
        schema
            .additional_properties
            .is_some_and(|id| self.graph.is_never(id))
    }

    /// Whether a member of this name can be present, declared or not.
    pub fn allows(&self, name: &str) -> bool {
        let names = |schema: &Schema| {
            schema.properties.contains_key(name)
                || schema
                    .pattern_properties
                    .iter()
                    .any(|(key, _)| pattern::is_match(key, name))
        };
        !self.forbidden().contains(name)
            && self
                .firm()
                .all(|schema| !self.closes(schema) || names(schema))
    }

    fn child(&self, select: impl Fn(&Schema) -> Option<SchemaId>) -> Option<Place> {
        let graph = self.graph;
        let children = |ids: &[SchemaId]| -> Vec<_> {
            ids.iter()
                .filter_map(|id| select(&graph[*id]))
                .filter(|id| !graph.is_never(*id))
                .collect()
        };
        let (firm, mut loose) = (children(&self.firm), children(&self.loose));
        match (&firm[..], &loose[..]) {
            ([], []) => None,
            // The only declaration describes the member whenever it is declared at all.
            ([], [only]) => Some(Place::of(*only)),
            ([], _) => Some(Place { firm, loose }),
            _ => {
                let known = if loose.is_empty() {
                    Vec::new()
                } else {
                    graph.possibilities(&firm)
                };
                loose.retain(|id| adds_members(graph, *id, &known, MAX_LOOKAHEAD));
                Some(Place { firm, loose })
            }
        }
    }
}

/// Whether `extra` declares a member, at any depth, that none of `base` does.
#[cfg(feature = "models")]
pub(crate) fn declares_more(graph: &Graph, extra: SchemaId, base: &[SchemaId]) -> bool {
    adds_members(graph, extra, base, MAX_LOOKAHEAD)
}

fn adds_members(graph: &Graph, extra: SchemaId, base: &[SchemaId], lookahead: usize) -> bool {
    let Some(lookahead) = lookahead.checked_sub(1) else {
        return false;
    };
    let base: Vec<_> = base.iter().map(|id| &graph[*id]).collect();
    let map_values = |schema: &Schema| -> Vec<SchemaId> {
        let patterned = schema.pattern_properties.iter().map(|(_, id)| *id);
        patterned
            .chain(schema.additional_properties)
            .chain(schema.items)
            .collect()
    };
    graph
        .possibilities(&[extra])
        .into_iter()
        .map(|id| &graph[id])
        .any(|schema| {
            let mut declared = schema
                .properties
                .iter()
                .filter(|(_, child)| !graph.is_never(**child));
            declared.any(|(name, child)| {
                let known: Vec<_> = base
                    .iter()
                    .filter_map(|schema| schema.properties.get(name).copied())
                    .collect();
                known.is_empty()
                    || adds_members(graph, *child, &graph.possibilities(&known), lookahead)
            }) || map_values(schema).into_iter().any(|child| {
                let known: Vec<_> = base.iter().flat_map(|schema| map_values(schema)).collect();
                adds_members(graph, child, &graph.possibilities(&known), lookahead)
            })
        })
}
