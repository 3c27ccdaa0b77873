use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::*;
use crate::config::{self, Config};
use crate::tree::Direction;

/// The releases whose hops have been reviewed. A later one is safe unreviewed: all is binding.
const REVIEWED: [&str; 3] = ["3.0", "3.1", "3.2"];

/// A whole response, for a sandbox to replay. Anything lost from it is binding.
const FORCED_RESULT: &str = "compliance/comply-test-controller-request.json#/params/result";

#[test]
fn every_addition_to_a_mutating_request_is_classified() {
    let mut config = Config::new();
    for release in REVIEWED {
        config.release(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("../schemas")
                .join(release),
        );
    }
    let (graph, releases) = config.load_releases().unwrap();
    let changes = ChangesFile::built_in().unwrap();
    let identities: Vec<_> = graph.ids().map(SchemaId::index).collect();

    let (mut classified, mut unclassified) = (0, BTreeMap::new());
    for hop in config::hops(&releases, &changes) {
        let diff = diff(&graph, &identities, &hop, Way::Down);
        let mut pending: Vec<_> = mutating_requests(&hop, &diff).collect();
        let mut seen = BTreeSet::new();
        while let Some(index) = pending.pop() {
            let pair = &diff.pairs[index];
            let is_forced_result = |child: &PairIndex| {
                diff.pairs[*child]
                    .source
                    .iter()
                    .any(|id| &*graph[*id].address == FORCED_RESULT)
            };
            let children = pair.variants.iter().flat_map(Variant::children);
            pending
                .extend(children.filter(|child| !is_forced_result(child) && seen.insert(*child)));
            for note in &pair.notes {
                match (&note.address, note.class) {
                    (Some(address), None) => {
                        unclassified.insert(
                            format!("{} {address}", hop.newer.version.release()),
                            note.detail.clone(),
                        );
                    }
                    (Some(_), Some(_)) => classified += 1,
                    (None, _) => {}
                }
            }
        }
    }
    assert!(
        unclassified.is_empty(),
        "add these to `classes`: {unclassified:#?}"
    );
    assert!(classified > 100, "only {classified} additions were found");
}

fn mutating_requests<'a>(hop: &'a Hop, diff: &'a Diff) -> impl Iterator<Item = PairIndex> + 'a {
    let tools = hop.newer.manifest.tools.iter().filter(|(name, tool)| {
        let is_read = hop.changes.iter().any(|file| file.reads.contains(name));
        !is_read
            && hop
                .older
                .manifest
                .tools
                .get(*name)
                .is_some_and(|older| older.mutating || tool.mutating)
    });
    tools.filter_map(|(_, tool)| {
        diff.roots
            .iter()
            .find(|root| Some(&*root.source_path) == tool.schema(Direction::Request))?
            .pair
    })
}
