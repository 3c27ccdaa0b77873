//! Emits what the lint knows of each release's objects.
//!
//! An annotation asserts nothing, so it stays out of the nodes, which releases can then go on sharing.

use std::collections::BTreeMap;

use super::Tables;
use super::constraints::Nodes;
use crate::graph::SchemaId;
use crate::plan::Annotation;

/// Returns the rows of the release at `index`, sorted by node.
pub(super) fn rows<'g>(
    tables: &mut Tables,
    nodes: &mut Nodes,
    index: usize,
    objects: impl Iterator<Item = (SchemaId, Vec<Annotation<'g>>)>,
) -> Vec<String> {
    // Schemas that share a node cannot be told apart, so it keeps only what holds of them all.
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for (id, annotations) in objects {
        if let Some(node) = nodes.emitted(id) {
            let shared = by_node.entry(node).or_insert_with(|| annotations.clone());
            shared.retain(|annotation| annotations.contains(annotation));
        }
    }
    let mut rows = Vec::new();
    for (node, annotations) in by_node {
        for annotation in annotations {
            let annotation = match annotation {
                Annotation::Deprecated(member, replacement) => format!(
                    "Deprecated({},{})",
                    tables.names.number(member),
                    tables.optional_name(replacement)
                ),
                Annotation::Open => "Open".to_owned(),
                Annotation::HoldsResult => "HoldsResult".to_owned(),
                Annotation::AlsoDeclaredBy(sibling) => {
                    format!("AlsoDeclaredBy({})", nodes.of(tables, sibling))
                }
            };
            rows.push(format!("({index},{node},Annotation::{annotation})"));
        }
    }
    rows
}
