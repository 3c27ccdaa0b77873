//! The draft-07 keywords. Each is an assertion that we keep, an annotation, or refused by name.

use serde_json::{Map, Number, Value};

use super::load::{Loader, Location};
use super::{Bound, Condition, Format, Limit, Schema, SchemaId, Types, Union};
use crate::base::{Result, segment};

/// Keywords that assert nothing. Those that hold prose are gone before loading.
const ANNOTATIONS: [&str; 9] = [
    "$schema",
    "contentEncoding",
    "contentMediaType",
    "default",
    "deprecated",
    "discriminator",
    "mappings",
    "readOnly",
    "writeOnly",
];

/// Formats that draft-07 defines and the runtime cannot check.
const UNSUPPORTED_FORMATS: [&str; 11] = [
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri-reference",
];

impl<'a> Loader<'a> {
    pub(super) fn keywords(&mut self, json: &'a Value, at: &Location) -> Result<Schema> {
        let mut schema = Schema::default();
        match json {
            Value::Bool(true) => {}
            Value::Bool(false) => schema.types = Types::NONE,
            Value::Object(keywords) => {
                for (keyword, value) in keywords {
                    let here = at.join(&segment(keyword), "");
                    if !self.applicator(&mut schema, keyword, value, &here)? {
                        assertion(&mut schema, keyword, value, at)
                            .map_err(|cause| self.error(&here.pointer, cause))?;
                    }
                }
                schema.condition = self.condition(keywords, at)?;
            }
            _ => return Err(self.error(&at.pointer, "a schema must be an object or a boolean")),
        }
        Ok(schema)
    }

