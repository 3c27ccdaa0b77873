//! Gives a stored report the `&'static str` that its fields hold, in bounded memory.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::de::{self, Deserialize, Deserializer};

use super::linked;
use crate::rules::Rule;
use crate::tables::{NO_NAME, Tables};

/// What a report is about, when its stored form does not say.
pub(super) const NO_SUBJECT: &str = "a message";

/// Those of a [`Problem`](crate::Problem).
const KEYWORDS: &str = "additionalProperties const contains enum exclusiveMaximum exclusiveMinimum \
    format maxItems maxLength maxProperties maximum minItems minLength minProperties minimum \
    multipleOf not oneOf pattern propertyNames required type uniqueItems";

const MAX_FOREIGN_TEXTS: usize = 1024;
const MAX_FOREIGN_BYTES: usize = 128;

/// A version, a subject, a rule or a keyword.
pub(super) struct Text(pub &'static str);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let found = known(&text).map_or_else(|| foreign(&text), Ok);
        found.map(Self).map_err(de::Error::custom)
    }
}

/// What this program could have written needs no memory, so no other input can crowd it out.
fn known(text: &str) -> Option<&'static str> {
    let own = (Rule::LABELS.iter().copied()).chain(KEYWORDS.split(' '));
    let in_tables = linked::all().find_map(|set| known_to(set.releases.tables, text));
    in_tables.or_else(|| own.chain(["", NO_SUBJECT]).find(|own| *own == text))
}

fn known_to(tables: &'static Tables, text: &str) -> Option<&'static str> {
    let name = tables.name(text);
    if name != NO_NAME {
        return Some(tables.text(name));
    }
    let releases = tables.releases.iter().map(|release| release.name);
    let meanings = tables.meanings.iter().map(|meaning| meaning.name);
    releases.chain(meanings).find(|known| *known == text)
}

/// A program with other tables wrote this. It is kept until this one ends.
fn foreign(text: &str) -> Result<&'static str, &'static str> {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

    // These fields reach logs unescaped.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"+-./_".contains(&byte);
    if text.len() > MAX_FOREIGN_BYTES || !text.bytes().all(is_plain) {
        return Err("this is not the name of a release, a subject, a rule or a keyword");
    }
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = kept.get(text) {
        return Ok(known);
    }
    if kept.len() == MAX_FOREIGN_TEXTS {
        return Err(
            "stored reports have named too many releases, subjects, rules and keywords that this program lacks",
        );
    }
    let text = &*Box::leak(Box::<str>::from(text));
    kept.insert(text);
    Ok(text)
}
