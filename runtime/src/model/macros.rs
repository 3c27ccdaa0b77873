//! The impls of a generated type. Each macro expects `rt` to name `__private::model`, as it does
//! in every generated module.
//!
//! A function that only forwards is `#[inline]`, so that it is compiled only where it is used.

/// Lets a message be parsed and written without importing `Model`.
#[doc(hidden)]
#[macro_export]
macro_rules! __message {
    ($name:ident) => {
        impl $name {
            /// Parses JSON, keeping every number and every unknown member.
            pub fn from_json(
                json: impl ::core::convert::AsRef<[u8]>,
            ) -> Result<Self, $crate::Error> {
                $crate::Model::from_json(json)
            }

            /// Writes compact JSON.
            #[inline]
            pub fn to_json(&self) -> Result<String, $crate::Error> {
                $crate::Model::to_json(self)
            }
        }
    };
}

/// What every model has.
#[doc(hidden)]
#[macro_export]
macro_rules! __model {
    ($name:ident) => {
        impl ::core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                rt::debug(self, f)
            }
        }

        impl PartialEq for $name {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                rt::equal(self, other)
            }
        }

        impl ::core::cmp::Eq for $name {}

        impl ::core::hash::Hash for $name {
            fn hash<H: ::core::hash::Hasher>(&self, state: &mut H) {
                rt::hash(self, state)
            }
        }

        impl rt::serde::Serialize for $name {
            fn serialize<S: rt::serde::Serializer>(
                &self,
                serializer: S,
            ) -> Result<S::Ok, S::Error> {
                rt::serialize(self, serializer)
            }
        }

        impl<'de> rt::serde::Deserialize<'de> for $name {
            fn deserialize<D: rt::serde::Deserializer<'de>>(
                deserializer: D,
            ) -> Result<Self, D::Error> {
                rt::deserialize(deserializer)
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __object {
    (
        $name:ident
        [$($constant_key:literal = $constant:ident($value:literal)),*]
        { $($required:ident: $required_key:literal),* }
        { $($field:ident: $key:literal),* }
        $(async_statuses: [$($status:literal),*])?
        required: $required_count:literal
        conditional: $conditional:literal
        $($entries:ident: [$($pattern:expr),*])?
    ) => {
        impl $name {
            const SHAPE: &'static rt::Shape = &rt::Shape {
                name: stringify!($name),
                constants: &[$(($constant_key, rt::Constant::$constant($value))),*],
                members: &[$($required_key,)* $($key),*],
                required: $required_count,
                conditional: $conditional,
                async_statuses: &[$($($status),*)?],
            };
        }

        impl rt::Codec for $name {
            fn blank() -> Self {
                // The calls come first, so that unwinding from them has little to drop.
                Self {
                    $($required: rt::Codec::blank(),)*
                    $($entries: rt::Codec::blank(),)?
                    extra: rt::Codec::blank(),
                    $($field: None,)*
                }
            }

            fn read(&mut self, reader: rt::Reader<'_>) -> rt::Outcome {
                reader
                    $(.with_entries(&mut self.$entries, {
                        static PATTERNS: [rt::Pattern; [$(stringify!($pattern)),*].len()] = [$($pattern),*];
                        &PATTERNS
                    }))?
                    .object(Self::SHAPE, &mut [$(&mut self.$required,)* $(&mut self.$field),*], &mut self.extra)
            }

            fn view(&self) -> rt::View<'_> {
                rt::View::Object(self)
            }
        }

        impl rt::Object for $name {
            fn push_members<'a>(&'a self, members: &mut rt::Members<'a>) -> rt::Outline {
                rt::push_fields(members, Self::SHAPE, &[$(&self.$required,)* $(&self.$field),*], &[$(&self.$entries,)? &self.extra])
            }
        }

        rt::model!($name);
    };
}

/// It ends with the arm for unknown tags, or else with an arm whose blank does not hold the union.
#[doc(hidden)]
#[macro_export]
macro_rules! __union {
    ($name:ident { $($index:literal => $variant:ident),* } $(else $other:ident)? $(blank: $blank:ident)?) => {
        impl rt::Codec for $name {
            fn blank() -> Self {
                Self::$($other)? $($blank)?(rt::Codec::blank())
            }

            fn read(&mut self, reader: rt::Reader<'_>) -> rt::Outcome {
                reader.union(Self::ARMS, !stringify!($($other)?).is_empty(), self)
            }

            fn view(&self) -> rt::View<'_> {
                match self {
                    $(Self::$variant(value) => rt::View::Arm(&Self::ARMS[$index], value),)*
                    $(Self::$other(value) => rt::View::unknown_arm(value),)?
                }
            }
        }

        impl rt::Union for $name {
            fn select(&mut self, arm: usize) -> &mut dyn rt::Codec {
                *self = match arm {
                    $($index => Self::$variant(rt::Codec::blank()),)*
                    _ => rt::Codec::blank(),
                };
                match self {
                    $(Self::$variant(value) => value,)*
                    $(Self::$other(value) => value,)?
                }
            }
        }

        rt::model!($name);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __text_enum {
    ($name:ident { $($variant:ident: $text:literal),* }) => {
        impl $name {
            /// The value on the wire.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($text => Self::$variant,)*
                    _ => Self::Other(String::from(text)),
                }
            }
        }

        impl ::core::str::FromStr for $name {
            type Err = ::core::convert::Infallible;

            #[inline]
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Ok(Self::from(text))
            }
        }

        impl ::core::fmt::Display for $name {
            #[inline]
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl rt::Codec for $name {
            fn blank() -> Self {
                Self::Other(String::new())
            }

            fn read(&mut self, reader: rt::Reader<'_>) -> rt::Outcome {
                reader.listed(self)
            }

            fn view(&self) -> rt::View<'_> {
                rt::View::Text(self.as_str())
            }
        }

        rt::model!($name);
    };
}
