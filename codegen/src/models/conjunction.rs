//! The schemas that all apply to one value, and the questions that decide its Rust type.

use crate::graph::{Graph, Schema, SchemaId, Types};
use crate::shape::declares_more;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Conjunction {
    /// Outermost first, with references, `allOf` and "or null" looked through.
    pub schemas: Vec<SchemaId>,
    /// The unions whose arm is already among `schemas`.
    decided: Vec<UnionId>,
}

/// A schema, and which of its unions.
pub(super) type UnionId = (SchemaId, usize);

impl Conjunction {
    pub fn of(graph: &Graph, roots: &[SchemaId]) -> Self {
        Self {
            schemas: Vec::new(),
            decided: Vec::new(),
        }
        .including(graph, roots)
    }

    pub fn with_arm(&self, graph: &Graph, union: UnionId, arm: SchemaId) -> Self {
        let mut decided = self.decided.clone();
        decided.push(union);
        Self {
            schemas: Vec::new(),
            decided,
        }
        .including(graph, &[&[arm], &self.schemas[..]].concat())
    }

    fn including(mut self, graph: &Graph, roots: &[SchemaId]) -> Self {
        for id in graph.conjuncts(roots) {
            if self.schemas.contains(&id) {
                continue;
            }
            self.schemas.push(id);
            for index in 0..graph[id].unions.len() {
                if let [only] = live_arms(graph, (id, index))[..] {
                    self.decided.push((id, index));
                    self = self.including(graph, &[only]);
                }
            }
        }
        self
    }

