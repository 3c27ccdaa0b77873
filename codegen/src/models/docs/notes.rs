//! Notes files: a sentence of our own for a tool, a type or a member.
//!
//! `docs/notes.md` describes the format.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::base::{Error, Result};
use crate::graph::{Graph, Release, SchemaId};
use crate::tree::{Description, Direction, MANIFEST};

const FORMAT: u32 = 1;
/// Stands for the digest of something that has no description.
const UNDESCRIBED: &str = "-";
/// The name and the text of each file, as the build script found them.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/notes.rs"));

#[derive(Default)]
pub(crate) struct Notes {
    /// The tools whose messages need a note on every member, in the order that a buyer meets them.
    pub(super) buying_path: Vec<String>,
    pub(super) texts: BTreeMap<Subject, String>,
}

/// An address, as one description explains it. A reworded description makes another subject, so a
/// note never speaks for a meaning that it was not written from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub address: String,
    pub digest: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NotesFile {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    buying_path: Vec<String>,
    /// By schema file, then by a path and its digests.
    #[serde(default)]
    notes: BTreeMap<String, BTreeMap<String, String>>,
}

impl Notes {
    pub fn built_in() -> Result<Self> {
        let mut notes = Self::default();
        for (name, text) in BUILT_IN {
            notes.add(name, text)?;
        }
        Ok(notes)
    }

    pub(super) fn on(&self, subject: &Subject) -> Option<&str> {
        self.texts.get(subject).map(String::as_str)
    }

    /// Adds the notes of one file. `name` is for errors.
    pub(super) fn add(&mut self, name: &str, text: &str) -> Result<()> {
        let fail = |cause: &dyn fmt::Display| Error::new(name, cause);
        let table: toml::Table = toml::from_str(text).map_err(|error| fail(&error))?;
        if table.get("format") != Some(&FORMAT.into()) {
            let cause = format!("this version reads notes with `format = {FORMAT}`");
            return Err(fail(&cause));
        }
        let file: NotesFile = table.try_into().map_err(|error| fail(&error))?;
        self.buying_path.extend(file.buying_path);
        for (schema, notes) in file.notes {
            for (key, text) in notes {
                let Some((path, digests)) = key.split_once(' ') else {
                    return Err(fail(&format!("`{key}` needs a digest after its path")));
                };
                for digest in digests.split(' ') {
                    let subject = Subject {
                        address: format!("{schema}{path}"),
                        digest: digest.to_owned(),
                    };
                    if self.texts.insert(subject.clone(), text.clone()).is_some() {
                        return Err(fail(&format!("`{subject}` has two notes")));
                    }
                }
            }
        }
        Ok(())
    }
}

impl Subject {
    /// `schemas` are the declarations of one member, or the schema of a type.
    pub fn of(graph: &Graph, schemas: &[SchemaId]) -> Option<Self> {
        let (id, digest) = match described(graph, schemas, None) {
            Some((id, description)) => (id, &*description.digest),
            None => (*schemas.first()?, UNDESCRIBED),
        };
        Some(Self {
            address: graph[id].address.to_string(),
            digest: digest.to_owned(),
        })
    }

    /// A tool is explained by the description of its request.
    pub fn of_tool(graph: &Graph, release: &Release, name: &str) -> Option<Self> {
        let path = release
            .manifest
            .tools
            .get(name)?
            .schema(Direction::Request)?;
        Some(Self {
            address: format!("{MANIFEST}#/tools/{name}"),
            ..Self::of(graph, &[*release.documents.get(path)?])?
        })
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.address, self.digest)
    }
}

/// The first of `schemas` with a description of its own, or else the first that refers to one.
/// With `value`, it is the description of that enum value.
pub(super) fn described<'g>(
    graph: &'g Graph,
    schemas: &[SchemaId],
    value: Option<&str>,
) -> Option<(SchemaId, &'g Description)> {
    let key = value.map(str::to_owned);
    let own = |id: SchemaId| graph[id].descriptions.get(&key);
    let referred = |id: SchemaId| graph.conjuncts(&[id]).into_iter().find_map(own);
    let first = schemas.iter().find_map(|&id| Some((id, own(id)?)));
    first.or_else(|| schemas.iter().find_map(|&id| Some((id, referred(id)?))))
}
