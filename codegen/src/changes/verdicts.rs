//! The verdicts on what a release adds, each as a word or as a table.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::base::Result;
use crate::graph::{Graph, SchemaId};

/// The verdict on a description whose change leaves every payload's meaning as it was.
pub(crate) const WORDING: &str = "wording";

/// A bare word stands for a table with only that `class`.
pub(crate) struct Verdict<T>(pub T);

/// What it costs to drop something from a request.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequestVerdict {
    pub class: Class,
    /// The loss is harmless unless the value passes this, and the object around it passes `beside`.
    pub when: Option<Test>,
    pub beside: Option<Test>,
    /// Tools in which it is binding, whatever the class.
    #[serde(default)]
    pub binding_in: Vec<String>,
    /// The older release does not behave as the schema's `default` says.
    #[serde(default)]
    pub default_counts: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Class {
    Binding,
    Identity,
    Advisory,
    /// Advisory even in an update, since it is no change to what is updated.
    Envelope,
}

/// What it does to the rest of a response or a document to drop something from it.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResponseVerdict {
    pub class: ResponseClass,
    /// It qualifies nothing unless the value passes this, and the object around it passes `beside`.
    pub when: Option<Test>,
    pub beside: Option<Test>,
    #[serde(default)]
    pub default_counts: bool,
    /// How many objects further out than its own the qualified one is.
    #[serde(default)]
    pub outward: u8,
    /// The members of that object that it qualifies, if not the whole.
    #[serde(default)]
    pub qualifies: Vec<String>,
    /// Omitting what it qualifies would widen the claim too.
    #[serde(default)]
    pub fails: bool,
    /// An item qualifies something only if its list is left empty.
    #[serde(default)]
    pub if_last: bool,
    /// If another row of the list agrees on these members, the whole list goes.
    #[serde(default)]
    pub rows_by: Vec<String>,
    /// It qualifies nothing in a row that `rows_by` alone tells apart.
    #[serde(default)]
    pub if_shared: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ResponseClass {
    Qualifier,
    Informative,
}

/// A draft-07 schema that decides whether a payload is affected.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(transparent)]
pub(crate) struct Test {
    json: Value,
    /// Set when the file is loaded.
    #[serde(skip)]
    pub schema: Option<SchemaId>,
}

impl Test {
    pub(super) fn compile(&mut self, graph: &mut Graph, origin: &str) -> Result<()> {
        self.schema = Some(graph.add_loose(origin, &self.json)?);
        Ok(())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Verdict<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let table = match Value::deserialize(deserializer)? {
            Value::String(class) => json!({ "class": class }),
            table => table,
        };
        T::deserialize(table)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}
