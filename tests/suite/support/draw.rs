//! Draws valid payloads from a schema: a guess that follows its structure, then repairs of
//! whatever the oracle objects to.

use adcp::Release;
use fastrand::Rng;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Objection;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use super::schemas::Schema;
use super::{child, oracle, parent, steps};

/// Starts every free text, so that a value in a report is easy to spot.
pub const SECRET: &str = "secret";

/// A member that no schema declares.
pub const UNKNOWN: &str = "un/known~";

const MAX_REPAIRS: usize = 60;

/// One valid payload, unless this seed's guess could not be repaired.
pub fn draw(release: Release, path: &str, rng: &mut Rng) -> Option<Value> {
    let richness = [0.1, 0.35, 0.7][rng.usize(..3)];
    draw_with(release, path, richness, &[], rng)
}

/// As [`draw`], for a small payload that is likely to have a value at `pointer`, in which `*` is any
/// item or map key.
pub fn draw_towards(release: Release, path: &str, pointer: &str, rng: &mut Rng) -> Option<Value> {
    draw_with(release, path, 0.0, &steps(pointer), rng)
}

fn draw_with(
    release: Release,
    path: &str,
    richness: f64,
    goal: &[String],
    rng: &mut Rng,
) -> Option<Value> {
    let (root, validator) = (
        Schema::load(release, path).resolved(),
        oracle::validator(release, path),
    );
    let mut drawer = Drawer {
        release,
        rng,
        goal: Some(goal).filter(|_| richness == 0.0),
    };
    let mut payload = drawer.value(vec![root], richness);
    drawer.goal = None;
    for _ in 0..MAX_REPAIRS {
        let Err(error) = validator
            .validate(&payload)
            .map_err(ValidationError::to_owned)
        else {
            return payload.is_object().then_some(payload);
        };
        drawer.repair(root, &mut payload, &error);
    }
    None
}

struct Drawer<'a> {
    release: Release,
    rng: &'a mut Rng,
    /// While on the way to a place that is wanted, the steps that are left.
    goal: Option<&'a [String]>,
}

/// Whether some form of the schema has a place at the end of the steps.
fn leads_to(schema: Schema, steps: &[String]) -> bool {
    let Some((step, rest)) = steps.split_first() else {
        return schema.json != &Value::Bool(false);
    };
    let entries = ["/items", "/additionalProperties"].map(|keyword| schema.at(keyword));
    let entries = (entries
        .into_iter()
        .flatten()
        .filter(|it| it.json.is_object()))
    .chain(schema.each("patternProperties").into_iter().map(|it| it.1));
    let forms = ["allOf", "oneOf", "anyOf"].map(|keyword| schema.each(keyword));
    (entries.chain(schema.at(&child("/properties", step)))).any(|it| leads_to(it, rest))
        || forms.concat().into_iter().any(|it| leads_to(it.1, steps))
}

