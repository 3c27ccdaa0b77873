//! Which unions become enums. The tables split more, because they also tell constants apart.

use crate::graph::{Graph, SchemaId, Types, Union};
use crate::shape::{Alternative, declares_more, live_arms};

/// The unions that deserve an enum, outermost first. One whose arms only say which members go
/// together, or fix a constant, does not.
pub(super) fn splitting_unions<'g>(all: &Alternative<'g>) -> impl Iterator<Item = &'g Union> {
    (all.open_unions.iter().copied()).filter(|union| is_split_by(all, union))
}

fn is_split_by(all: &Alternative, union: &Union) -> bool {
    let (graph, types) = (all.graph, value_types(all));
    let arms = live_arms(graph, union);
    types.meets(Types::CONTAINER)
        && arms.iter().all(|arm| !graph[*arm].is_always())
        && arms.iter().any(|&arm| {
            graph.types(&[arm]).and(types) != types
                || (declares_more(graph, arm, all.firm_ids())
                    && has_more_than_constants(graph, arm))
        })
}

fn has_more_than_constants(graph: &Graph, arm: SchemaId) -> bool {
    let is_constant = |member: &SchemaId| {
        graph.is_never(*member)
            || graph
                .values(&[*member])
                .is_some_and(|values| values.len() == 1)
    };
    let mut schemas = graph.possibilities(&[arm]).into_iter().map(|id| &graph[id]);
    schemas.any(|schema| schema.items.is_some() || !schema.properties.values().all(is_constant))
}

/// The JSON types that a model holds, besides null.
pub(super) fn value_types(all: &Alternative) -> Types {
    meant_types(all.graph, all.firm_ids()).without(Types::NULL)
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