    pub fn iter<'g>(&self, graph: &'g Graph) -> impl Iterator<Item = &'g Schema> {
        self.schemas.iter().map(move |id| &graph[*id])
    }

    /// The JSON types besides null.
    pub fn types(&self, graph: &Graph) -> Types {
        meant_types(graph, &self.schemas).without(Types::NULL)
    }

    fn open_unions<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = UnionId> + 'a {
        let unions = self
            .schemas
            .iter()
            .flat_map(|id| (0..graph[*id].unions.len()).map(|index| (*id, index)));
        unions.filter(|union| !self.decided.contains(union))
    }

    /// The first union that deserves an enum. One whose arms only say which members go together,
    /// or fix a constant, does not.
    pub fn splitting_union(&self, graph: &Graph) -> Option<UnionId> {
        self.open_unions(graph)
            .find(|union| self.is_split_by(graph, *union))
    }

    fn is_split_by(&self, graph: &Graph, union: UnionId) -> bool {
        let types = self.types(graph);
        let has_more_than_constants = |arm: SchemaId| {
            graph.possibilities(&[arm]).into_iter().any(|id| {
                let is_constant = |member: &SchemaId| {
                    graph.is_never(*member)
                        || graph
                            .values(&[*member])
                            .is_some_and(|values| values.len() == 1)
                };
                graph[id].items.is_some() || !graph[id].properties.values().all(is_constant)
            })
        };
        let arms = live_arms(graph, union);
        types.meets(Types::CONTAINER)
            && arms.iter().all(|arm| !graph[*arm].is_always())
            && arms.iter().any(|&arm| {
                graph.types(&[arm]).and(types) != types
                    || (declares_more(graph, arm, &self.schemas) && has_more_than_constants(arm))
            })
    }

    /// Why no value satisfies these schemas together, when none of them says so outright.
    pub fn contradiction(&self, graph: &Graph) -> Option<String> {
        if self.schemas.iter().any(|id| graph.is_never(*id)) {
            return None;
        }
        if self
            .iter(graph)
            .fold(Types::ANY, |types, schema| types.and(schema.types))
            == Types::NONE
        {
            return Some("its parts ask for different JSON types".to_owned());
        }
        let is_closed = |schema: &&Schema| {
            schema.pattern_properties.is_empty()
                && schema
                    .additional_properties
                    .is_some_and(|id| graph.is_never(id))
        };
        self.iter(graph).filter(is_closed).find_map(|closed| {
            let name = self
                .iter(graph)
                .flat_map(|schema| &schema.required)
                .find(|name| !closed.properties.contains_key(*name))?;
            Some(format!(
                "it requires `{name}`, which the closed object {} does not allow",
                closed.pointer
            ))
        })
    }

    /// Schemas that apply only in some cases.
    pub fn conditional(&self, graph: &Graph) -> Vec<SchemaId> {
        let arms = self
            .open_unions(graph)
            .flat_map(|union| live_arms(graph, union));
        graph.possibilities(
            &self
                .iter(graph)
                .flat_map(Schema::branches)
                .chain(arms)
                .collect::<Vec<_>>(),
        )
    }

    /// A named type that is only narrowed is still that type: the innermost schema that says all
    /// there is to say about the shape.
    pub fn principal(&self, graph: &Graph) -> Option<SchemaId> {
        let split: Vec<_> = self
            .open_unions(graph)
            .filter(|union| self.is_split_by(graph, *union))
            .collect();
        let covers = |candidate: &SchemaId| {
            let inside = Self::of(graph, &[*candidate]);
            let declared = graph.possibilities(&[*candidate]);
            let mut outside = self
                .schemas
                .iter()
                .filter(|id| !inside.schemas.contains(id));
            !self
                .decided
                .iter()
                .any(|union| inside.open_unions(graph).any(|open| open == *union))
                && outside.all(|id| {
                    !split.iter().any(|(holder, _)| holder == id)
                        && !self.adds_to(graph, *id, &declared)
                })
        };
        let mut principal = self.schemas.iter().copied().find(covers)?;
        while let Some(inner) = Self::of(graph, &[principal])
            .schemas
            .into_iter()
            .skip(1)
            .find(covers)
        {
            principal = inner;
        }
        Some(principal)
    }

    /// Whether a schema itself, apart from the unions that are decided, shapes more than `declared`.
    fn adds_to(&self, graph: &Graph, id: SchemaId, declared: &[SchemaId]) -> bool {
        let schema = &graph[id];
        let adds_member = |(name, member): (&String, &SchemaId)| {
            let known: Vec<_> = declared
                .iter()
                .filter_map(|id| graph[*id].properties.get(name).copied())
                .collect();
            !graph.is_never(*member)
                && (known.is_empty() || declares_more(graph, *member, &graph.possibilities(&known)))
        };
        let is_map = |schema: &Schema| {
            !schema.pattern_properties.is_empty() || map_value(graph, schema).is_some()
        };
        let arms = self
            .open_unions(graph)
            .filter(|(holder, _)| *holder == id)
            .flat_map(|union| live_arms(graph, union));
        schema.properties.iter().any(adds_member)
            || (is_map(schema) && !declared.iter().any(|id| is_map(&graph[*id])))
            || schema
                .branches()
                .chain(arms)
                .any(|branch| declares_more(graph, branch, declared))
    }
}

/// The arms that allow something other than null.
pub(super) fn live_arms(graph: &Graph, (holder, index): UnionId) -> Vec<SchemaId> {
    let arms = graph[holder].unions[index].arms.iter().copied();
    arms.filter(|arm| graph.types(&[*arm]).without(Types::NULL) != Types::NONE)
        .collect()
}

/// `additionalProperties`, when it is neither `true` nor `false`.
pub(super) fn map_value(graph: &Graph, schema: &Schema) -> Option<SchemaId> {
    schema
        .additional_properties
        .filter(|id| !graph[*id].is_always() && !graph.is_never(*id))
}

/// The JSON types that all of `schemas` allow. One that declares members and names no other type
/// means an object.
pub(super) fn meant_types(graph: &Graph, schemas: &[SchemaId]) -> Types {
    let types = graph.types(schemas);
    if types != Types::ANY {
        return types;
    }
    let possible = graph.possibilities(schemas);
    let has_members = |id: &SchemaId| !graph[*id].properties.is_empty();
    let names_another_type =
        |id: &SchemaId| ![Types::ANY, Types::OBJECT, Types::NONE].contains(&graph.types(&[*id]));
    if possible.iter().any(has_members) && !possible.iter().any(names_another_type) {
        Types::OBJECT
    } else {
        Types::ANY
    }
}
