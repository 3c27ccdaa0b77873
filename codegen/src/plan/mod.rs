//! Decides what a conversion does to each place, in one direction of a hop.

mod additions;
mod annotations;
mod costs;
mod members;
mod model;
mod pairs;
mod roots;
mod trim;

use std::collections::HashMap;

pub(crate) use self::additions::{Addition, Side, additions};
pub(crate) use self::annotations::{Annotation, annotations};
pub(crate) use self::model::*;
pub(crate) use self::trim::Trim;
use crate::changes::{Anchors, Change, Hop, Meaning, Way};
use crate::graph::{Graph, Release, SchemaId};
use crate::matching::Matcher;
use crate::shape::Place;

/// Gives the changes between a place of the source and its counterpart in the target.
type Describe<'a> = &'a dyn Fn(&Place, &Place) -> Vec<Change>;

/// A pair is kept if a conversion has work there or below, or if `describe` has something to say.
pub(crate) fn plan<'g>(matcher: &Matcher<'g>, describe: Describe, trim: &Trim) -> Plan<'g> {
    let mut planner = Planner::new(matcher, describe);
    Plan {
        roots: planner.roots(trim),
        pairs: planner.pairs,
    }
}

/// For a plan that only converts. One direction of a hop is enough to describe it.
pub(crate) fn undescribed(_: &Place, _: &Place) -> Vec<Change> {
    Vec::new()
}

struct Planner<'a, 'g> {
    matcher: &'a Matcher<'g>,
    describe: Describe<'a>,
    graph: &'g Graph,
    hop: &'g Hop<'g>,
    way: Way,
    source: &'g Release,
    target: &'g Release,
    /// The meanings at each source schema.
    meanings: Anchors<'g, Meaning>,
    leads_to_rule: Vec<bool>,
    known: HashMap<(Place, Place), Option<PairIndex>>,
    pairs: Vec<Pair<'g>>,
}

impl<'a, 'g> Planner<'a, 'g> {
    fn new(matcher: &'a Matcher<'g>, describe: Describe<'a>) -> Self {
        let Matcher {
            graph,
            hop,
            way,
            source,
            target,
            ..
        } = *matcher;
        let meanings = hop.changes.iter().flat_map(|file| &file.meanings);
        let meanings = meanings.filter(|meaning| meaning.runs(way));
        let meanings = Anchors::new(source, meanings.map(|meaning| (meaning, &*meaning.at)));
        Self {
            matcher,
            describe,
            graph,
            hop,
            way,
            source,
            target,
            leads_to_rule: ancestors(graph, matcher.rules.schemas().chain(meanings.schemas())),
            meanings,
            known: HashMap::new(),
            pairs: Vec::new(),
        }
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
