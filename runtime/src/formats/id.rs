//! A legacy format id.

use std::fmt::Write;

use crate::model::{Json, Number};

const PARAMETERS: [&str; 4] = ["width", "height", "duration_ms", "pixel_ratio"];

/// An `{agent_url, id}` object with its parameters. Two spellings of one id are equal.
#[derive(Clone, Debug, Eq)]
pub struct LegacyId {
    json: Json,
    owner: String,
    key: String,
}

impl LegacyId {
    /// What the id of an option starts with, when it was made from a legacy id.
    pub const GENERATED_PREFIX: &str = "migrated_";

    /// It is `None` unless the id is well formed. `canonical_url` gives the form in which owners
    /// are compared.
    pub fn new(json: Json, canonical_url: fn(&str) -> String) -> Option<Self> {
        let owner = canonical_url(json.get("agent_url")?.as_str()?);
        let mut key = format!("[{owner:?},{:?}", json.get("id")?.as_str()?);
        for name in PARAMETERS {
            // Writing to a string cannot fail.
            let _ = match parameter(&json, name) {
                Some(number) => write!(key, ",{number}"),
                None => write!(key, ",null"),
            };
        }
        key.push(']');
        Some(Self { json, owner, key })
    }

    /// The id as it was received.
    pub fn json(&self) -> &Json {
        &self.json
    }

    /// The same for every spelling of this id.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its `agent_url`, in canonical form.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// Its `id`.
    pub fn name(&self) -> &str {
        (self.json.get("id").and_then(Json::as_str)).unwrap_or_default()
    }

    /// A numeric member, in its plainest spelling.
    pub fn parameter(&self, name: &str) -> Option<Json> {
        parameter(&self.json, name).map(Json::Number)
    }
}

impl PartialEq for LegacyId {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// A2A peers write 300 as `300.0`.
fn parameter(id: &Json, name: &str) -> Option<Number> {
    let Json::Number(number) = id.get(name)? else {
        return None;
    };
    if let Some(whole) = number.to_i64() {
        return Some(whole.into());
    }
    let fraction = Some(Number::from(number.to_f64())).filter(Number::is_finite);
    fraction.or_else(|| Some(number.clone()))
}
