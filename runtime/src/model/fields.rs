//! Reads an object into the fields of a struct.

use std::fmt;

use super::Codec;
use super::reader::{Entries, Misread, Outcome, Reader};
use super::view::View;
use crate::json::{Kind, ValueId};
use crate::tables::Pattern;

/// A struct with more fields than this sorts its members on the heap.
const MAX_STACKED_FIELDS: usize = 32;

/// A struct, as the wire has it.
pub struct Shape {
    pub name: &'static str,
    /// Required members with one allowed value. They have no field.
    pub constants: &'static [(&'static str, Constant)],
    /// In the order of the fields.
    pub members: &'static [&'static str],
    /// How many of the first members are required.
    pub required: usize,
    /// How many of the last members only a condition declares. When it does not hold, any value is
    /// valid there, so one that does not fit the field goes to `extra`.
    pub conditional: usize,
    /// Under one of these, the object is an async variant, and so every member is conditional.
    pub async_statuses: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Constant {
    Text(&'static str),
    Flag(bool),
}

impl Constant {
    /// Whether it is the value with this kind and text.
    #[inline]
    pub(super) fn is(self, (kind, text): (Kind, &str)) -> bool {
        match self {
            Self::Text(own) => kind == Kind::String && text == own,
            Self::Flag(flag) => kind == Kind::Boolean && (text == "true") == flag,
        }
    }

    pub(super) fn view(self) -> View<'static> {
        match self {
            Self::Text(text) => View::Text(text),
            Self::Flag(flag) => View::Flag(flag),
        }
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

impl Shape {
    /// Members mostly come in the order of the fields, so the search starts at `expected`.
    #[inline(always)]
    fn position(&self, key: &str, expected: usize) -> Option<usize> {
        let (before, after) = self.members.split_at(expected);
        // Equal lengths are common, and the last byte saves most of their comparisons a call.
        let last = key.as_bytes().last();
        let is_key =
            |name: &&str| name.len() == key.len() && name.as_bytes().last() == last && *name == key;
        (after.iter().position(is_key).map(|index| expected + index))
            .or_else(|| before.iter().position(is_key))
    }
}

/// An object whose undeclared members go to `entries` if their keys match a pattern.
pub struct Patterned<'a> {
    reader: Reader<'a>,
    entries: &'a mut dyn Entries,
    patterns: &'a [Pattern],
}

impl Patterned<'_> {
    pub fn object(
        self,
        shape: &Shape,
        fields: &mut [&mut dyn Codec],
        extra: &mut dyn Entries,
    ) -> Outcome {
        let is_entry = |member: &ValueId| {
            let key = self.reader.document.key(*member);
            self.patterns.iter().any(|pattern| pattern.is_match(key))
        };
        let undeclared = self.reader.fields(shape, fields)?;
        let (entries, others): (Vec<_>, _) = undeclared.into_iter().partition(is_entry);
        self.reader.entries(&entries, self.entries)?;
        self.reader.entries(&others, extra)
    }
}

impl<'a> Reader<'a> {
    pub fn object(
        self,
        shape: &Shape,
        fields: &mut [&mut dyn Codec],
        extra: &mut dyn Entries,
    ) -> Outcome {
        self.entries(&self.fields(shape, fields)?, extra)
    }

    pub fn with_entries(
        self,
        entries: &'a mut dyn Entries,
        patterns: &'a [Pattern],
    ) -> Patterned<'a> {
        Patterned {
            reader: self,
            entries,
            patterns,
        }
    }

    /// What a [`Constant`] is compared with.
    #[inline]
    pub(super) fn kind_and_text(self) -> (Kind, &'a str) {
        (self.kind(), self.document.text(self.value))
    }

    #[inline]
    fn entries(self, members: &[ValueId], map: &mut dyn Entries) -> Outcome {
        (members.iter()).try_for_each(|member| map.read_entry(self.at(*member)))
    }

    /// Returns the members that no field takes. Fields are read in their own order, so the error
    /// does not depend on the order of the keys.
    #[inline(always)]
    fn fields(self, shape: &Shape, fields: &mut [&mut dyn Codec]) -> Result<Vec<ValueId>, Misread> {
        // The root is nobody's member, so it stands for none.
        let (mut stacked, mut allocated) = ([ValueId::ROOT; MAX_STACKED_FIELDS], Vec::new());
        let found = stacked.get_mut(..fields.len()).unwrap_or_else(|| {
            allocated.resize(fields.len(), ValueId::ROOT);
            &mut allocated
        });
        let mut undeclared = self.sort_members(shape, found)?;
        for (index, (member, field)) in found.iter().zip(fields).enumerate() {
            if *member == ValueId::ROOT {
                if index < shape.required {
                    return Err(self.missing(shape.members[index]));
                }
            } else if let Err(error) = field.read(self.at(*member)) {
                self.tolerate(shape, index, error)?;
                undeclared.push(*member);
            }
        }
        Ok(undeclared)
    }

    /// Finds each field's member, checks the constants, and returns the rest.
    #[inline(always)]
    fn sort_members(self, shape: &Shape, found: &mut [ValueId]) -> Result<Vec<ValueId>, Misread> {
        let (mut undeclared, mut constants, mut expected) = (Vec::new(), 0, 0);
        for member in self.children(Kind::Object)? {
            let key = self.document.key(member);
            if let Some((_, constant)) = shape.constants.iter().find(|(name, _)| *name == key) {
                if !constant.is(self.at(member).kind_and_text()) {
                    return Err(self.at(member).error(format!("must be {constant:?}")));
                }
                constants += 1;
            } else if let Some(index) = shape.position(key, expected) {
                (found[index], expected) = (member, index + 1);
            } else {
                undeclared.push(member);
            }
        }
        if constants < shape.constants.len() {
            let mut names = shape.constants.iter().map(|(name, _)| *name);
            if let Some(name) = names.find(|name| self.document.member(self.value, name).is_none())
            {
                return Err(self.missing(name));
            }
        }
        Ok(undeclared)
    }

    /// Fails unless the member that does not fit the field at `index` may go to `extra`.
    #[cold]
    fn tolerate(self, shape: &Shape, index: usize, error: Misread) -> Outcome {
        let status = self.document.member_str(self.value, "status");
        let is_async = status.is_some_and(|status| shape.async_statuses.contains(&status));
        if !is_async && index + shape.conditional < shape.members.len() {
            Err(error)
        } else if index < shape.required {
            Err(self.error("lacks a required member".to_owned()))
        } else {
            Ok(())
        }
    }
}
