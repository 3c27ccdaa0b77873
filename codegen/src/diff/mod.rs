//! Compares two adjacent releases, place by place.

mod additions;
mod anchors;
mod arms;
mod compare;
mod costs;
mod members;
mod model;
mod notes;
mod pairs;
mod roots;
mod shape;

use std::collections::HashMap;

pub(crate) use self::additions::{Addition, Side, additions};
use self::anchors::Anchors;
use self::arms::Matching;
pub(crate) use self::compare::{Comparison, Difference, Impact, Rewording};
pub(crate) use self::model::*;
#[cfg(feature = "cli")]
pub(crate) use self::notes::type_names;
pub(crate) use self::shape::Place;
#[cfg(feature = "models")]
pub(crate) use self::shape::{Form, declares_more};
use crate::changes::{ChangesFile, Meaning, RuleEntry, Way};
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
) -> Diff<'g> {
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
    rules: Anchors<'g, RuleEntry>,
    /// The meanings, likewise.
    meanings: Anchors<'g, Meaning>,
    leads_to_rule: Vec<bool>,
    known: HashMap<(Place, Place), Option<PairIndex>>,
    pairs: Vec<Pair<'g>>,
    /// The forms behind each pair of a downgrade, kept for the comparison.
    matchings: HashMap<(Place, Place), Matching<'g>>,
}

impl<'g> Hop<'g> {
    /// Any two releases, with the files that say what moved and was renamed on the way.
    #[cfg(feature = "cli")]
    pub fn between(older: &'g Release, newer: &'g Release, changes: &'g [ChangesFile]) -> Self {
        let on_the_way = changes
            .iter()
            .filter(|file| file.lies_between(older, newer));
        Self {
            older,
            newer,
            changes: on_the_way.collect(),
        }
    }

    /// Whether a tool's request is judged by `classes`: it mutates, or it is a check.
    pub fn has_binding_losses(&self, tool: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name == tool);
        let mut manifests = [self.older, self.newer].into_iter();
        let is_mutating = manifests
            .any(|release| (release.manifest.tools.get(tool)).is_some_and(|tool| tool.mutating));
        (is_mutating && !self.changes.iter().any(|file| lists(&file.reads)))
            || self.changes.iter().any(|file| lists(&file.checks))
    }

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
        let rules = Anchors::new(source, hop.rules(way).map(|entry| (entry, &*entry.at)));
        let meanings = hop.changes.iter().flat_map(|file| &file.meanings);
        let meanings = meanings.filter(|meaning| meaning.runs(way));
        let meanings = Anchors::new(source, meanings.map(|meaning| (meaning, &*meaning.at)));
        Self {
            graph,
            identities,
            hop,
            way,
            source,
            target,
            leads_to_rule: ancestors(graph, rules.schemas().chain(meanings.schemas())),
            rules,
            meanings,
            known: HashMap::new(),
            pairs: Vec::new(),
            matchings: HashMap::new(),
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
