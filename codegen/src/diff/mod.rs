//! Compares two adjacent releases, place by place.

mod arms;
mod compare;
mod digest;
mod members;
mod model;
mod notes;
mod pairs;
mod roots;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use self::arms::Matching;
pub(crate) use self::compare::{Comparison, Difference, Impact};
pub(crate) use self::digest::digest;
pub(crate) use self::model::*;
pub(crate) use self::shape::Place;
#[cfg(feature = "models")]
pub(crate) use self::shape::{Form, declares_more};
use crate::changes::{ChangesFile, RuleEntry, Way};
use crate::graph::{Graph, Release, SchemaId};

/// Two adjacent releases and their reviewed changes.
pub(crate) struct Hop<'g> {
    pub older: &'g Release,
    pub newer: &'g Release,
    pub changes: Vec<&'g ChangesFile>,
}

/// `identities` gives each schema a number that it shares only with schemas that assert the same.
pub(crate) fn diff<'g>(
    graph: &'g Graph,
    identities: &'g [usize],
    hop: &'g Hop<'g>,
    way: Way,
) -> Diff {
    let mut differ = Differ::new(graph, identities, hop, way);
    let roots = differ.roots();
    // One direction of a hop is enough to describe it.
    let comparison = (way == Way::Down).then(|| compare::compare(&mut differ));
    Diff {
        roots,
        pairs: differ.pairs,
        comparison,
    }
}

/// The differences alone, for two releases that need not be adjacent.
#[cfg(feature = "cli")]
pub(crate) fn compare<'g>(
    graph: &'g Graph,
    identities: &'g [usize],
    hop: &'g Hop<'g>,
) -> Comparison {
    compare::compare(&mut Differ::new(graph, identities, hop, Way::Down))
}

struct Differ<'g> {
    graph: &'g Graph,
    identities: &'g [usize],
    hop: &'g Hop<'g>,
    way: Way,
    source: &'g Release,
    target: &'g Release,
    /// The rules at each source schema, with their order in the changes files.
    anchors: HashMap<SchemaId, Vec<(usize, &'g RuleEntry)>>,
    leads_to_rule: Vec<bool>,
    known: HashMap<(Place, Place), Option<PairIndex>>,
    pairs: Vec<Pair>,
    /// The forms behind each pair of a downgrade, kept for the comparison.
    matchings: HashMap<(Place, Place), Matching<'g>>,
}

impl<'g> Hop<'g> {
    fn rules(&self, way: Way) -> impl Iterator<Item = &'g RuleEntry> + '_ {
        self.changes
            .iter()
            .flat_map(|file| &file.rules)
            .filter(move |entry| entry.runs(way))
    }
}

impl<'g> Differ<'g> {
    fn new(graph: &'g Graph, identities: &'g [usize], hop: &'g Hop<'g>, way: Way) -> Self {
        let (source, target) = if way == Way::Up {
            (hop.older, hop.newer)
        } else {
            (hop.newer, hop.older)
        };
        let mut anchors = HashMap::<_, Vec<_>>::new();
        for (order, entry) in hop.rules(way).enumerate() {
            for id in entry
                .at
                .iter()
                .filter_map(|address| source.addresses.get(address.as_str()))
                .flatten()
            {
                anchors.entry(*id).or_default().push((order, entry));
            }
        }
        Self {
            graph,
            identities,
            hop,
            way,
            source,
            target,
            leads_to_rule: ancestors(graph, anchors.keys().copied()),
            anchors,
            known: HashMap::new(),
            pairs: Vec::new(),
            matchings: HashMap::new(),
        }
    }

    fn rules_at(&self, schemas: impl IntoIterator<Item = SchemaId>) -> Vec<&'g RuleEntry> {
        let mut rules: Vec<_> = schemas
            .into_iter()
            .filter_map(|id| self.anchors.get(&id))
            .flatten()
            .collect();
        rules.sort_by_key(|(order, _)| *order);
        rules.dedup_by_key(|(order, _)| *order);
        rules.into_iter().map(|(_, entry)| *entry).collect()
    }

    /// The reviewed cost of losing what `schemas` describe. A later file overrides an earlier one.
    fn cost(&self, schemas: &[SchemaId]) -> Cost {
        let lookups = || {
            let addresses = || schemas.iter().map(|id| &*self.graph[*id].address);
            self.hop
                .changes
                .iter()
                .rev()
                .flat_map(move |file| addresses().map(move |address| (file, address)))
        };
        Cost {
            class: lookups().find_map(|(file, address)| file.classes.get(address).copied()),
            advisory_values: lookups()
                .find_map(|(file, address)| file.advisory_values.get(address).cloned())
                .unwrap_or_default(),
        }
    }

    fn are_identical(&self, left: &[SchemaId], right: &[SchemaId]) -> bool {
        let identity = |id: &SchemaId| self.identities[id.index()];
        left.iter().map(identity).eq(right.iter().map(identity))
    }
}

/// Marks the given schemas and every schema that holds one of them.
fn ancestors(graph: &Graph, schemas: impl Iterator<Item = SchemaId>) -> Vec<bool> {
    let mut parents = vec![Vec::new(); graph.ids().count()];
    for parent in graph.ids() {
        for child in graph[parent].children() {
            parents[child.index()].push(parent);
        }
    }
    let mut marked = vec![false; parents.len()];
    let mut pending: Vec<_> = schemas.collect();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut marked[id.index()], true) {
            pending.extend(&parents[id.index()]);
        }
    }
    marked
}
