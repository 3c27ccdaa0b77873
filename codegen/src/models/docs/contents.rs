//! What a value holds and what limits it, in words.

use super::Facts;
use super::markdown::{code, literal, sentence, series};
use crate::graph::{Bound, Format, Graph, Limit, Schema, SchemaId, Types};
use crate::models::model::{Field, Kind, Presence, Ty};
use crate::shape::Alternative;

/// More values or arms than this are counted, not named.
const MAX_NAMED: usize = 5;

impl Facts<'_> {
    pub(super) fn content(&self, field: &Field) -> String {
        let content = match field.ty {
            Ty::Json => {
                let types = field.schemas.iter().map(|id| self.graph.types(&[*id]));
                json_types(match field.presence {
                    Presence::Conditional => types.fold(Types::NONE, Types::or),
                    _ => types.fold(Types::ANY, Types::and),
                })
            }
            _ => self.phrase(&field.ty),
        };
        match field.presence {
            Presence::Required => format!("Required: {content}."),
            _ => format!("Optional: {content}."),
        }
    }

    fn phrase(&self, ty: &Ty) -> String {
        match ty {
            Ty::Json => json_types(Types::ANY),
            Ty::Bool => json_types(Types::BOOLEAN),
            Ty::Integer => json_types(Types::INTEGER),
            Ty::Number => json_types(Types::NUMBER),
            Ty::Text => json_types(Types::STRING),
            Ty::List(item) => format!("a list, each item {}", self.phrase(item)),
            Ty::Map(value) => format!("a map, each value {}", self.phrase(value)),
            Ty::Nullable(value) => format!("null, or {}", self.phrase(value)),
            Ty::Named(index) => match &self.types[*index].kind {
                Kind::Alias(ty) => self.phrase(ty),
                Kind::Listed(texts) => one_of(texts.iter(), "value"),
                Kind::Union(arms) => one_of(arms.iter().map(|arm| &arm.label), "form"),
                Kind::Struct(structure) => {
                    let fields = structure.fields.iter();
                    let required = fields.filter(|field| field.presence == Presence::Required);
                    match series(required.map(|field| code(&field.key)), "and") {
                        required if required.is_empty() => json_types(Types::OBJECT),
                        required => format!("an object with {required}"),
                    }
                }
            },
        }
    }
}

fn one_of<'a>(names: impl ExactSizeIterator<Item = &'a String>, noun: &str) -> String {
    match names.len() {
        count if count > MAX_NAMED => format!("one of {count} {noun}s"),
        _ => format!("the {noun} {}", series(names.map(|name| code(name)), "or")),
    }
}

pub(super) fn json_types(types: Types) -> String {
    const WORDS: [(Types, &str); 7] = [
        (Types::OBJECT, "an object"),
        (Types::ARRAY, "a list"),
        (Types::STRING, "text"),
        (Types::NUMBER, "a number"),
        (Types::INTEGER, "a whole number"),
        (Types::BOOLEAN, "true or false"),
        (Types::NULL, "null"),
    ];
    let (mut left, mut words) = (types, Vec::new());
    for (named, word) in WORDS {
        if left.and(named) == named {
            words.push(word.to_owned());
            left = left.without(named);
        }
    }
    match types {
        Types::ANY => "any JSON value".to_owned(),
        Types::NONE => "nothing that is valid".to_owned(),
        _ => series(words, "or"),
    }
}

/// Sentences on the bounds and format of a value and of its items, and on its default.
pub(super) fn constraints(graph: &Graph, schemas: &[SchemaId]) -> Vec<String> {
    let all = Alternative::non_null(graph, schemas);
    let items: Vec<_> = all.firm().filter_map(|schema| schema.items).collect();
    let own = phrases(&all);
    let of_items = phrases(&Alternative::non_null(graph, &items));

    let mut facts = Vec::new();
    facts.extend((!own.is_empty()).then(|| sentence(&own.join(", "))));
    facts.extend((!of_items.is_empty()).then(|| format!("Each item: {}.", of_items.join(", "))));
    if let Some([only]) = graph.values(schemas).as_deref() {
        facts.push(format!("Only {} is valid.", literal(only)));
    }
    let default = all.firm().find_map(|schema| schema.default.as_ref());
    facts.extend(default.map(|default| format!("Defaults to {}.", literal(default))));
    facts
}

fn phrases(all: &Alternative) -> Vec<String> {
    let mut phrases = Vec::new();
    for phrase in all.firm().flat_map(phrases_of_schema) {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases
}

fn phrases_of_schema(schema: &Schema) -> Vec<String> {
    let mut phrases = Vec::from_iter(schema.format.map(|format| format_name(format).to_owned()));
    let (mut limits, mut bounds) = (schema.limits.clone(), schema.bounds.clone());
    limits.sort_by_key(|(_, count)| *count);
    bounds.sort_by_key(|(bound, _)| matches!(bound, Bound::Maximum | Bound::ExclusiveMaximum));
    phrases.extend(limits.into_iter().map(|(limit, count)| {
        let (side, unit) = match limit {
            Limit::MinLength => ("least", "character"),
            Limit::MaxLength => ("most", "character"),
            Limit::MinItems => ("least", "item"),
            Limit::MaxItems => ("most", "item"),
            Limit::MinProperties => ("least", "member"),
            Limit::MaxProperties => ("most", "member"),
        };
        format!(
            "at {side} {count} {unit}{}",
            if count == 1 { "" } else { "s" }
        )
    }));
    phrases.extend(bounds.iter().map(|(bound, number)| match bound {
        Bound::Minimum => format!("at least {number}"),
        Bound::Maximum => format!("at most {number}"),
        Bound::ExclusiveMinimum => format!("above {number}"),
        Bound::ExclusiveMaximum => format!("below {number}"),
    }));
    let step = schema.multiple_of.iter();
    phrases.extend(step.map(|step| format!("a multiple of {step}")));
    let pattern = schema.pattern.iter();
    phrases.extend(pattern.map(|pattern| format!("matches {}", code(pattern))));
    phrases.extend(schema.unique_items.then(|| "no item twice".to_owned()));
    phrases
}

fn format_name(format: Format) -> &'static str {
    match format {
        Format::Date => "a date, as `YYYY-MM-DD`",
        Format::DateTime => "an RFC 3339 timestamp",
        Format::Email => "an email address",
        Format::Hostname => "a host name",
        Format::Uri => "a URI",
        Format::UriTemplate => "a URI template",
    }
}
