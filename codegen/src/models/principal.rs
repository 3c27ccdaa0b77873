//! A named type that is only narrowed is still that type.

use super::splitting::splitting_unions;
use crate::graph::{Schema, SchemaId};
use crate::shape::{Alternative, declares_more, live_arms, map_value};

/// The innermost schema that says all there is to say about the shape.
pub(super) fn principal(all: &Alternative) -> Option<SchemaId> {
    let graph = all.graph;
    let split: Vec<_> = splitting_unions(all).collect();
    let splits = |id: SchemaId| {
        let mut unions = graph[id].unions.iter();
        unions.any(|union| split.iter().any(|known| std::ptr::eq(*known, union)))
    };
    let covers = |candidate: &SchemaId| {
        let inside = Alternative::non_null(graph, &[*candidate]);
        let declared = graph.possibilities(&[*candidate]);
        let mut outside = (all.firm_ids().iter()).filter(|id| !inside.firm_ids().contains(id));
        inside
            .open_unions
            .iter()
            .all(|union| all.leaves_open(union))
            && outside.all(|id| !splits(*id) && !adds_to(all, &graph[*id], &declared))
    };
    let mut principal = all.firm_ids().iter().copied().find(covers)?;
    loop {
        let inside = Alternative::non_null(graph, &[principal]);
        match inside.firm_ids().iter().copied().skip(1).find(covers) {
            Some(inner) => principal = inner,
            None => return Some(principal),
        }
    }
}

/// Whether a schema itself, apart from the unions that are decided, shapes more than `declared`.
fn adds_to(all: &Alternative, schema: &Schema, declared: &[SchemaId]) -> bool {
    let graph = all.graph;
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
    let open = schema.unions.iter().filter(|union| all.leaves_open(union));
    let arms = open.flat_map(|union| live_arms(graph, union));
    schema.properties.iter().any(adds_member)
        || (is_map(schema) && !declared.iter().any(|id| is_map(&graph[*id])))
        || (schema.branches().chain(arms)).any(|branch| declares_more(graph, branch, declared))
}
