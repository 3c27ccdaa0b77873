//! Holds a workspace's notes to its releases.

use std::collections::BTreeSet;
use std::path::Path;

use super::notes::{Notes, Subject};
use crate::base::{Result, files};
use crate::graph::{Graph, Release};
use crate::models::model::Kind;
use crate::models::roots;

/// Each line is an address and a digest.
pub(crate) struct Audit {
    /// Notes whose description no release has, and descriptions that are new at a noted address.
    pub stale: Vec<String>,
    /// Tools, and members on the buying path, at an address that has no note.
    pub missing: Vec<String>,
}

impl Notes {
    /// The notes files in a folder.
    pub fn read(folder: &Path) -> Result<Self> {
        let mut notes = Self::default();
        for (name, path) in files::list(folder)? {
            if name.ends_with(".toml") {
                notes.add(&path.display().to_string(), &files::read_text(&path)?)?;
            }
        }
        Ok(notes)
    }
}

pub(crate) fn audit(graph: &Graph, releases: &[Release], notes: &Notes) -> Result<Audit> {
    let path = BTreeSet::from_iter(notes.buying_path.iter().cloned());
    let (mut needed, mut present) = (BTreeSet::new(), BTreeSet::new());
    for release in releases {
        let tools = release.manifest.tools.keys();
        needed.extend(tools.filter_map(|tool| Subject::of_tool(graph, release, tool)));
        for decl in roots::lower(graph, release, Some(&path))? {
            if let Kind::Struct(structure) = decl.kind {
                let fields = structure.fields.iter();
                needed.extend(fields.filter_map(|field| Subject::of(graph, &field.schemas)));
            }
        }
        let schemas = release.addresses.values().flatten();
        present.extend(schemas.filter_map(|id| Subject::of(graph, &[*id])));
    }

    let noted: BTreeSet<_> = notes.texts.keys().map(|it| &it.address).collect();
    let unnoted = needed.iter().filter(|it| notes.on(it).is_none());
    let (reworded, missing): (Vec<_>, Vec<_>) = unnoted.partition(|it| noted.contains(&it.address));
    let gone = notes.texts.keys();
    let gone = gone.filter(|it| !present.contains(it) && !needed.contains(it));

    let mut stale = Vec::from_iter(gone.map(|it| format!("gone: {it}")));
    stale.extend(reworded.iter().map(|it| format!("reworded: {it}")));
    Ok(Audit {
        stale,
        missing: missing.iter().map(ToString::to_string).collect(),
    })
}
