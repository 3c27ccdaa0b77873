//! What holds for the docs of the shipped releases.

use std::path::Path;

use super::{DocSources, Facts, Notes, audit};
use crate::config::Config;
use crate::graph::{Graph, Release};
use crate::models::model::Kind;
use crate::models::roots;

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

/// The text without its code spans.
fn words(text: &str) -> String {
    text.split('`').step_by(2).collect()
}

#[test]
fn every_tool_and_every_member_on_the_buying_path_has_a_note() {
    let (graph, releases, DocSources { notes, .. }) = shipped();
    let audit = audit(&graph, &releases, &notes).unwrap();
    assert!(audit.stale.is_empty(), "stale:\n{}", audit.stale.join("\n"));
    assert!(
        audit.missing.is_empty(),
        "missing:\n{}",
        audit.missing.join("\n")
    );

    // A misspelt tool would take its members off the path.
    let is_known = |tool| {
        releases
            .iter()
            .any(|it| it.manifest.tools.contains_key(tool))
    };
    assert!(!notes.buying_path.is_empty() && notes.buying_path.iter().all(is_known));
}

#[test]
fn a_note_is_one_short_line_with_no_markup_but_code() {
    for (subject, note) in Notes::built_in().unwrap().texts {
        assert!(
            note.ends_with('.')
                && note.len() <= 300
                && note.matches('`').count() % 2 == 0
                && !note.contains('\n')
                && !words(&note).contains(['[', ']', '<', '>', '*', '_', '\\'])
                && !words(&note).contains("://"),
            "{subject}: {note}"
        );
    }
}

#[test]
fn no_field_or_arm_has_only_its_wire_name_or_its_address() {
    let (graph, releases, sources) = shipped();
    for release in &releases {
        let types = roots::lower(&graph, release, None).unwrap();
        let facts = Facts {
            graph: &graph,
            release,
            earlier: &[],
            types: &types,
            sources: &sources,
        };
        for decl in &types {
            let docs: Vec<_> = match &decl.kind {
                Kind::Struct(structure) => (structure.fields.iter())
                    .map(|field| facts.of_field(decl, field, &field.key))
                    .collect(),
                Kind::Union(arms) => arms.iter().map(|arm| facts.of_arm(decl, arm)).collect(),
                _ => continue,
            };
            for doc in docs.iter().map(|lines| lines.join(" ")) {
                assert!(
                    words(&doc).contains(char::is_alphabetic)
                        && !doc.contains("` on the wire.")
                        && !doc.contains(".json#"),
                    "{}: {doc}",
                    graph[decl.schema].pointer
                );
            }
        }
    }
}
