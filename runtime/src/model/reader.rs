//! Reads models from the engine's tape.

use super::Codec;
use crate::error::Error;
use crate::json::{Document, Kind, ValueId};
use crate::validate::type_names;

/// A list may fail at its first item, so it reserves room for no more than this.
const MAX_RESERVED_ITEMS: usize = 64;

/// One value of a document.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub(super) document: &'a Document<'a>,
    pub(super) value: ValueId,
    /// How many of the unions above this value may read it again, for another arm.
    pub(super) open_retries: u8,
}

/// After an error, the value that was being read into is fit only to be dropped.
pub type Outcome = Result<(), Misread>;

/// Why a value cannot be read. Most are thrown away when another arm fits, so the pointer, which
/// may be as long as the message, is spelt out only at the end.
pub struct Misread(Box<(ValueId, Cause)>);

enum Cause {
    Reason(String),
    Missing(&'static str),
}

/// A list that is being read.
pub(super) trait Items {
    fn reserve_items(&mut self, count: usize);

    fn push_blank(&mut self) -> &mut dyn Codec;
}

/// A map that is being read.
pub trait Entries {
    fn read_entry(&mut self, member: Reader<'_>) -> Outcome;
}

pub(crate) fn read<T: Codec>(document: &Document, value: ValueId) -> Result<T, Error> {
    let mut model = T::blank();
    read_into(document, value, &mut model)?;
    Ok(model)
}

fn read_into(document: &Document, value: ValueId, model: &mut dyn Codec) -> Result<(), Error> {
    let root = Reader {
        document,
        value,
        open_retries: 0,
    };
    (model.read(root)).map_err(|misread| misread.into_error(document))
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

impl<'a> Reader<'a> {
    pub fn listed<T: From<&'a str>>(self, listed: &mut T) -> Outcome {
        *listed = T::from(self.scalar(Kind::String as u8)?);
        Ok(())
    }

    pub(super) fn list(self, list: &mut dyn Items) -> Outcome {
        let mut items = self.children(Kind::Array)?;
        list.reserve_items(items.clone().take(MAX_RESERVED_ITEMS).count());
        items.try_for_each(|item| list.push_blank().read(self.at(item)))
    }

    pub(super) fn map(self, map: &mut dyn Entries) -> Outcome {
        (self.children(Kind::Object)?).try_for_each(|member| map.read_entry(self.at(member)))
    }

    #[inline]
    pub(super) fn at(self, value: ValueId) -> Self {
        Self { value, ..self }
    }

    #[inline]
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

    #[inline]
    pub(super) fn children(
        self,
        kind: Kind,
    ) -> Result<impl Iterator<Item = ValueId> + Clone, Misread> {
        if self.kind() != kind {
            return Err(self.wrong_type(kind as u8));
        }
        Ok(self.document.children(self.value))
    }

    #[cold]
    pub(super) fn error(self, reason: String) -> Misread {
        Misread(Box::new((self.value, Cause::Reason(reason))))
    }

    #[cold]
    pub(super) fn wrong_type(self, types: u8) -> Misread {
        self.error(format!("must be {}", type_names(types)))
    }

    #[cold]
    pub(super) fn missing(self, member: &'static str) -> Misread {
        Misread(Box::new((self.value, Cause::Missing(member))))
    }
}
