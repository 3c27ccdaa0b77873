//! The committed schemas as plain JSON, read without any of the generator's code.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use adcp::Release;
use serde_json::Value;

/// A schema, with the file that its references are relative to.
#[derive(Clone, Copy)]
pub struct Schema {
    release: Release,
    pub file: &'static str,
    pub json: &'static Value,
}

impl Schema {
    pub fn load(release: Release, path: &str) -> Self {
        static LOADED: LazyLock<Mutex<HashMap<(Release, String), Schema>>> =
            LazyLock::new(Mutex::default);
        let mut loaded = LOADED.lock().unwrap();
        *loaded.entry((release, path.to_owned())).or_insert_with(|| {
            let file = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("../../schemas")
                .join(release.name())
                .join(path);
            let json = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
            Self {
                release,
                file: path.to_owned().leak(),
                json: Box::leak(Box::new(json)),
            }
        })
    }

    /// The subschema at a pointer, with references followed.
    pub fn at(self, pointer: &str) -> Option<Self> {
        Some(
            Self {
                json: self.json.pointer(pointer)?,
                ..self
            }
            .resolved(),
        )
    }

    /// The subschemas in a list, or in a map with their keys.
    pub fn each(self, keyword: &str) -> Vec<(&'static str, Self)> {
        let entries: Vec<_> = match &self.json[keyword] {
            Value::Array(items) => items.iter().map(|json| ("", json)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, json)| (key.as_str(), json))
                .collect(),
            _ => Vec::new(),
        };
        entries
            .into_iter()
            .map(|(key, json)| (key, Self { json, ..self }.resolved()))
            .collect()
    }

    /// This schema, and all that it may apply to the same value.
    pub fn forms(self) -> Vec<Self> {
        let parts = ["allOf", "anyOf", "oneOf"].map(|keyword| self.each(keyword));
        let branches = ["/then", "/else"].map(|keyword| self.at(keyword));
        let inner =
            (parts.concat().into_iter().map(|part| part.1)).chain(branches.into_iter().flatten());
        [self]
            .into_iter()
            .chain(inner.flat_map(Self::forms))
            .collect()
    }

    /// Another schema of the same file.
    pub fn with(self, json: &'static Value) -> Self {
        Self { json, ..self }
    }

    pub fn resolved(self) -> Self {
        match self.json["$ref"] {
            Value::String(_) => self.referent().resolved(),
            _ => self,
        }
    }

    /// What a `$ref` refers to, which may be another.
    pub fn referent(self) -> Self {
        let reference = self.json["$ref"].as_str().unwrap();
        let (path, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let mut segments: Vec<_> = self.file.split('/').collect();
        if let Some((_, rooted)) =
            path.split_once(&format!("/schemas/{}/", self.release.schema_version()))
        {
            segments = vec![rooted];
        } else if !path.is_empty() {
            segments.pop();
            for segment in path.split('/') {
                if segment == ".." {
                    segments.pop();
                } else {
                    segments.push(segment);
                }
            }
        }
        let file = Self::load(self.release, &segments.join("/"));
        file.with(file.json.pointer(pointer).unwrap())
    }
}
