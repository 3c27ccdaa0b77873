//! Reads a report and its parts, in their plain forms or their whole ones.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::FORMAT;
use super::texts::{NO_SUBJECT, Text};
use crate::report::{Loss, LossClass, LossReason, Report, Rewrite};
use crate::validate::Problem;

/// Implements `Deserialize` from a map with the listed members, of which those after the `;` are
/// each an `Option`. Any other member is skipped.
macro_rules! deserialize_fields {
    (
        $(#[$meta:meta])*
        $name:ident { $($required:ident: $ty:ty),+; $($optional:ident: $optional_ty:ty),* }
        => $value:expr
    ) => {
        $(#[$meta])*
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Members;

                impl<'de> Visitor<'de> for Members {
                    type Value = $name;

                    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                        f.write_str(concat!("a stored `", stringify!($name), "`"))
                    }

                    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                        $(let mut $required: Option<$ty> = None;)+
                        $(let mut $optional: Option<$optional_ty> = None;)*
                        while let Some(key) = map.next_key::<String>()? {
                            match key.as_str() {
                                $(stringify!($required) => {
                                    read_once(&mut map, &mut $required, stringify!($required))?
                                })+
                                $(stringify!($optional) => {
                                    read_once(&mut map, &mut $optional, stringify!($optional))?
                                })*
                                _ => _ = map.next_value::<IgnoredAny>()?,
                            }
                        }
                        $(let $required = $required
                            .ok_or_else(|| de::Error::missing_field(stringify!($required)))?;)+
                        Ok($value)
                    }
                }

                deserializer.deserialize_map(Members)
            }
        }
    };
}

fn read_once<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    map: &mut A,
    member: &mut Option<T>,
    name: &'static str,
) -> Result<(), A::Error> {
    match member.replace(map.next_value()?) {
        Some(_) => Err(de::Error::duplicate_field(name)),
        None => Ok(()),
    }
}

deserialize_fields! {
    /// From [`Report::whole`], or from the plain form. That names no subject, and its releases are
    /// taken to be those of its first and last losses.
    Report {
        losses: Vec<Loss>, rewrites: Vec<Rewrite>;
        format: KnownFormat, subject: Text, source_version: Text, target_version: Text,
        source_problems: Vec<Problem>, warnings: Vec<Problem>
    } => Report {
        subject: subject.map_or(NO_SUBJECT, |text| text.0),
        versions: [
            (source_version, losses.first().map(|loss| loss.source_version)),
            (target_version, losses.last().map(|loss| loss.target_version)),
        ]
        .map(|(stated, implied)| stated.map(|text| text.0).or(implied).unwrap_or_default()),
        losses,
        rewrites,
        source_problems: source_problems.unwrap_or_default(),
        warnings: warnings.unwrap_or_default(),
    }
}

deserialize_fields! {
    /// From [`Loss::whole`], or from the plain form. That has no class, so the loss is taken to be
    /// [binding](LossClass::Binding).
    Loss {
        pointer: String, source_version: Text, target_version: Text, reason: LossReason;
        format: KnownFormat, class: LossClass
    } => Loss {
        pointer,
        source_version: source_version.0,
        target_version: target_version.0,
        reason,
        class: class.unwrap_or(LossClass::Binding),
    }
}

deserialize_fields! {
    Rewrite { pointer: String, rule: Text; } => Rewrite { pointer, rule: rule.0 }
}

deserialize_fields! {
    Problem { pointer: String, keyword: Text, message: String; }
    => Problem { pointer, keyword: keyword.0, message }
}

struct KnownFormat;

impl<'de> Deserialize<'de> for KnownFormat {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            FORMAT => Ok(Self),
            other => Err(de::Error::custom(format_args!(
                "this is stored in format {other}, and this version of adcp reads format {FORMAT}"
            ))),
        }
    }
}
