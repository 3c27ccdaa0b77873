//! The docs of the shipped releases.

use std::path::Path;

use super::Config;
use crate::graph::{Graph, Release};
use crate::models::docs_tests::{assert_docs_have_words, assert_notes_are_whole};
use crate::models::{DocSources, Notes};

fn shipped() -> (Graph, Vec<Release>, DocSources) {
    let schemas = Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas");
    let mut config = Config::new();
    for (_, tree) in crate::base::files::list(&schemas).unwrap() {
        if tree.is_dir() {
            config.release(tree);
        }
    }
    let (graph, releases) = config.load_releases().unwrap();
    let sources = config.doc_sources(Notes::built_in().unwrap()).unwrap();
    (graph, releases, sources)
}

#[test]
fn every_tool_and_every_member_on_the_buying_path_has_a_note() {
    let (graph, releases, sources) = shipped();
    assert_notes_are_whole(&graph, &releases, &sources.notes);
}

#[test]
fn no_field_or_arm_has_only_its_wire_name_or_its_address() {
    let (graph, releases, sources) = shipped();
    assert_docs_have_words(&graph, &releases, &sources);
}
