//! A model as JSON sees it, and the writers on top of that.

use std::collections::HashSet;
use std::fmt::{self, Write};

use super::arms::Arm;
use super::reader::Shape;
use super::{Codec, Number};
use crate::MAX_DEPTH;
use crate::error::Error;
use crate::json::{Tally, push_key, push_string};

pub enum View<'a> {
    Null,
    Flag(bool),
    Number(&'a Number),
    Text(&'a str),
    List(Vec<&'a dyn Codec>),
    /// The members that are present, and how many at the end come from a map that a user fills.
    Object {
        name: &'static str,
        members: Vec<(&'a str, &'a dyn Codec)>,
        undeclared: usize,
    },
    Arm(&'static Arm, &'a dyn Codec),
}

impl<'a> View<'a> {
    /// `maps` hold the members that the shape does not declare.
    pub fn object(shape: &'static Shape, fields: &[&'a dyn Codec], maps: &[&'a dyn Codec]) -> Self {
        let constants = shape
            .constants
            .iter()
            .map(|(name, constant)| (*name, constant as &dyn Codec));
        let fields = shape.members.iter().copied().zip(fields);
        let fields = fields
            .filter_map(|(name, field)| Some((name, field.as_option().unwrap_or(Some(*field))?)));
        let mut members = Vec::with_capacity(shape.constants.len() + shape.members.len());
        members.extend(constants.chain(fields));
        let declared = members.len();
        for map in maps {
            if let Self::Object {
                members: entries, ..
            } = map.view()
            {
                members.extend(entries);
            }
        }
        Self::Object {
            name: shape.name,
            undeclared: members.len() - declared,
            members,
        }
    }

    /// Fails if this value itself cannot be written.
    pub(super) fn check(&self, depth: usize) -> Result<(), Error> {
        let Some((key, reason)) = self.fault(depth) else {
            return Ok(());
        };
        let error = Error::invalid_input(String::new(), reason);
        Err(match key {
            Some(key) => under(key, &error),
            None => error,
        })
    }

    /// Why this value itself cannot be written, with the key at fault if there is one.
    pub(super) fn fault(&self, depth: usize) -> Option<(Option<&'a str>, &'static str)> {
        match self {
            Self::Number(number) if !number.is_finite() => Some((None, "the number is not finite")),
            Self::List(_) | Self::Object { .. } if depth > MAX_DEPTH => {
                Some((None, "nesting is over the limit of 128 levels"))
            }
            Self::Object {
                members,
                undeclared: 1..,
                ..
            } => {
                let mut keys = HashSet::new();
                let (key, _) = members.iter().find(|(key, _)| !keys.insert(*key))?;
                Some((Some(key), "this member is set, and is in `extra` too"))
            }
            _ => None,
        }
    }
}

/// Shows only the members that are present, under their names on the wire.
pub fn debug(model: &dyn Codec, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match model.view() {
        View::Object { name, members, .. } => {
            let mut object = f.debug_struct(name);
            for (key, value) in members {
                object.field(&key.escape_debug().to_string(), &value);
            }
            object.finish()
        }
        View::Arm(arm, value) => f.debug_tuple(arm.name).field(&value).finish(),
        View::Text(text) => write!(f, "{text:?}"),
        _ => Err(fmt::Error),
    }
}

/// Compares two values of one type. The order of a map's keys does not count.
pub fn equal(left: &dyn Codec, right: &dyn Codec) -> bool {
    match (left.view(), right.view()) {
        (View::Null, View::Null) => true,
        (View::Flag(left), View::Flag(right)) => left == right,
        (View::Number(left), View::Number(right)) => left == right,
        (View::Text(left), View::Text(right)) => left == right,
        (View::Arm(left_arm, left), View::Arm(right_arm, right)) => {
            left_arm.name == right_arm.name && equal(left, right)
        }
        (View::List(left), View::List(right)) => {
            left.len() == right.len()
                && left
                    .into_iter()
                    .zip(right)
                    .all(|(left, right)| equal(left, right))
        }
        (
            View::Object {
                members: mut left,
                undeclared,
                ..
            },
            View::Object {
                members: mut right,
                undeclared: other,
                ..
            },
        ) => {
            left.sort_by_key(|(key, _)| *key);
            right.sort_by_key(|(key, _)| *key);
            (left.len(), undeclared) == (right.len(), other)
                && left
                    .into_iter()
                    .zip(right)
                    .all(|(left, right)| left.0 == right.0 && equal(left.1, right.1))
        }
        _ => false,
    }
}

pub(super) fn to_json(model: &dyn Codec) -> Result<String, Error> {
    let mut json = String::with_capacity(256);
    write(model, 1, &mut json)?;
    Tally::add_write(json.len());
    Ok(json)
}

fn write(model: &dyn Codec, depth: usize, json: &mut String) -> Result<(), Error> {
    let view = model.view();
    view.check(depth)?;
    match view {
        View::Null => json.push_str("null"),
        View::Flag(flag) => json.push_str(if flag { "true" } else { "false" }),
        View::Number(number) => {
            // Writing to a string cannot fail.
            let _ = write!(json, "{number}");
        }
        View::Text(text) => push_string(json, text),
        View::Arm(_, value) => return write(value, depth, json),
        View::List(items) => {
            json.push('[');
            for (index, item) in items.into_iter().enumerate() {
                json.extend((index > 0).then_some(','));
                write(item, depth + 1, json).map_err(|error| under(&index.to_string(), &error))?;
            }
            json.push(']');
        }
        View::Object { members, .. } => {
            json.push('{');
            for (index, (key, value)) in members.into_iter().enumerate() {
                json.extend((index > 0).then_some(','));
                push_string(json, key);
                json.push(':');
                write(value, depth + 1, json).map_err(|error| under(key, &error))?;
            }
            json.push('}');
        }
    }
    Ok(())
}

#[cold]
pub(super) fn under(key: &str, error: &Error) -> Error {
    let mut pointer = String::new();
    push_key(&mut pointer, key);
    Error::invalid_input(pointer + error.pointer(), error.reason())
}
