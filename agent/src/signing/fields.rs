//! Reads the signature's headers, which are RFC 8941 dictionaries.
//!
//! RFC 8941 lets the last of two equal keys win. A proxy might take the first, so they are refused.

use std::collections::HashSet;

use sfv::visitor::{
    BareItemVisitor, DictionaryVisitor, EntryVisitor, InnerListVisitor, ItemVisitor,
    ParameterVisitor,
};
use sfv::{BareItem, BareItemFromInput, ItemSerializer, KeyRef, Parser, Version};

use super::profile::Profile;

/// Far more than a few signatures need. It bounds what a stranger's header can make us build.
const MAX_FIELD_BYTES: usize = 16 << 10;

/// A member of a dictionary.
#[derive(Default)]
pub(super) struct Entry {
    key: String,
    pub is_list: bool,
    pub items: Vec<(BareItem, Parameters)>,
    /// Those of a list as a whole.
    pub parameters: Parameters,
}

#[derive(Default)]
pub(super) struct Parameters(Vec<(String, BareItem)>);

/// The member `key`, if the field is a dictionary with no key twice.
pub(super) fn entry(field: &str, key: &str) -> Option<Entry> {
    let parser = Parser::new(field).with_version(Version::Rfc8941);
    let entries = (field.len() <= MAX_FIELD_BYTES)
        .then(|| parser.parse_dictionary_with_visitor(Entries(Vec::new())))?
        .ok()
        .filter(|entries| are_distinct(entries.iter().map(|entry| entry.key.as_str())))?;
    let entry = entries.into_iter().find(|entry| entry.key == key)?;
    are_distinct(entry.parameters.0.iter().map(|(name, _)| name.as_str())).then_some(entry)
}

/// The bytes of the member `key`, if they are written as the profile allows.
pub(super) fn bytes(profile: Profile, field: &str, key: &str) -> Option<Vec<u8>> {
    let mut members = Vec::new();
    for member in split_list(field) {
        let binary = (member.split_once("=:"))
            .filter(|(name, _)| !name.contains(['=', ';']))
            .and_then(|(name, rest)| Some((name, rest.split_once(':')?)));
        let Some((name, (token, rest))) = binary else {
            members.push(member.to_owned());
            continue;
        };
        if name.trim_start() == key && !profile.reads(token) {
            return None;
        }
        // Structured fields know only plain base64.
        let token = token.replace('-', "+").replace('_', "/");
        members.push(format!("{name}=:{token}:{rest}"));
    }
    let entry = entry(&members.join(","), key).filter(|entry| !entry.is_list)?;
    Some(entry.items.first()?.0.as_byte_sequence()?.to_vec())
}

/// Splits at each comma that is outside quotes.
pub(super) fn split_list(field: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_separator = |character| {
        let was_escaped = std::mem::take(&mut is_escaped);
        match character {
            '\\' => is_escaped = is_quoted && !was_escaped,
            '"' => is_quoted ^= !was_escaped,
            _ => {}
        }
        character == ',' && !is_quoted
    };
    field.split(is_separator).collect()
}

pub(super) fn are_distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> bool {
    let mut seen = HashSet::new();
    names.into_iter().all(|name| seen.insert(name))
}

fn serialize(item: &BareItem) -> String {
    ItemSerializer::new(item).finish()
}

impl Entry {
    /// The list in its canonical form, which is what was signed.
    pub fn serialize(&self) -> String {
        let items = self.items.iter();
        let items = items.map(|(item, parameters)| serialize(item) + &parameters.serialize());
        let items = Vec::from_iter(items).join(" ");
        format!("({items}){}", self.parameters.serialize())
    }
}

impl Parameters {
    pub fn get(&self, name: &str) -> Option<&BareItem> {
        let (_, value) = self.0.iter().find(|(own, _)| own == name)?;
        Some(value)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn serialize(&self) -> String {
        let each = self.0.iter().map(|(name, value)| match value {
            BareItem::Boolean(true) => format!(";{name}"),
            _ => format!(";{name}={}", serialize(value)),
        });
        each.collect()
    }
}

struct Entries(Vec<Entry>);

impl<'de> DictionaryVisitor<'de> for Entries {
    type Out = Vec<Entry>;

    fn entry(&mut self, key: &'de KeyRef) -> impl EntryVisitor<'de> {
        self.0.push_mut(Entry {
            key: key.as_str().to_owned(),
            ..Entry::default()
        })
    }

    fn finish(self) -> Vec<Entry> {
        self.0
    }
}

impl<'de> EntryVisitor<'de> for &mut Entry {
    fn item(self) -> impl ItemVisitor<'de> {
        self
    }

    fn inner_list(self) -> impl InnerListVisitor<'de> {
        self.is_list = true;
        self
    }
}

impl<'de> InnerListVisitor<'de> for &mut Entry {
    fn item(&mut self) -> impl ItemVisitor<'de> {
        &mut **self
    }

    fn finish(self) -> impl ParameterVisitor<'de> {
        &mut self.parameters
    }
}

impl<'de, 'a> BareItemVisitor<'de> for &'a mut Entry {
    type Out = &'a mut Parameters;

    fn bare_item(self, value: BareItemFromInput<'de>) -> Self::Out {
        let item = (value.into_bare_item(), Parameters::default());
        &mut self.items.push_mut(item).1
    }
}

impl<'de> ParameterVisitor<'de> for &mut Parameters {
    type Out = ();

    fn parameter(&mut self, key: &'de KeyRef) -> impl BareItemVisitor<'de> {
        move |value: BareItemFromInput<'de>| {
            self.0
                .push((key.as_str().to_owned(), value.into_bare_item()));
        }
    }

    fn finish(self) {}
}
