use serde_json::Value;

use super::{Map, Number};
use crate::error::Error;

/// Any JSON value, for the places that a schema leaves open.
///
/// Unlike `serde_json::Value`, it keeps the order of keys and the digits of numbers. It converts
/// from a `Value` with `into`, and back with `try_into`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Json {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object.
    Object(Map<Json>),
}

impl Json {
    /// A member, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Object(members) = self {
            members.get(key)
        } else {
            None
        }
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => Self::Number(Number::of_json(&number.to_string())),
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => Self::Object(members.into()),
        }
    }
}

impl From<serde_json::Map<String, Value>> for Map<Json> {
    fn from(members: serde_json::Map<String, Value>) -> Self {
        members
            .into_iter()
            .map(|(key, value)| (key, value.into()))
            .collect()
    }
}

/// Numbers become as exact as this build of `serde_json` allows. One that it cannot hold at all is
/// the error.
impl TryFrom<Json> for Value {
    type Error = Error;

    fn try_from(json: Json) -> Result<Self, Error> {
        serde_json::to_value(json)
            .map_err(|error| Error::invalid_input(String::new(), error.to_string()))
    }
}

macro_rules! from_variants {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Json {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from_variants!(
    bool => Bool, &str => String, String => String, Vec<Json> => Array, Map<Json> => Object,
    Number => Number, f64 => Number, i32 => Number, i64 => Number, u64 => Number
);
