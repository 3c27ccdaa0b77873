//! The families of methods that generated types have, each written from a table of its names.

use super::{Json, Nullable};

/// A setter for each optional field.
#[doc(hidden)]
#[macro_export]
macro_rules! __setters {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $setter:ident($ty:ty)),* }) => {
        impl $name {$(
            /// Sets the field of this name.
            $(#[$attribute])*
            pub fn $setter(mut self, value: impl Into<$ty>) -> Self {
                rt::set(&mut self.$field, value);
                self
            }
        )*}
    };
}

/// `is_…` and `as_…`, for each arm of a union.
#[doc(hidden)]
#[macro_export]
macro_rules! __arms {
    ($name:ident { $($variant:ident: $is:ident $as:ident -> $ty:ty),* }) => {
        impl $name {$(
            #[doc = concat!("Whether it is `", stringify!($variant), "`.")]
            #[inline]
            pub fn $is(&self) -> bool {
                match self {
                    Self::$variant(_) => true,
                    _ => false,
                }
            }

            #[doc = concat!("The value, if it is `", stringify!($variant), "`.")]
            #[inline]
            pub fn $as(&self) -> Option<$ty> {
                match self {
                    Self::$variant(value) => Some(value),
                    _ => None,
                }
            }
        )*}
    };
}

/// A getter for each optional list.
#[doc(hidden)]
#[macro_export]
macro_rules! __lists {
    ($name:ident { $($field:ident: $getter:ident -> $ty:ty),* }) => {
        impl $name {$(
            /// The items of the field of this name, or none if it is absent.
            #[inline]
            pub fn $getter(&self) -> $ty {
                rt::items(&self.$field)
            }
        )*}
    };
}

/// A second setter for each list of strings. The first cannot take literals, or `[]` would not infer.
#[doc(hidden)]
#[macro_export]
macro_rules! __text_lists {
    ($name:ident { $($field:ident: $setter:ident),* }) => {
        impl $name {$(
            /// Sets the list from any strings, such as `["a", "b"]`.
            pub fn $setter(
                mut self,
                texts: impl ::core::iter::IntoIterator<Item: Into<String>>,
            ) -> Self {
                rt::set_texts(&mut self.$field, texts);
                self
            }
        )*}
    };
}

/// Without the feature, a type's times cost the compiler nothing.
#[cfg(not(feature = "jiff"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __times {
    ($name:ident $rows:tt) => {};
}

/// A getter and a setter for each date or time.
#[cfg(feature = "jiff")]
#[doc(hidden)]
#[macro_export]
macro_rules! __times {
    ($name:ident { $($field:ident $key:literal: $setter:ident($time:ty) $getter:ident -> $ty:ty),* }) => {
        impl $name {$(
            #[doc = concat!("Parses `", stringify!($field), "`. It fails on any other text than its format's.")]
            #[inline]
            pub fn $getter(&self) -> Result<$ty, $crate::Error> {
                rt::read_time(&self.$field, $key)
            }

            #[doc = concat!("Sets `", stringify!($field), "` from a `jiff` value.")]
            #[inline]
            pub fn $setter(mut self, value: $time) -> Self {
                rt::set_time(&mut self.$field, &value);
                self
            }
        )*}
    };
}

/// Orders listed strings by their text, as `==` compares them.
#[doc(hidden)]
#[macro_export]
macro_rules! __ordered {
    ($name:ident) => {
        impl ::core::cmp::Ord for $name {
            #[inline]
            fn cmp(&self, other: &Self) -> ::core::cmp::Ordering {
                ::core::cmp::Ord::cmp(self.as_str(), other.as_str())
            }
        }

        impl ::core::cmp::PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<::core::cmp::Ordering> {
                Some(::core::cmp::Ord::cmp(self, other))
            }
        }
    };
}

/// The type of a field that can hold a `T`, whether or not it is optional or may be null.
pub trait Holds<T> {
    fn holding(value: T) -> Self;
}

impl<T> Holds<T> for T {
    fn holding(value: T) -> Self {
        value
    }
}

impl<T> Holds<T> for Option<T> {
    fn holding(value: T) -> Self {
        Some(value)
    }
}

impl<T> Holds<T> for Nullable<T> {
    fn holding(value: T) -> Self {
        Self::Value(value)
    }
}

impl<T> Holds<T> for Option<Nullable<T>> {
    fn holding(value: T) -> Self {
        Some(Nullable::Value(value))
    }
}

pub fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

pub fn set_texts<F: Holds<Vec<String>>>(
    field: &mut F,
    texts: impl IntoIterator<Item: Into<String>>,
) {
    *field = F::holding(texts.into_iter().map(Into::into).collect());
}

/// A member of the arm for unknown tags.
pub fn unknown_text<'a>(arm: &'a Json, key: &str) -> Option<&'a str> {
    arm.get(key)?.as_str()
}