    /// Loads a keyword that holds subschemas, and says whether `keyword` is one.
    fn applicator(
        &mut self,
        schema: &mut Schema,
        keyword: &str,
        value: &'a Value,
        at: &Location,
    ) -> Result<bool> {
        match keyword {
            "allOf" => schema.all_of = self.list(value, at)?,
            "anyOf" | "oneOf" => {
                schema.unions.push(Union {
                    is_exclusive: keyword == "oneOf",
                    overlaps_by_mistake: false,
                    arms: self.list(value, at)?,
                });
            }
            "items" if value.is_array() => {
                return Err(self.error(
                    &at.pointer,
                    "the keyword `items` is not supported in its list form",
                ));
            }
            "items" => schema.items = Some(self.schema(value, at.join("", "/*"))?),
            "additionalProperties" => {
                schema.additional_properties = Some(self.schema(value, at.join("", "/*"))?)
            }
            "contains" => schema.contains = Some(self.schema(value, at.join("", "/contains"))?),
            "propertyNames" => {
                schema.property_names = Some(self.schema(value, at.join("", "/propertyNames"))?)
            }
            "not" => schema.not = Some(self.schema(value, at.join("", "/not"))?),
            "properties" => {
                for (name, json) in self.object(value, at)? {
                    let id = self.schema(json, at.join(&segment(name), &segment(name)))?;
                    schema.properties.insert(name.clone(), id);
                }
            }
            "patternProperties" => {
                for (pattern, json) in self.object(value, at)? {
                    check_pattern(pattern).map_err(|cause| self.error(&at.pointer, cause))?;
                    let id = self.schema(json, at.join(&segment(pattern), "/*"))?;
                    schema.pattern_properties.push((pattern.clone(), id));
                }
            }
            "dependencies" => {
                for (name, json) in self.object(value, at)? {
                    let id = self.dependency(json, at.join(&segment(name), ""))?;
                    schema.dependencies.push((name.clone(), id));
                }
            }
            "definitions" | "$defs" => {
                for (name, json) in self.object(value, at)? {
                    self.schema(
                        json,
                        at.join(&segment(name), &format!("/{keyword}{}", segment(name))),
                    )?;
                }
            }
            "$ref" | "if" | "then" | "else" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn condition(
        &mut self,
        keywords: &'a Map<String, Value>,
        at: &Location,
    ) -> Result<Option<Condition>> {
        let mut load = |keyword: &str, address: &str| {
            let json = keywords.get(keyword);
            json.map(|json| self.schema(json, at.join(&segment(keyword), address)))
                .transpose()
        };
        let (test, then, otherwise) = (load("if", "/if")?, load("then", "")?, load("else", "")?);
        Ok(test.map(|test| Condition {
            test,
            then,
            otherwise,
        }))
    }

    /// A list of names means the schema that requires them.
    fn dependency(&mut self, json: &'a Value, at: Location) -> Result<SchemaId> {
        if !json.is_array() {
            return self.schema(json, at);
        }
        let required = names(json).map_err(|cause| self.error(&at.pointer, cause))?;
        Ok(self.push(
            Schema {
                address: at.address.as_str().into(),
                required,
                ..Schema::default()
            },
            &at,
        ))
    }

    fn list(&mut self, value: &'a Value, at: &Location) -> Result<Vec<SchemaId>> {
        let schemas = value.as_array().filter(|schemas| !schemas.is_empty());
        let schemas =
            schemas.ok_or_else(|| self.error(&at.pointer, "expected a list of schemas"))?;
        let indexed = schemas.iter().enumerate();
        indexed
            .map(|(index, json)| self.schema(json, at.join(&format!("/{index}"), "")))
            .collect()
    }

    fn object(&self, value: &'a Value, at: &Location) -> Result<&'a Map<String, Value>> {
        value
            .as_object()
            .ok_or_else(|| self.error(&at.pointer, "expected an object"))
    }
}

fn assertion(
    schema: &mut Schema,
    keyword: &str,
    value: &Value,
    at: &Location,
) -> Result<(), String> {
    let text = || value.as_str().ok_or("expected a string");
    let number = || value.as_number().cloned().ok_or("expected a number");
    match keyword {
        "type" => schema.types = types(value)?,
        "const" => restrict(schema, std::slice::from_ref(value)),
        "enum" => restrict(schema, value.as_array().ok_or("expected a list")?),
        "required" => schema.required = names(value)?,
        "uniqueItems" => schema.unique_items = value.as_bool().ok_or("expected a boolean")?,
        "format" => schema.format = format(text()?)?,
        "pattern" => {
            check_pattern(text()?)?;
            schema.pattern = Some(text()?.to_owned());
        }
        "minimum" => schema.bounds.push((Bound::Minimum, number()?)),
        "maximum" => schema.bounds.push((Bound::Maximum, number()?)),
        "exclusiveMinimum" => schema.bounds.push((Bound::ExclusiveMinimum, number()?)),
        "exclusiveMaximum" => schema.bounds.push((Bound::ExclusiveMaximum, number()?)),
        "multipleOf" => schema.multiple_of = Some(divisor(number()?)?),
        "minLength" => schema.limits.push((Limit::MinLength, count(value)?)),
        "maxLength" => schema.limits.push((Limit::MaxLength, count(value)?)),
        "minItems" => schema.limits.push((Limit::MinItems, count(value)?)),
        "maxItems" => schema.limits.push((Limit::MaxItems, count(value)?)),
        "minProperties" => schema.limits.push((Limit::MinProperties, count(value)?)),
        "maxProperties" => schema.limits.push((Limit::MaxProperties, count(value)?)),
        "$id" if at.pointer.ends_with('#') => {}
        "$id" => return Err("the keyword `$id` is not supported below the root of a file".into()),
        _ if keyword.starts_with("x-") || ANNOTATIONS.contains(&keyword) => {}
        _ => return Err(format!("the keyword `{keyword}` is not supported")),
    }
    Ok(())
}

fn restrict(schema: &mut Schema, values: &[Value]) {
    match &mut schema.values {
        Some(allowed) => allowed.retain(|value| values.contains(value)),
        None => schema.values = Some(values.to_vec()),
    }
}

fn types(value: &Value) -> Result<Types, String> {
    let names = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    names.iter().try_fold(Types::NONE, |found, name| {
        let named = Types::NAMED.iter().find(|(known, _)| name == known);
        named
            .map(|(_, types)| found.or(*types))
            .ok_or_else(|| format!("{name} is not a JSON type"))
    })
}

/// A format that draft-07 does not define, such as `uuid`, asserts nothing.
fn format(name: &str) -> Result<Option<Format>, String> {
    Ok(Some(match name {
        "date" => Format::Date,
        "date-time" => Format::DateTime,
        "email" => Format::Email,
        "hostname" => Format::Hostname,
        "uri" => Format::Uri,
        "uri-template" => Format::UriTemplate,
        _ if UNSUPPORTED_FORMATS.contains(&name) => {
            return Err(format!(
                "the keyword `format` is not supported with `{name}`"
            ));
        }
        _ => return Ok(None),
    }))
}

fn check_pattern(pattern: &str) -> Result<(), String> {
    let compiled = crate::base::pattern::compile(pattern);
    compiled
        .map(drop)
        .map_err(|error| format!("`{pattern}` is not an ECMA-262 pattern: {error}"))
}

fn names(value: &Value) -> Result<Vec<String>, String> {
    let names = value.as_array().and_then(|items| {
        items
            .iter()
            .map(|item| item.as_str().map(String::from))
            .collect()
    });
    names.ok_or_else(|| "expected a list of names".into())
}

/// No message is long enough for a count to reach the point where this saturates.
fn count(value: &Value) -> Result<u32, String> {
    let count = value
        .as_f64()
        .filter(|count| *count >= 0.0 && count.fract() == 0.0);
    count
        .map(|count| count as u32)
        .ok_or_else(|| "expected a count".into())
}

fn divisor(number: Number) -> Result<Number, String> {
    let is_positive = number.as_f64().is_some_and(|divisor| divisor > 0.0);
    is_positive
        .then_some(number)
        .ok_or_else(|| "expected a number above zero".into())
}
