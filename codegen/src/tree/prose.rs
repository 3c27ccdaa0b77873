//! Removes what is written for people, and keeps what decides the wire.

use serde_json::Value;

use crate::base::segment;

/// Keywords that hold prose, samples, or glossaries of prose.
const PROSE_KEYWORDS: [&str; 13] = [
    "$comment",
    "description",
    "enumDescriptions",
    "enumMetadata",
    "errorMessage",
    "examples",
    "governance",
    "lastUpdated",
    "last_updated",
    "notes",
    "title",
    "version",
    "vocabulary",
];

/// Members of the manifest and of registry mappings that hold prose.
const PROSE_MEMBERS: [&str; 7] = [
    "$comment",
    "description",
    "note",
    "notes",
    "suggestion",
    "summary",
    "title",
];

/// Strips a schema. It follows the schema's structure, so a property that is itself named
/// `description` stays, and so does a keyword that nobody knows: the loader refuses that by name.
///
/// `found` gets each description on its way out: the pointer to its schema, the enum value if it
/// is about one, and its text.
pub(super) fn strip_schema(
    schema: &mut Value,
    pointer: &mut String,
    found: &mut dyn FnMut(&str, Option<&str>, &str),
) {
    let Value::Object(keywords) = schema else {
        return;
    };
    if let Some(Value::String(text)) = keywords.get("description") {
        found(pointer, None, text);
    }
    if let Some(Value::Object(glossary)) = keywords.get("enumDescriptions") {
        for (value, text) in glossary {
            found(pointer, Some(value), text.as_str().unwrap_or_default());
        }
    }
    keywords.retain(|keyword, value| {
        if keyword.starts_with("x-") {
            is_token(value)
        } else {
            !PROSE_KEYWORDS.contains(&keyword.as_str())
        }
    });
    let length = pointer.len();
    for (keyword, value) in keywords {
        let mut strip = |schema: &mut Value, step: &str| {
            pointer.extend(["/", keyword, step]);
            strip_schema(schema, pointer, found);
            pointer.truncate(length);
        };
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependencies" | "definitions" | "$defs",
                Value::Object(schemas),
            ) => {
                for (name, schema) in schemas {
                    strip(schema, &segment(name));
                }
            }
            ("allOf" | "anyOf" | "oneOf" | "items", Value::Array(schemas)) => {
                for (index, schema) in schemas.iter_mut().enumerate() {
                    strip(schema, &format!("/{index}"));
                }
            }
            (
                "items"
                | "additionalProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                schema,
            ) => strip(schema, ""),
            ("mappings", data) => strip_data(data),
            _ => {}
        }
    }
}

/// Strips a document that is not a schema.
pub(super) fn strip_data(data: &mut Value) {
    match data {
        Value::Object(members) => {
            members.retain(|name, value| {
                !(value.is_string() && PROSE_MEMBERS.contains(&name.as_str()))
            });
            members.values_mut().for_each(strip_data);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_data),
        _ => {}
    }
}

/// Whether an extension's value is a flag, a single word, or a list of those.
fn is_token(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.contains(char::is_whitespace),
        Value::Array(items) => items.iter().all(is_token),
        Value::Object(_) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_and_values_that_look_like_prose_keywords_stay() {
        let mut schema = json!({
            "description": "Gone.",
            "x-note": "Gone too.",
            "x-added-in": "3.2.0",
            "properties": {
                "description": {"type": "string", "description": "Gone."},
                "properties": {"title": "Gone", "const": {"title": "kept"}},
            },
            "oneOf": [{"examples": [1], "required": ["description"]}],
        });
        let mut described = Vec::new();
        strip_schema(&mut schema, &mut String::new(), &mut |pointer, _, _| {
            described.push(pointer.to_owned());
        });
        assert_eq!(described, ["", "/properties/description"]);
        let expected = json!({
            "x-added-in": "3.2.0",
            "properties": {
                "description": {"type": "string"},
                "properties": {"const": {"title": "kept"}},
            },
            "oneOf": [{"required": ["description"]}],
        });
        assert_eq!(schema, expected);
    }
}
