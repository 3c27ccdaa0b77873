//! What holds for the docs of the shipped releases. The tests of `config` load those.

use super::{DocSources, Facts, Notes, audit};
use crate::graph::{Graph, Release};
use crate::models::model::Kind;
use crate::models::roots;

/// The text without its code spans.
fn words(text: &str) -> String {
    text.split('`').step_by(2).collect()
}

pub(crate) fn assert_notes_are_whole(graph: &Graph, releases: &[Release], notes: &Notes) {
    let audit = audit(graph, releases, notes).unwrap();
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

pub(crate) fn assert_docs_have_words(graph: &Graph, releases: &[Release], sources: &DocSources) {
    for release in releases {
        let types = roots::lower(graph, release, None).unwrap();
        let facts = Facts {
            graph,
            release,
            earlier: &[],
            types: &types,
            sources,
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
