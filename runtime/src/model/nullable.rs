use super::{Integer, Number};

/// A member that may be null. In an update, a null clears what is stored.
///
/// An optional one is an `Option<Nullable<T>>`, so that absent, null and a value stay distinct.
/// A value converts with `into`, so a setter takes either `500` or `Nullable::Null`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nullable<T> {
    /// JSON's `null`.
    Null,
    /// Anything else.
    Value(T),
}

impl<T> Nullable<T> {
    /// Whether this is null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Changes the value, and keeps a null.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Nullable<U> {
        match self {
            Self::Null => Nullable::Null,
            Self::Value(value) => Nullable::Value(change(value)),
        }
    }

    /// The value, unless this is null.
    pub fn value(&self) -> Option<&T> {
        match self {
            Self::Null => None,
            Self::Value(value) => Some(value),
        }
    }

    /// The value, unless this is null.
    pub fn into_value(self) -> Option<T> {
        match self {
            Self::Null => None,
            Self::Value(value) => Some(value),
        }
    }
}

impl<T> From<T> for Nullable<T> {
    fn from(value: T) -> Self {
        Self::Value(value)
    }
}

impl<T, const N: usize> From<[T; N]> for Nullable<Vec<T>> {
    fn from(items: [T; N]) -> Self {
        Self::Value(items.into())
    }
}

macro_rules! from_literals {
    ($($source:ty => $target:ty),*) => {$(
        impl From<$source> for Nullable<$target> {
            fn from(value: $source) -> Self {
                Self::Value(value.into())
            }
        }
    )*};
}

from_literals!(&str => String, f64 => Number, i32 => Number, i64 => Number, i32 => Integer, i64 => Integer);
