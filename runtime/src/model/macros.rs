//! The impls of a generated type. Each macro expects `rt` to name `__private::model`, as it does
//! in every generated module.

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
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                rt::debug(self, f)
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                rt::equal(self, other)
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
        conditional: $conditional:literal
        $($entries:ident: [$($pattern:expr),*])?
    ) => {
        impl $name {
            const SHAPE: &'static rt::Shape = &rt::Shape {
                name: stringify!($name),
                constants: &[$(($constant_key, rt::Constant::$constant($value))),*],
                members: &[$($required_key,)* $($key),*],
                conditional: $conditional,
                async_statuses: &[$($($status),*)?],
            };
        }

        impl rt::Codec for $name {
            fn read(reader: rt::Reader<'_>) -> Result<Self, rt::Misread> {
                let mut fields = reader.fields(Self::SHAPE);
                let model = Self {
                    $($required: match fields.required() {
                        Some(value) => value,
                        None => return fields.fail(),
                    },)*
                    $($field: fields.optional(),)*
                    $($entries: fields.entries({
                        static PATTERNS: [rt::Pattern; [$(stringify!($pattern)),*].len()] = [$($pattern),*];
                        &PATTERNS
                    }),)?
                    extra: fields.extra(),
                };
                fields.finish(model)
            }

            fn view(&self) -> rt::View<'_> {
                rt::View::object(Self::SHAPE, &[$(&self.$required,)* $(&self.$field),*], &[$(&self.$entries,)? &self.extra])
            }
        }

        rt::model!($name);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __union {
    ($name:ident { $($index:literal => $variant:ident),* } $(else $other:ident)?) => {
        impl rt::Codec for $name {
            fn read(reader: rt::Reader<'_>) -> Result<Self, rt::Misread> {
                $(if reader.has_unknown_tag(Self::ARMS) {
                    return reader.arm(Self::$other);
                })?
                reader.union(Self::ARMS, |arm, reader| match arm {
                    $($index => reader.arm(Self::$variant),)*
                    _ => Err(reader.no_such_arm()),
                })
            }

            fn view(&self) -> rt::View<'_> {
                match self {
                    $(Self::$variant(value) => rt::View::Arm(&Self::ARMS[$index], value),)*
                    $(Self::$other(value) => rt::Codec::view(value),)?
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

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Ok(Self::from(text))
            }
        }

        impl ::core::hash::Hash for $name {
            fn hash<H: ::core::hash::Hasher>(&self, state: &mut H) {
                ::core::hash::Hash::hash(self.as_str(), state)
            }
        }

        impl ::core::fmt::Display for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl rt::Codec for $name {
            fn read(reader: rt::Reader<'_>) -> Result<Self, rt::Misread> {
                reader.listed()
            }

            fn view(&self) -> rt::View<'_> {
                rt::View::Text(self.as_str())
            }
        }

        rt::model!($name);
    };
}
