//! Reads models from the engine's tape.

use super::{Codec, Map};
use crate::error::Error;
use crate::json::{Document, Kind, ValueId};
use crate::tables::Pattern;
use crate::validate::type_names;

/// One value of a document.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(super) document: &'a Document<'a>,
    pub(super) value: ValueId,
    /// How many of the unions above this value may read it again, for another arm.
    pub(super) open_retries: u8,
}

/// A struct, as the wire has it.
pub struct Shape {
    pub name: &'static str,
    /// Required members with one allowed value. They have no field.
    pub constants: &'static [(&'static str, Constant)],
    /// In the order of the fields.
    pub members: &'static [&'static str],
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

/// An object that is being read field by field.
pub struct Fields<'a> {
    object: Reader<'a>,
    declared: std::vec::IntoIter<(&'static str, Option<ValueId>)>,
    conditional: usize,
    unknown: Vec<ValueId>,
    error: Option<Misread>,
}

/// Why a value cannot be read. Most are thrown away when another arm fits, so the pointer, which
/// may be as long as the message, is spelt out only at the end.
pub struct Misread(Box<(ValueId, Cause)>);

enum Cause {
    Reason(String),
    Missing(&'static str),
}

pub(crate) fn read<T: Codec>(document: &Document, value: ValueId) -> Result<T, Error> {
    let root = Reader {
        document,
        value,
        open_retries: 0,
    };
    T::read(root).map_err(|misread| misread.into_error(document))
}

impl Misread {
    #[cold]
    fn into_error(self, document: &Document) -> Error {
        match *self.0 {
            (value, Cause::Reason(reason)) => Error::invalid_input(document.pointer(value), reason),
            (object, Cause::Missing(member)) => {
                Error::invalid_input(document.member_pointer(object, member), "is required")
            }
        }
    }
}

impl Constant {
    pub(super) fn matches(self, document: &Document, value: ValueId) -> bool {
        match self {
            Self::Text(text) => document.as_str(value) == Some(text),
            Self::Flag(flag) => {
                document.kind(value) == Kind::Boolean && document.is_true(value) == flag
            }
        }
    }
}

impl std::fmt::Debug for Constant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Flag(flag) => flag.fmt(f),
        }
    }
}

impl<'a> Reader<'a> {
    pub fn listed<T: From<&'a str>>(self) -> Result<T, Misread> {
        self.scalar(Kind::String as u8).map(T::from)
    }

    /// A fault is kept for later, so that the caller needs no early exit.
    pub fn fields(self, shape: &'static Shape) -> Fields<'a> {
        let mut declared: Vec<_> = shape.members.iter().map(|name| (*name, None)).collect();
        let mut unknown = Vec::new();
        let error = self.sort_members(shape, &mut declared, &mut unknown).err();
        let has_status = |status: &&str| {
            let member = self.document.member(self.value, "status");
            member.is_some_and(|member| self.document.as_str(member) == Some(status))
        };
        let is_async = error.is_none() && shape.async_statuses.iter().any(has_status);
        Fields {
            object: self,
            declared: declared.into_iter(),
            conditional: if is_async {
                shape.members.len()
            } else {
                shape.conditional
            },
            unknown,
            error,
        }
    }

    fn sort_members(
        self,
        shape: &Shape,
        declared: &mut [(&str, Option<ValueId>)],
        unknown: &mut Vec<ValueId>,
    ) -> Result<(), Misread> {
        let (document, mut constants) = (self.document, 0);
        for member in self.children(Kind::Object)? {
            let key = document.key(member.value);
            if let Some((_, found)) = declared.iter_mut().find(|(name, _)| *name == key) {
                *found = Some(member.value);
            } else if let Some((_, constant)) =
                shape.constants.iter().find(|(name, _)| *name == key)
            {
                if !constant.matches(document, member.value) {
                    return Err(member.error(format!("must be {constant:?}")));
                }
                constants += 1;
            } else {
                unknown.push(member.value);
            }
        }
        let is_missing = |name: &&str| {
            constants < shape.constants.len() && document.member(self.value, name).is_none()
        };
        shape
            .constants
            .iter()
            .map(|(name, _)| *name)
            .find(is_missing)
            .map_or(Ok(()), |name| Err(self.missing(name)))
    }

    pub(super) fn kind(self) -> Kind {
        self.document.kind(self.value)
    }

    /// The text of a scalar that has one of `types`.
    pub(super) fn scalar(self, types: u8) -> Result<&'a str, Misread> {
        if self.kind().is_in(types) {
            Ok(self.document.text(self.value))
        } else {
            Err(self.wrong_type(types))
        }
    }

    pub(super) fn children(self, kind: Kind) -> Result<impl Iterator<Item = Self>, Misread> {
        if self.kind() != kind {
            return Err(self.wrong_type(kind as u8));
        }
        Ok(self
            .document
            .children(self.value)
            .map(move |value| Self { value, ..self }))
    }

    pub(super) fn entry<T: Codec>(self) -> Result<(&'a str, T), Misread> {
        Ok((self.document.key(self.value), T::read(self)?))
    }

    #[cold]
    pub(super) fn error(self, reason: String) -> Misread {
        Misread(Box::new((self.value, Cause::Reason(reason))))
    }

    pub(super) fn wrong_type(self, types: u8) -> Misread {
        self.error(format!("must be {}", type_names(types)))
    }

    #[cold]
    fn missing(self, member: &'static str) -> Misread {
        Misread(Box::new((self.value, Cause::Missing(member))))
    }
}

