//! What is known of a tree's descriptions: a digest of each, and the text if the tree has it.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::Source;
use crate::base::{Error, Result, digest};

/// Where an imported tree keeps the digests.
pub(crate) const DIGESTS: &str = "description-digests.json";
const FORMAT: u32 = 1;

/// It serialises as the file of digests.
#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Descriptions {
    format: u32,
    /// By file, then by the pointer to the schema.
    schemas: BTreeMap<String, BTreeMap<String, Description>>,
    /// Likewise, then by enum value.
    values: BTreeMap<String, BTreeMap<String, BTreeMap<String, Description>>>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(transparent)]
pub(crate) struct Description {
    pub digest: String,
    #[serde(skip)]
    pub text: Option<Rc<str>>,
}

impl Description {
    /// Reflowing a text does not change its digest.
    pub fn new(text: &str) -> Self {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self {
            digest: digest(&text),
            text: Some(text.into()),
        }
    }
}

impl Descriptions {
    /// The digests of a tree that was imported before, or none.
    pub(super) fn read_digests(source: &dyn Source, root: &Path) -> Result<Self> {
        let mut entries = source.list(root)?.into_iter();
        let Some((_, path)) = entries.find(|(name, _)| name == DIGESTS) else {
            return Ok(Self {
                format: FORMAT,
                schemas: BTreeMap::new(),
                values: BTreeMap::new(),
            });
        };
        let json = source.read_json(&path)?;
        if json["format"] != FORMAT {
            let cause = format!(
                "this version reads digests of format {FORMAT}, not {}; update adcp-codegen",
                json["format"]
            );
            return Err(Error::new(path.display(), cause));
        }
        Self::deserialize(json).map_err(Error::in_file(&path))
    }

    /// A text takes the place of any digest.
    pub(super) fn add(&mut self, file: &str, pointer: &str, value: Option<&str>, text: &str) {
        let (file, pointer) = (file.to_owned(), pointer.to_owned());
        let (descriptions, key) = match value {
            Some(value) => (
                (self.values.entry(file).or_default().entry(pointer)).or_default(),
                value.to_owned(),
            ),
            None => (self.schemas.entry(file).or_default(), pointer),
        };
        descriptions.insert(key, Description::new(text));
    }

    /// A tree with none at all was stripped of them, so it says nothing about what they were.
    pub fn are_known(&self) -> bool {
        !self.schemas.is_empty() || !self.values.is_empty()
    }

    /// Each with its schema, as the file, `#` and a pointer, and the enum value that it is about.
    pub fn iter(&self) -> impl Iterator<Item = (String, Option<&str>, &Description)> {
        let own = located(&self.schemas).map(|(schema, description)| (schema, None, description));
        let of_values = located(&self.values).flat_map(|(schema, values)| {
            let values = values.iter();
            values.map(move |(value, text)| (schema.clone(), Some(value.as_str()), text))
        });
        own.chain(of_values)
    }
}

fn located<T>(files: &BTreeMap<String, BTreeMap<String, T>>) -> impl Iterator<Item = (String, &T)> {
    files.iter().flat_map(|(file, schemas)| {
        let schemas = schemas.iter();
        schemas.map(move |(pointer, item)| (format!("{file}#{pointer}"), item))
    })
}
