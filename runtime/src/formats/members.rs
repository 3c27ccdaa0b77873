//! The members that name a format, and how they are read from a message.

use super::route::OptionName;
use crate::model::{Json, Map};
use crate::payload::ValueRef;

pub(super) const ID: &str = "format_id";
pub(super) const IDS: &str = "format_ids";
pub(super) const KIND: &str = "format_kind";
pub(super) const KINDS: &str = "format_kinds";
pub(super) const PARAMS: &str = "params";
pub(super) const OPTIONS: &str = "format_options";
pub(super) const REFERENCE: &str = "format_option_ref";
pub(super) const REFERENCES: &str = "format_option_refs";

pub(super) const OPTION_ID: &str = "format_option_id";
pub(super) const PUBLISHER: &str = "publisher_domain";
pub(super) const DECLARED_IDS: &str = "v1_format_ref";
pub(super) const CANONICAL_ONLY: &str = "canonical_formats_only";

pub(super) const PACKAGE_SELECTORS: [&str; 3] = [REFERENCES, KIND, PARAMS];
pub(super) const DIRECT_SELECTORS: [&str; 2] = [KIND, PARAMS];
pub(super) const CREATIVE_SELECTORS: [&str; 2] = [KIND, REFERENCE];
pub(super) const CANONICAL_FILTERS: [&str; 2] = [REFERENCES, KINDS];

/// A package's lists of declarations, each beside its legacy form.
pub(super) const CHECKLISTS: [(&str, &str); 2] = [
    ("formats_to_provide", "format_ids_to_provide"),
    ("formats_pending", "format_ids_pending"),
];

/// The canonical names in a request's `fields`, each beside its legacy form.
pub(super) const FIELDS: [(&str, &str); 3] = [(OPTIONS, IDS), (KIND, ID), (REFERENCE, ID)];

/// What in a message says which canonical format is meant.
pub enum Selector<'a> {
    /// A whole declaration.
    Declaration(ValueRef<'a>),
    /// Some members of an object, or an item of a list under the name that it would have alone.
    Members(Vec<(&'a str, ValueRef<'a>)>),
}

impl<'a> Selector<'a> {
    /// Those of `names` that the object has, in that order.
    pub(super) fn among(object: ValueRef<'a>, names: &'a [&'a str]) -> Self {
        Self::Members(present(object, names).collect())
    }

    pub(super) fn single(name: &'a str, value: ValueRef<'a>) -> Self {
        Self::Members(vec![(name, value)])
    }

    /// A copy that outlives the message.
    pub fn to_map(&self) -> Map<Json> {
        match self {
            Self::Declaration(declaration) => declaration.read().unwrap_or_default(),
            Self::Members(members) => (members.iter())
                .map(|(name, value)| (*name, copy(*value)))
                .collect(),
        }
    }

    /// The option's id, from its declaration or from a reference to it.
    pub fn option_id(&self) -> Option<&'a str> {
        match self.get(REFERENCE).filter(|value| value.is_object()) {
            Some(reference) => reference.text(&[OPTION_ID]),
            None => self.get(OPTION_ID)?.text(&[]),
        }
    }

    fn get(&self, name: &str) -> Option<ValueRef<'a>> {
        match self {
            Self::Declaration(declaration) => declaration.get(name),
            Self::Members(members) => Some(members.iter().find(|(other, _)| *other == name)?.1),
        }
    }
}

/// Those of `names` that the object has, in that order.
pub(super) fn present<'a>(
    object: ValueRef<'a>,
    names: &'a [&'a str],
) -> impl Iterator<Item = (&'a str, ValueRef<'a>)> {
    (names.iter()).filter_map(move |name| Some((*name, object.get(name)?)))
}

/// The legacy ids that a declaration gives itself.
pub(super) fn declared_ids(declaration: ValueRef<'_>) -> impl Iterator<Item = ValueRef<'_>> {
    declaration.items(&[DECLARED_IDS])
}

pub(super) fn has_any(object: ValueRef, names: &[&str]) -> bool {
    present(object, names).next().is_some()
}

pub(super) fn asks_for_field(request: ValueRef, name: &str) -> bool {
    (request.items(&["fields"])).any(|field| field.text(&[]) == Some(name))
}

/// The option that a reference names.
pub(super) fn option_name(reference: ValueRef<'_>) -> Option<OptionName<'_>> {
    Some((reference.text(&[PUBLISHER]), reference.text(&[OPTION_ID])?))
}

/// Every value can be read as `Json`.
pub(super) fn copy(value: ValueRef) -> Json {
    value.read().unwrap_or(Json::Null)
}

/// Whether a copy of the value would be written just as `json` is.
pub(super) fn is_spelt_as(value: ValueRef, json: &Json) -> bool {
    match json {
        Json::Null => value.is_null(),
        Json::Bool(flag) => value.read::<bool>().is_ok_and(|own| own == *flag),
        Json::Number(number) => value.is_number() && number.is_spelt(value.document.text(value.id)),
        Json::String(text) => value.text(&[]) == Some(text),
        Json::Array(items) => value.is_array() && are_spelt_as(value.items(&[]), items),
        Json::Object(members) => {
            value.is_object() && are_members_spelt_as(value.members(), members)
        }
    }
}

pub(super) fn are_spelt_as<'a>(
    mut values: impl Iterator<Item = ValueRef<'a>>,
    items: impl IntoIterator<Item = &'a Json>,
) -> bool {
    let is_next = |item| values.next().is_some_and(|value| is_spelt_as(value, item));
    items.into_iter().all(is_next) && values.next().is_none()
}

pub(super) fn are_members_spelt_as<'a>(
    mut values: impl Iterator<Item = (&'a str, ValueRef<'a>)>,
    members: &Map<Json>,
) -> bool {
    let is_next = |(name, member)| {
        (values.next()).is_some_and(|(key, value)| key == name && is_spelt_as(value, member))
    };
    members.iter().all(is_next) && values.next().is_none()
}