impl Drawer<'_> {
    /// A member or an item. `step` is its key, or `*`.
    fn child(&mut self, step: &str, schemas: Vec<Schema>, richness: f64) -> Value {
        let goal = self.goal;
        self.goal = goal.filter(|_| self.wants(step)).map(|goal| &goal[1..]);
        let value = self.value(schemas, richness * 0.8);
        self.goal = goal;
        value
    }

    fn wants(&self, step: &str) -> bool {
        let next = self.goal.and_then(<[_]>::first);
        next.is_some_and(|next| next == step || step == "*")
    }

    fn value(&mut self, schemas: Vec<Schema>, richness: f64) -> Value {
        let richness = match self.goal {
            Some([]) => self.rng.f64() * 0.6,
            // Some members beside the wanted one bring conditions into play.
            Some([_]) => self.rng.f64() * 0.2,
            _ => richness,
        };
        let schemas = self.with_one_arm_each(schemas);
        let find = |keyword: &str| {
            schemas
                .iter()
                .rev()
                .find_map(|schema| schema.json.get(keyword))
        };
        if let Some(constant) = find("const") {
            return constant.clone();
        }
        if let Some(Value::Array(values)) = find("enum") {
            return self.rng.choice(values).cloned().unwrap_or_default();
        }
        let number = |keyword: &str| find(keyword).and_then(Value::as_f64);
        let count = |keyword: &str| number(keyword).unwrap_or(0.0) as usize;
        let kind = match find("type") {
            Some(Value::Array(kinds)) => self.rng.choice(kinds).and_then(Value::as_str),
            Some(kind) => kind.as_str(),
            None if find("items").is_some() => Some("array"),
            None => find("properties").or(find("required")).map(|_| "object"),
        };
        match kind.unwrap_or("string") {
            "object" => self.object(&schemas, count("minProperties"), richness),
            "array" => {
                let items: Vec<_> = schemas
                    .iter()
                    .filter_map(|schema| schema.at("/items"))
                    .collect();
                let length = count("minItems")
                    .max(self.rng.usize(..3))
                    .max(usize::from(self.wants("*")))
                    .min(number("maxItems").unwrap_or(99.0) as usize);
                (0..length)
                    .map(|_| self.child("*", items.clone(), richness))
                    .collect()
            }
            kind @ ("integer" | "number") => {
                let low = number("minimum")
                    .or(number("exclusiveMinimum"))
                    .unwrap_or(0.0);
                let high = number("maximum")
                    .or(number("exclusiveMaximum"))
                    .unwrap_or(low + 1000.0);
                let drawn = low + (high - low) * self.rng.f64();
                if kind == "integer" {
                    json!(drawn.ceil() as i64)
                } else {
                    json!(drawn)
                }
            }
            "boolean" => self.rng.bool().into(),
            "null" => Value::Null,
            _ => self
                .text(
                    find("format"),
                    find("pattern").and_then(Value::as_str),
                    count("minLength"),
                )
                .into(),
        }
    }

    fn with_one_arm_each(&mut self, mut schemas: Vec<Schema>) -> Vec<Schema> {
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            schemas.extend(schema.each("allOf").into_iter().map(|(_, part)| part));
            for union in ["oneOf", "anyOf"] {
                let mut arms = schema.each(union);
                let leads = |arm: &(_, Schema)| self.goal.is_some_and(|it| leads_to(arm.1, it));
                if arms.iter().any(leads) {
                    arms.retain(leads);
                }
                schemas.extend(self.rng.choice(arms).map(|arm| arm.1));
            }
            next += 1;
        }
        schemas
    }

    fn object(&mut self, schemas: &[Schema], minimum: usize, richness: f64) -> Value {
        let mut object = Map::new();
        let required: Vec<_> = schemas
            .iter()
            .filter_map(|schema| schema.json["required"].as_array())
            .flatten()
            .collect();
        for (name, _) in schemas.iter().flat_map(|schema| schema.each("properties")) {
            let is_wanted = required.iter().any(|known| *known == name)
                || self.rng.f64() < richness
                || object.len() < minimum
                || self.wants(name);
            if is_wanted && !object.contains_key(name) {
                let declarations = schemas
                    .iter()
                    .filter_map(|schema| schema.at(&child("/properties", name)));
                // A message that names another release is refused before it is looked at.
                let value = match name {
                    "adcp_version" => self.release.name().into(),
                    "adcp_major_version" => self.release.major().into(),
                    _ => self.child(name, declarations.collect(), richness),
                };
                object.insert(name.to_owned(), value);
            }
        }
        for schema in schemas {
            for (pattern, entry) in schema.each("patternProperties") {
                object.insert(
                    self.text(None, Some(pattern), 1),
                    self.child("*", vec![entry], richness),
                );
            }
            if let Some(entry) = schema
                .at("/additionalProperties")
                .filter(|entry| entry.json.is_object())
            {
                let key = schema
                    .at("/propertyNames")
                    .map(|names| self.value(vec![names], 0.0));
                let key = key
                    .as_ref()
                    .and_then(Value::as_str)
                    .unwrap_or("entry")
                    .replace(SECRET, "key");
                object
                    .entry(key)
                    .or_insert_with(|| self.child("*", vec![entry], richness));
            }
        }
        if self.rng.f64() < 0.05 {
            object.insert(UNKNOWN.to_owned(), json!([{"status": null}, SECRET, 0.5]));
        }
        object.into()
    }

    fn text(&mut self, format: Option<&Value>, pattern: Option<&str>, minimum: usize) -> String {
        let word = format!("{SECRET}{}", self.rng.u16(..));
        match (format.and_then(Value::as_str), pattern) {
            (Some("date"), _) => format!("2027-03-{}", self.rng.u8(10..29)),
            (Some("date-time"), _) => format!("2027-03-{}T09:30:00Z", self.rng.u8(10..29)),
            (Some("email"), _) => format!("{word}@mail.test"),
            (Some("hostname"), _) => format!("{word}.test"),
            (Some("uri" | "uri-template"), _) => format!("https://{word}.test/a"),
            (_, Some(pattern)) => match regex_syntax::parse(pattern) {
                Ok(hir) => format!("{:x<minimum$}", self.matching(&hir)),
                // The patterns with lookahead are for durations and for URLs.
                Err(_) if pattern.starts_with("^P") => "P1D".to_owned(),
                Err(_) => format!("https://{word}.test/"),
            },
            _ => format!("{word:x<minimum$}"),
        }
    }

    fn matching(&mut self, hir: &Hir) -> String {
        match hir.kind() {
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                let printable = ('!'..='~').filter(|c| {
                    class
                        .iter()
                        .any(|range| (range.start()..=range.end()).contains(c))
                });
                self.rng
                    .choice(printable.collect::<Vec<_>>())
                    .into_iter()
                    .collect()
            }
            HirKind::Repetition(repeat) => {
                let count = self
                    .rng
                    .u32(repeat.min..=repeat.max.unwrap_or(u32::MAX).min(repeat.min + 3));
                (0..count).map(|_| self.matching(&repeat.sub)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part)).collect(),
            HirKind::Alternation(choices) => {
                let choice = &choices[self.rng.usize(..choices.len())];
                self.matching(choice)
            }
            _ => String::new(),
        }
    }

    fn repair(&mut self, root: Schema, payload: &mut Value, error: &ValidationError) {
        let pointer = error.instance_path().as_str();
        match error.kind() {
            Objection::AnyOf { context } | Objection::OneOfNotValid { context }
                if self.rng.f64() < 0.9 =>
            {
                let closest = context
                    .iter()
                    .min_by_key(|errors| errors.len() * 4 + self.rng.usize(..4));
                self.repair(root, payload, &closest.unwrap()[0]);
            }
            Objection::Required { property } => {
                let name = property.as_str().unwrap();
                payload.pointer_mut(pointer).unwrap()[name] =
                    self.redraw(root, &child(pointer, name));
            }
            Objection::Constant { expected_value } => {
                *payload.pointer_mut(pointer).unwrap() = (**expected_value).clone()
            }
            Objection::Enum { options } => {
                *payload.pointer_mut(pointer).unwrap() = self
                    .rng
                    .choice(options.as_array().unwrap())
                    .unwrap()
                    .clone();
            }
            Objection::AdditionalProperties { unexpected } => {
                remove(payload, &child(pointer, &unexpected[0]))
            }
            Objection::Not { schema }
                if let Some(member) = self.mentioned_member(schema, error.instance()) =>
            {
                remove(payload, &child(pointer, &member));
            }
            _ if !pointer.is_empty() && self.rng.bool() => remove(payload, pointer),
            _ => *payload.pointer_mut(pointer).unwrap() = self.redraw(root, pointer),
        }
    }

    fn mentioned_member(&mut self, schema: &Value, object: &Value) -> Option<String> {
        let text = schema.to_string();
        let mentioned = object
            .as_object()?
            .keys()
            .filter(|key| text.contains(&format!("\"{key}\"")));
        self.rng.choice(mentioned.cloned().collect::<Vec<_>>())
    }

    /// A small value for a place, from one of the ways to reach it.
    fn redraw(&mut self, root: Schema, pointer: &str) -> Value {
        let mut schemas = vec![root];
        for step in steps(pointer) {
            let keywords = [child("/properties", &step), "/items".to_owned()];
            let holders = self.with_one_arm_each(schemas);
            schemas = holders
                .iter()
                .flat_map(|holder| keywords.iter().filter_map(|keyword| holder.at(keyword)))
                .collect();
        }
        self.value(schemas, 0.1)
    }
}

pub fn remove(payload: &mut Value, pointer: &str) {
    let step = steps(pointer).pop().unwrap();
    match payload.pointer_mut(parent(pointer)).unwrap() {
        Value::Array(items) => drop(items.remove(step.parse().unwrap())),
        object => drop(object.as_object_mut().unwrap().remove(&step)),
    }
}

pub fn remove_everywhere(payload: &mut Value, member: &str) {
    match payload {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|it| remove_everywhere(it, member)),
        Value::Object(members) => {
            members.remove(member);
            members
                .values_mut()
                .for_each(|it| remove_everywhere(it, member));
        }
        _ => {}
    }
}
