//! What the generated models are made of, and the codec that they share.
//!
//! A model only lists its fields or arms, as trait objects. Reading, JSON, serde, `Debug`, `==` and
//! `Hash` are all written once, here, on top of those lists. Code of its own for each of thousands of
//! types costs minutes of compile time.

#[allow(missing_docs, reason = "only generated code sees these")]
mod arms;
mod cast;
mod codecs;
#[cfg(feature = "rust_decimal")]
mod decimal;
#[allow(missing_docs, reason = "only generated code sees these")]
mod fields;
mod json;
mod macros;
mod map;
#[allow(missing_docs, reason = "only generated code sees these")]
mod methods;
mod nullable;
mod number;
#[allow(missing_docs, reason = "only generated code sees these")]
mod outcome;
#[allow(missing_docs, reason = "only generated code sees these")]
mod reader;
#[allow(missing_docs, reason = "only generated code sees these")]
mod serde_bridge;
mod std_traits;
mod tape;
#[cfg(feature = "jiff")]
#[allow(missing_docs, reason = "only generated code sees these")]
mod times;
#[allow(missing_docs, reason = "only generated code sees these")]
mod view;
mod write;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::json::Json;
pub use self::map::Map;
pub use self::nullable::Nullable;
pub use self::number::{Integer, Number};
pub use self::outcome::Unsuccessful;
pub(crate) use self::reader::read;
use self::reader::{Outcome, Reader};
pub(crate) use self::tape::to_tape;
use self::view::View;
use crate::error::Error;
use crate::json::{Document, ValueId};
use crate::tables::Tables;

/// A typed value of the protocol. Every generated type is one. A tool's message has
/// `from_json` and `to_json` without an import too.
///
/// A model carries a schema's shape, not its constraints: a value that is out of bounds or breaks a
/// pattern still parses. Validate a message to find those.
pub trait Model:
    Codec + Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned
{
    /// Parses UTF-8 JSON, keeping every number and every unknown member.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message, or does not have this type's shape.
    /// The error has the JSON Pointer of the member at fault.
    fn from_json(json: impl AsRef<[u8]>) -> Result<Self, Error> {
        let document = Document::parse_value(Tables::EMPTY, json.as_ref())?;
        read(&document, ValueId::ROOT)
    }

    /// Writes compact JSON, with every number as it was read.
    ///
    /// # Errors
    ///
    /// A number is not finite, `extra` repeats a member that is set, or the nesting is over the limit.
    fn to_json(&self) -> Result<String, Error> {
        write::to_json(self)
    }

    /// Reads this value as another type, as writing it and parsing the text would.
    ///
    /// Nothing is dropped: a member that `U` does not declare goes to its `extra`, where validation
    /// may refuse it. To change a message's release, use `upgrade` or `downgrade`.
    ///
    /// # Errors
    ///
    /// The value cannot be written, or does not have the shape of `U`. The error has the JSON Pointer
    /// of the member at fault.
    fn cast<U: Model>(&self) -> Result<U, Error> {
        read(&cast::wire_form(self)?, ValueId::ROOT)
    }
}

impl<T: Codec + Clone + Debug + PartialEq + Send + Sync + Serialize + DeserializeOwned> Model
    for T
{
}

#[doc(hidden)]
pub trait Codec: 'static {
    /// A value to read into. Reading in place spares large structs a move at every level.
    fn blank() -> Self
    where
        Self: Sized;

    /// `self` is [blank](Self::blank).
    fn read(&mut self, reader: Reader<'_>) -> Outcome;

    fn view(&self) -> View<'_>;
}

#[allow(missing_docs, reason = "only generated code sees these")]
pub mod support {
    pub use serde;

    pub use super::arms::{Arm, ArmTest, Union};
    pub use super::cast::apply;
    pub use super::fields::{Constant, Shape};
    pub use super::methods::{items, set_texts, unknown_text};
    pub use super::outcome::{Form, succeeded, unknown_outcome};
    pub use super::reader::{Outcome, Reader};
    pub use super::serde_bridge::{deserialize, serialize};
    pub use super::std_traits::{debug, equal, hash};
    #[cfg(feature = "jiff")]
    pub use super::times::{Date, Timestamp, read_time, set_time};
    pub use super::view::{Members, Object, Outline, View, push_fields};
    pub use super::{Codec, Unsuccessful};
    pub use crate::tables::Pattern;
    pub use crate::{
        __arms as arms, __lists as lists, __message as message, __model as model,
        __object as object, __ordered as ordered, __setters as setters, __text_enum as text_enum,
        __text_lists as text_lists, __times as times, __union as union,
    };
    use crate::{Conversion, Converted, Error, Model};

    /// The body of every setter, which the compiler then checks once instead of thousands of times.
    pub fn set<T>(field: &mut Option<T>, value: impl Into<T>) {
        *field = Some(value.into());
    }

    pub fn convert<T: Model>(
        conversion: &Conversion,
        message: &impl Model,
    ) -> Result<Converted<T>, Error> {
        conversion.run_model(message)
    }
}
