//! Doc comments: our own note on a thing, then what the schemas and the changes files say of it.

mod arms;
#[cfg(feature = "cli")]
mod audit;
mod contents;
mod history;
mod markdown;
mod notes;
#[cfg(all(test, feature = "cli"))]
pub(crate) mod tests;
mod tools;

#[cfg(feature = "cli")]
pub(crate) use self::audit::audit;
pub(super) use self::markdown::code;
use self::markdown::{literal, paragraphs, quoted};
pub(crate) use self::notes::Notes;
use super::model::{Arm, Decl, Field, Kind, Origin, Presence, Ty};
use crate::changes::ChangesFile;
use crate::graph::{Graph, Release, SchemaId};

/// What the docs draw on, beside the schemas.
pub(crate) struct DocSources {
    pub notes: Notes,
    pub changes: Vec<ChangesFile>,
    /// Whether to quote the schemas' own prose.
    pub has_descriptions: bool,
}

/// A release's types, with those of the releases before it.
pub(super) struct Facts<'a> {
    pub graph: &'a Graph,
    pub release: &'a Release,
    /// Oldest first, and each the minor just before the next.
    pub earlier: &'a [(&'a Release, Vec<Decl>)],
    pub types: &'a [Decl],
    pub sources: &'a DocSources,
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
        let (summary, source) = match (&decl.origin, self.note(&[decl.schema])) {
            (Origin::Message(name), _) => (self.of_message(name), Some(place)),
            (_, Some(note)) => (note, Some(place)),
            (_, None) => (format!("The schema {place}."), None),
        };
        let mut facts = Vec::from_iter(source.map(|place| format!("Its schema is {place}.")));
        if let Kind::Struct(structure) = &decl.kind {
            let constants = structure.constants.iter();
            facts
                .extend(constants.map(|(key, value)| {
                    format!("Its {} is always {}.", code(key), literal(value))
                }));
        }
        facts.extend(self.history_of_type(decl));
        let path = percent_encoding::utf8_percent_encode(file, URL_PATH);
        let version = &self.release.version;
        paragraphs([
            summary,
            facts.join(" "),
            self.prose(&[decl.schema], None),
            format!("<https://adcontextprotocol.org/schemas/{version}/{path}>"),
        ])
    }

    /// `name` is the field's, in Rust.
    pub fn of_field(&self, decl: &Decl, field: &Field, name: &str) -> Vec<String> {
        // The signature gives the type, so a note need not be followed by it in words.
        let note = self.note(&field.schemas);
        let mut facts = vec![note.unwrap_or_else(|| self.content(field))];
        if field.presence == Presence::Conditional {
            facts.push("It applies only under a condition.".to_owned());
        } else {
            facts.extend(contents::constraints(self.graph, &field.schemas));
        }
        facts.extend((name != field.key).then(|| format!("{} on the wire.", code(&field.key))));
        facts.extend(self.history_of_field(decl, field));
        paragraphs([facts.join(" "), self.prose(&field.schemas, None)])
    }

    pub fn of_arm(&self, decl: &Decl, arm: &Arm) -> Vec<String> {
        // An inline arm has the address of its union, whose note is about all the arms.
        let file = match arm.ty {
            Ty::Named(index) => Some(self.types[index].schema),
            _ => None,
        };
        let file = file.filter(|id| self.graph[*id].pointer.ends_with('#'));
        let file = file.filter(|id| *id != decl.schema);
        let mut facts = Vec::from_iter(self.note(file.as_slice()));
        facts.extend(arms::selection(self.graph, decl, arm));
        facts.extend(self.history_of_arm(decl, arm));
        paragraphs([facts.join(" "), self.prose(&[arm.schema], None)])
    }

    pub fn of_text(&self, decl: &Decl, text: &str) -> Vec<String> {
        let mut facts = vec![format!("{}.", literal(&text.into()))];
        facts.extend(self.history_of_text(decl, text));
        paragraphs([facts.join(" "), self.prose(&[decl.schema], Some(text))])
    }

    fn note(&self, schemas: &[SchemaId]) -> Option<String> {
        let subject = notes::Subject::of(self.graph, schemas)?;
        self.sources.notes.on(&subject).map(str::to_owned)
    }

    /// The description of the schemas, or of one of their values. It is empty unless asked for.
    fn prose(&self, schemas: &[SchemaId], value: Option<&str>) -> String {
        if !self.sources.has_descriptions {
            return String::new();
        }
        let described = notes::described(self.graph, schemas, value);
        let text = described.and_then(|(_, description)| description.text.as_deref());
        text.filter(|text| !text.is_empty())
            .map(quoted)
            .unwrap_or_default()
    }
}

const URL_PATH: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.');