// Only a required member returns early. An exit after each of the others, with its own list of
// fields to drop, would double the cost of compiling the models.
impl<'a> Fields<'a> {
    /// `None` is a fault, which [`Self::fail`] gives.
    pub fn required<T: Codec>(&mut self) -> Option<T> {
        if let (Some((name, None)), None) = (self.declared.as_slice().first(), &self.error) {
            self.error = Some(self.object.missing(name));
        }
        self.optional()
    }

    pub fn optional<T: Codec>(&mut self) -> Option<T> {
        let member = self.next_member()?;
        match T::read(member) {
            Ok(value) => return Some(value),
            Err(error) => self.reject(member.value, error),
        }
        None
    }

    /// Takes the undeclared members whose keys match a pattern.
    pub fn entries<T: Codec>(&mut self, patterns: &[Pattern]) -> Map<T> {
        let document = self.object.document;
        let is_entry = |value: &mut ValueId| {
            patterns
                .iter()
                .any(|pattern| pattern.is_match(document.key(*value)))
        };
        let entries = self.unknown.extract_if(.., is_entry).collect();
        self.map(entries)
    }

    pub fn extra<T: Codec>(&mut self) -> Map<T> {
        let unknown = std::mem::take(&mut self.unknown);
        self.map(unknown)
    }

    pub fn finish<T>(&mut self, model: T) -> Result<T, Misread> {
        match self.error.take() {
            None => Ok(model),
            Some(error) => Err(error),
        }
    }

    pub fn fail<T>(&mut self) -> Result<T, Misread> {
        Err(self
            .error
            .take()
            .unwrap_or_else(|| self.object.error("lacks a required member".to_owned())))
    }

    fn next_member(&mut self) -> Option<Reader<'a>> {
        let value = self.declared.next()?.1.filter(|_| self.error.is_none())?;
        Some(Reader {
            value,
            ..self.object
        })
    }

    fn reject(&mut self, member: ValueId, error: Misread) {
        if self.declared.len() < self.conditional {
            self.unknown.push(member);
        } else {
            self.error = Some(error);
        }
    }

    fn map<T: Codec>(&mut self, members: Vec<ValueId>) -> Map<T> {
        let entries = members.into_iter().map(|value| {
            Reader {
                value,
                ..self.object
            }
            .entry()
        });
        entries.collect::<Result<_, _>>().unwrap_or_else(|error| {
            self.error.get_or_insert(error);
            Map::new()
        })
    }
}
