//! Turns a tree's JSON into graph nodes, and refuses graphs that no validator could walk.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::{Graph, Lifecycle, Schema, SchemaId, reference};
use crate::base::{Error, Result};
use crate::tree::Tree;

/// Later stages recurse once for each level, references included. The published releases stay
/// under half of this.
const MAX_SCHEMA_DEPTH: usize = 200;

pub(super) fn load(graph: &mut Graph, tree: &Tree) -> Result<BTreeMap<String, SchemaId>> {
    let mut loader = Loader::new(graph, tree.version.to_string());
    let mut documents = BTreeMap::new();
    for (file, json) in &tree.schemas {
        let root = Location {
            pointer: format!("{file}#"),
            address: format!("{file}#"),
        };
        documents.insert(file.clone(), loader.schema(json, root)?);
    }
    loader.attach_descriptions(tree);
    loader.link_references()?;
    loader.check_nesting()?;
    Ok(documents)
}

pub(super) fn load_loose(graph: &mut Graph, origin: &str, json: &Value) -> Result<SchemaId> {
    let mut loader = Loader::new(graph, origin.to_owned());
    let root = Location {
        pointer: "#".to_owned(),
        address: "#".to_owned(),
    };
    let id = loader.schema(json, root)?;
    loader.link_references()?;
    loader.check_nesting()?;
    Ok(id)
}

pub(super) struct Loader<'a> {
    graph: &'a mut Graph,
    /// The release's version, or whatever else names the schemas in an error.
    version: String,
    /// The index of this release's first schema in the graph.
    first: usize,
    ids: HashMap<String, SchemaId>,
    /// The file and pointer of each schema of this release.
    locations: Vec<String>,
    references: Vec<(SchemaId, &'a str)>,
}

pub(super) struct Location {
    /// The file, `#`, and a JSON Pointer into it.
    pub pointer: String,
    pub address: String,
}

impl Location {
    pub fn join(&self, pointer: &str, address: &str) -> Self {
        Self {
            pointer: format!("{}{pointer}", self.pointer),
            address: format!("{}{address}", self.address),
        }
    }
}

#[derive(Clone, Copy)]
enum Visit {
    New,
    Open,
    Done { height: usize },
}

impl<'a> Loader<'a> {
    fn new(graph: &'a mut Graph, version: String) -> Self {
        Self {
            first: graph.schemas.len(),
            graph,
            version,
            ids: HashMap::new(),
            locations: Vec::new(),
            references: Vec::new(),
        }
    }

    pub fn schema(&mut self, json: &'a Value, at: Location) -> Result<SchemaId> {
        let id = self.push(Schema::default(), &at);
        let mut schema = self.keywords(json, &at)?;
        if let Some(reference) = json.get("$ref") {
            let reference = reference
                .as_str()
                .ok_or_else(|| self.error(&at.pointer, "`$ref` is not a string"))?;
            self.references.push((id, reference));
            // Draft-07 ignores every keyword beside a reference.
            schema = Schema::default();
        }
        schema.address = at.address.into();
        schema.pointer = at.pointer.as_str().into();
        schema.is_deprecated = json.get("deprecated") == Some(&Value::Bool(true));
        schema.is_open_payload = json.get("x-adcp-open-payload") == Some(&Value::Bool(true));
        schema.lifecycle = Lifecycle::of(json);
        schema.default = json.get("default").cloned();
        self.graph.schemas[id.0] = schema;
        self.ids.insert(at.pointer, id);
        Ok(id)
    }

    pub fn push(&mut self, schema: Schema, at: &Location) -> SchemaId {
        self.graph.schemas.push(schema);
        self.locations.push(at.pointer.clone());
        SchemaId(self.graph.schemas.len() - 1)
    }

    pub fn error(&self, pointer: &str, cause: impl std::fmt::Display) -> Error {
        Error::new(format!("{} {pointer}", self.version), cause)
    }

    fn attach_descriptions(&mut self, tree: &Tree) {
        for (pointer, value, description) in tree.descriptions.iter() {
            if let Some(id) = self.ids.get(&pointer) {
                let descriptions = &mut self.graph.schemas[id.0].descriptions;
                descriptions.insert(value.map(str::to_owned), description.clone());
            }
        }
    }

    fn link_references(&mut self) -> Result<()> {
        for (id, reference) in std::mem::take(&mut self.references) {
            let target = reference::resolve(&self.version, self.graph[id].file(), reference)
                .and_then(|(file, pointer)| self.ids.get(&format!("{file}#{pointer}")));
            let Some(&target) = target else {
                let cause = format!("the `$ref` to `{reference}` names no schema in this release");
                return Err(self.error(&self.locations[id.0 - self.first], cause));
            };
            self.graph.schemas[id.0].all_of.push(target);
        }
        Ok(())
    }

    fn check_nesting(&self) -> Result<()> {
        for is_in_place in [true, false] {
            let mut visits = vec![Visit::New; self.locations.len()];
            for id in self.graph.ids().skip(self.first) {
                self.height(id, 0, is_in_place, &mut visits)?;
            }
        }
        Ok(())
    }

    /// The longest chain of subschemas below `id`. Recursion through a member or an item ends with
    /// the payload; recursion on the same value never does.
    fn height(
        &self,
        id: SchemaId,
        depth: usize,
        is_in_place: bool,
        visits: &mut [Visit],
    ) -> Result<usize> {
        let index = id.0 - self.first;
        let fail = |cause: &str| Err(self.error(&self.locations[index], cause));
        let height = match visits[index] {
            Visit::Open if is_in_place => {
                return fail("this schema includes itself through `$ref`");
            }
            Visit::Done { height } => height,
            Visit::New if depth <= MAX_SCHEMA_DEPTH => {
                visits[index] = Visit::Open;
                let schema = &self.graph[id];
                let children: Vec<_> = if is_in_place {
                    schema.in_place().collect()
                } else {
                    schema.children().collect()
                };
                let mut height = 0;
                for child in children {
                    height = height.max(1 + self.height(child, depth + 1, is_in_place, visits)?);
                }
                visits[index] = Visit::Done { height };
                height
            }
            Visit::New | Visit::Open => 0,
        };
        if depth + height > MAX_SCHEMA_DEPTH {
            return fail(&format!(
                "schemas nest over {MAX_SCHEMA_DEPTH} deep, counting references"
            ));
        }
        Ok(height)
    }
}
