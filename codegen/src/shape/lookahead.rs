//! Tells a schema that adds members from one that only constrains those that there are.

use crate::graph::{Graph, Schema, SchemaId};

/// How far down to look for a member that an arm or a branch adds.
const MAX_LOOKAHEAD: usize = 6;

/// Whether `extra` declares a member, at any depth, that none of `base` does.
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
