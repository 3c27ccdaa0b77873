//! A model as JSON sees it.

use std::collections::HashSet;

use super::arms::Arm;
use super::fields::Shape;
use super::{Codec, Json, Number};
use crate::MAX_DEPTH;
use crate::error::Error;
use crate::json::push_key;

pub(super) const REPEATED: &str = "this member is set, and is in `extra` too";

#[derive(Clone, Copy)]
pub enum View<'a> {
    /// A struct leaves it out. Anywhere else it is a null.
    Absent,
    Null,
    Flag(bool),
    Number(&'a Number),
    Text(&'a str),
    List(&'a dyn List),
    Object(&'a dyn Object),
    Arm(&'static Arm, &'a dyn Codec),
    /// In a variant of `Json` or `Nullable`, whose name only `Debug` shows. A union's arm for
    /// unknown tags has an empty name.
    Wrapped(&'static &'static str, &'a dyn Codec),
}

pub trait List {
    fn item(&self, index: usize) -> Option<View<'_>>;
}

/// A struct or a map.
pub trait Object {
    /// Appends the members that are present, so that one list can serve as a whole walk's stack.
    fn push_members<'a>(&'a self, members: &mut Members<'a>) -> Outline;
}

pub type Members<'a> = Vec<(&'a str, View<'a>)>;

/// What an object's members do not say themselves.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    /// A map has none.
    pub(super) shape: Option<&'static Shape>,
    /// How many of the last members come from a struct's maps, which a user fills.
    pub(super) undeclared: usize,
    has_several_maps: bool,
}

impl<'a> View<'a> {
    #[inline]
    pub fn unknown_arm(value: &'a Json) -> Self {
        Self::Wrapped(&"", value)
    }

    /// Why this value itself cannot be written, apart from a [repeated](Outline::repeated) key.
    #[inline]
    pub(super) fn fault(self, depth: usize) -> Option<&'static str> {
        match self {
            Self::Number(number) if !number.is_finite() => Some("the number is not finite"),
            Self::List(_) | Self::Object(_) if depth > MAX_DEPTH => {
                Some("nesting is over the limit of 128 levels")
            }
            _ => None,
        }
    }

    #[inline]
    pub(super) fn check(self, depth: usize) -> Result<(), Error> {
        match self.fault(depth) {
            None => Ok(()),
            Some(reason) => Err(Error::invalid_input(String::new(), reason)),
        }
    }
}

impl<'a> dyn List + 'a {
    pub fn items(&self) -> impl Iterator<Item = View<'_>> {
        (0..).map_while(|index| self.item(index))
    }
}

impl<'a> dyn Object + 'a {
    pub fn members(&self) -> (Members<'_>, Outline) {
        let mut members = Members::new();
        let outline = self.push_members(&mut members);
        (members, outline)
    }
}

impl Outline {
    /// The first key that stands twice among the object's `members`.
    #[inline]
    pub(super) fn repeated<'a>(self, members: &[(&'a str, View)]) -> Option<&'a str> {
        if self.undeclared == 0 {
            return None;
        }
        let mut keys = members.iter().map(|(key, _)| *key);
        if self.has_several_maps {
            let mut seen = HashSet::new();
            return keys.find(|key| !seen.insert(*key));
        }
        // One map's keys are distinct, and the shape bounds the number of the others.
        let declared = keys.clone().take(members.len() - self.undeclared);
        (keys.skip(declared.len())).find(|key| declared.clone().any(|other| other == *key))
    }

    #[inline]
    pub(super) fn check(self, members: &[(&str, View)]) -> Result<(), Error> {
        match self.repeated(members) {
            None => Ok(()),
            Some(key) => Err(under(key, &Error::invalid_input(String::new(), REPEATED))),
        }
    }
}

/// A struct's [`Object::push_members`]. `maps` hold the members that the shape does not declare.
pub fn push_fields<'a>(
    members: &mut Members<'a>,
    shape: &'static Shape,
    fields: &[&'a dyn Codec],
    maps: &[&'a dyn Object],
) -> Outline {
    for (key, constant) in shape.constants {
        members.push((key, constant.view()));
    }
    for (key, field) in shape.members.iter().zip(fields) {
        let view = field.view();
        if !matches!(view, View::Absent) {
            members.push((key, view));
        }
    }
    let declared = members.len();
    for map in maps {
        map.push_members(members);
    }
    Outline {
        shape: Some(shape),
        undeclared: members.len() - declared,
        has_several_maps: maps.len() > 1,
    }
}

#[cold]
pub(super) fn under(key: &str, error: &Error) -> Error {
    let mut pointer = String::new();
    push_key(&mut pointer, key);
    Error::invalid_input(pointer + error.pointer(), error.reason())
}
