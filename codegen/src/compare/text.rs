//! Spells a schema on one line, the same whatever the order of its keywords, arms and values.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use serde_json::Value;

use super::Comparer;
use crate::base::digest;
use crate::changes::kebab_case;
use crate::graph::{Condition, Schema, SchemaId, Types, Union};

pub(super) type Cache<T> = RefCell<HashMap<SchemaId, Rc<T>>>;

/// How a `$ref` is spelt.
#[derive(Clone, Copy)]
pub(super) enum References {
    /// By address. What it refers to is compared on its own.
    Named,
    /// With a digest of all that it reaches: under `not` or `if`, even a wider type is a change.
    Pinned,
    /// By address everywhere, for a text that goes into such a digest.
    Bare,
}

impl References {
    pub fn negated(self) -> Self {
        match self {
            Self::Named | Self::Pinned => Self::Pinned,
            Self::Bare => Self::Bare,
        }
    }
}

impl Comparer<'_, '_> {
    pub(super) fn text(&self, id: SchemaId) -> Rc<str> {
        cached(&self.texts, id, || self.spell(id, References::Named).into())
    }

    pub(super) fn spell(&self, id: SchemaId, references: References) -> String {
        let schema = &self.matcher.graph[id];
        if schema.types == Types::NONE {
            return "false".to_owned();
        }
        if let Some(target) = self.outline.referent(id) {
            let mut text = format!("<{}", self.outline.address(target));
            if let Some(arms) = self.outline.enclosing_arms(target) {
                text += &format!(" in {arms}");
            }
            if let References::Pinned = references {
                text += &format!(" {}", self.deep_digest(target));
            }
            return text + ">";
        }
        let spell = |id: &SchemaId| self.spell(*id, references);
        let mut parts = assertions(schema);
        for (name, id) in &schema.properties {
            parts.push(format!(".{}: {}", word(name), spell(id)));
        }
        for (pattern, id) in &schema.pattern_properties {
            parts.push(format!(
                "patternProperties {}: {}",
                word(pattern),
                spell(id)
            ));
        }
        let open = |id: &SchemaId| !self.matcher.graph[*id].is_always();
        let subschemas = [
            (
                "additionalProperties",
                schema.additional_properties.filter(open),
            ),
            ("propertyNames", schema.property_names),
            ("items", schema.items),
            ("contains", schema.contains),
        ];
        for (keyword, id) in subschemas {
            parts.extend(id.map(|id| format!("{keyword} {}", spell(&id))));
        }
        for (name, id) in &schema.dependencies {
            parts.push(format!("dependencies {}: {}", word(name), spell(id)));
        }
        if !schema.all_of.is_empty() {
            parts.push(format!("allOf [{}]", list(schema.all_of.iter().map(spell))));
        }
        let unions = schema.unions.iter();
        parts.extend(unions.map(|union| self.spell_union(union, references)));
        let not = schema.not.map(|id| self.spell(id, references.negated()));
        parts.extend(not.map(|not| format!("not {not}")));
        let condition = schema.condition;
        parts.extend(condition.map(|condition| self.spell_condition(condition, references)));
        format!("{{{}}}", parts.join(", "))
    }

    pub(super) fn spell_union(&self, union: &Union, references: References) -> String {
        // A `oneOf` that repeats an arm refuses it, so equal arms are not merged.
        let mut arms: Vec<_> = union
            .arms
            .iter()
            .map(|arm| self.spell(*arm, references))
            .collect();
        arms.sort();
        format!("{} [{}]", keyword(union), arms.join(", "))
    }

    pub(super) fn spell_condition(&self, condition: Condition, references: References) -> String {
        let mut text = format!("if {}", self.spell(condition.test, references.negated()));
        for (keyword, branch) in [("then", condition.then), ("else", condition.otherwise)] {
            text.extend(branch.map(|id| format!(" {keyword} {}", self.spell(id, references))));
        }
        text
    }

    /// It digests a set of flat texts, so that recursion and much-shared types cost nothing extra.
    fn deep_digest(&self, root: SchemaId) -> Rc<str> {
        cached(&self.digests, root, || {
            let (mut seen, mut targets) = (BTreeSet::new(), BTreeSet::from([root]));
            let mut pending = vec![root];
            while let Some(id) = pending.pop() {
                if seen.insert(id) {
                    targets.extend(self.outline.referent(id));
                    pending.extend(self.matcher.graph[id].children());
                }
            }
            let texts = targets.into_iter().map(|id| {
                format!(
                    "{} {}",
                    self.outline.address(id),
                    self.spell(id, References::Bare)
                )
            });
            digest(&list(texts)).into()
        })
    }
}

/// The keywords that hold no subschema.
fn assertions(schema: &Schema) -> Vec<String> {
    let mut parts = Vec::new();
    // The type beside a list of values only repeats it.
    let implied = |values: &Vec<Value>| {
        values
            .iter()
            .all(|value| Types::of(value).without(schema.types) == Types::NONE)
    };
    if schema.types != Types::ANY && !schema.values.as_ref().is_some_and(implied) {
        parts.push(schema.types.to_string());
    }
    parts.extend(schema.values.as_deref().map(values));
    if !schema.required.is_empty() {
        let names = schema.required.iter().map(|name| word(name));
        parts.push(format!("required [{}]", list(names)));
    }
    let constraints = schema.constraints().into_iter();
    parts.extend(constraints.map(|(keyword, argument)| constraint(&keyword, &argument)));
    parts
}

pub(super) fn constraint(keyword: &str, argument: &str) -> String {
    match keyword {
        "pattern" => format!("pattern {}", Value::from(argument)),
        "uniqueItems" => keyword.to_owned(),
        "format" => format!("format {}", kebab_case(argument)),
        _ => format!("{keyword} {argument}"),
    }
}

pub(super) fn values(values: &[Value]) -> String {
    format!("enum [{}]", list(values.iter().map(Value::to_string)))
}

pub(super) fn keyword(union: &Union) -> &'static str {
    if union.is_exclusive { "oneOf" } else { "anyOf" }
}

/// A member's name, quoted if it could be taken for anything else.
pub(super) fn word(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if !name.is_empty() && name.bytes().all(is_plain) {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}

pub(super) fn append(detail: &mut String, more: &str) {
    if !detail.is_empty() {
        detail.push(' ');
    }
    detail.push_str(more);
}

/// Sorted, and with no repeats.
pub(super) fn list(texts: impl IntoIterator<Item = String>) -> String {
    let sorted: BTreeSet<_> = texts.into_iter().collect();
    Vec::from_iter(sorted).join(", ")
}

pub(super) fn cached<T: ?Sized>(
    cache: &Cache<T>,
    id: SchemaId,
    make: impl FnOnce() -> Rc<T>,
) -> Rc<T> {
    let known = cache.borrow().get(&id).cloned();
    known.unwrap_or_else(|| {
        let made = make();
        cache.borrow_mut().insert(id, made.clone());
        made
    })
}
