//! Doc comments, from facts alone.

use heck::ToKebabCase;
use serde_json::Value;

use super::model::{Decl, Field, Kind, Origin, Presence};
use crate::graph::{Graph, Release, SchemaId};
use crate::shape::Alternative;

/// A release's types, with those of the releases before it.
pub(super) struct Facts<'a> {
    pub graph: &'a Graph,
    pub release: &'a Release,
    /// Oldest first, and each the minor just before the next.
    pub earlier: &'a [(&'a Release, Vec<Decl>)],
}

impl Facts<'_> {
    pub fn of_type(&self, decl: &Decl) -> Vec<String> {
        let schema = &self.graph[decl.schema];
        let (file, pointer) = schema.pointer.split_once('#').unwrap_or_default();
        let place = if pointer.is_empty() {
            code(file)
        } else {
            format!("{} in {}", code(pointer), code(file))
        };
        let mut lines = vec![match &decl.origin {
            Origin::Message(_) => format!("A tool's message, as {place} describes it."),
            _ => format!("The schema {place}."),
        }];
        let mut facts = Vec::new();
        if let Kind::Struct(structure) = &decl.kind {
            facts.extend(
                structure
                    .constants
                    .iter()
                    .map(|(key, value)| format!("Its {} is always {}.", code(key), literal(value))),
            );
        }
        facts.extend(self.added_in(|release, _| Some(release.documents.contains_key(file))));
        facts.extend(schema.is_deprecated.then(|| "**Deprecated.**".to_owned()));
        if !facts.is_empty() {
            lines.extend([String::new(), facts.join(" ")]);
        }
        let path = percent_encoding::utf8_percent_encode(file, URL_PATH);
        lines.extend([
            String::new(),
            format!(
                "<https://adcontextprotocol.org/schemas/{}/{path}>",
                self.release.version
            ),
        ]);
        lines
    }

    pub fn of_field(&self, decl: &Decl, field: &Field) -> Vec<String> {
        let mut facts = vec![format!("{} on the wire.", code(&field.key))];
        if field.presence == Presence::Conditional {
            facts.push("It applies only under a condition.".to_owned());
        } else {
            facts.extend(self.constraints(&field.schemas));
        }
        facts.extend(self.added_in(|_, decls| {
            match &decls.iter().find(|older| older.name == decl.name)?.kind {
                Kind::Struct(older) => Some(
                    older.fields.iter().any(|known| known.key == field.key)
                        || older.constants.iter().any(|(key, _)| *key == field.key),
                ),
                _ => None,
            }
        }));
        facts.extend(
            field
                .schemas
                .iter()
                .any(|id| self.graph[*id].is_deprecated)
                .then(|| "**Deprecated.**".to_owned()),
        );
        vec![facts.join(" ")]
    }

    pub fn of_text(&self, decl: &Decl, text: &str) -> Vec<String> {
        let added = self.added_in(|_, decls| {
            match &decls.iter().find(|older| older.name == decl.name)?.kind {
                Kind::Listed(older) => Some(older.iter().any(|known| known == text)),
                _ => None,
            }
        });
        vec![
            [format!("{}.", literal(&text.into()))]
                .into_iter()
                .chain(added)
                .collect::<Vec<_>>()
                .join(" "),
        ]
    }

    fn constraints(&self, schemas: &[SchemaId]) -> Vec<String> {
        let all = Alternative::non_null(self.graph, schemas);
        let mut facts = Vec::new();
        for (keyword, argument) in all.firm().flat_map(|schema| schema.constraints()) {
            let fact = match &*keyword {
                "format" => format!("Format {}.", code(&argument.to_kebab_case())),
                "pattern" => format!("Matches {}.", code(&argument)),
                "uniqueItems" => "No item repeats.".to_owned(),
                _ => format!("`{keyword}` {argument}."),
            };
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
        if let Some([only]) = self.graph.values(schemas).as_deref() {
            facts.push(format!("Only {} is valid.", literal(only)));
        }
        facts
    }

    /// The release after the last one that lacks something. `has` may not know, and then nor do we.
    fn added_in(&self, has: impl Fn(&Release, &[Decl]) -> Option<bool>) -> Option<String> {
        let mut first = self.release;
        for (release, decls) in self.earlier.iter().rev() {
            if !has(release, decls)? {
                return Some(format!("Added in {}.", first.version.release()));
            }
            first = release;
        }
        None
    }
}

const URL_PATH: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');

/// A code span that no text can break out of.
pub(super) fn code(text: &str) -> String {
    let escape = |character: char| match character {
        ' '..='~' if character != '`' => character.to_string(),
        _ => character.escape_unicode().to_string(),
    };
    format!(
        "`{}`",
        if text.is_empty() {
            "\"\"".to_owned()
        } else {
            text.chars().map(escape).collect()
        }
    )
}

fn literal(value: &Value) -> String {
    code(&value.to_string())
}
