//! `Debug`, `==` and `Hash`, for every model at once.

use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};

use super::Codec;
use super::view::{Object, View};

/// Shows only the members that are present, under their names on the wire.
pub fn debug(model: &dyn Codec, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    model.view().fmt(f)
}

/// Compares two values of one type. The order of a map's keys does not count.
pub fn equal(left: &dyn Codec, right: &dyn Codec) -> bool {
    are_equal(left.view(), right.view())
}

/// Values that are [`equal`] hash alike.
pub fn hash(model: &dyn Codec, state: &mut dyn Hasher) {
    hash_view(model.view(), state);
}

impl Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Absent => f.write_str("None"),
            Self::Null => f.write_str("Null"),
            Self::Flag(flag) => flag.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(list) => f.debug_list().entries(list.items()).finish(),
            Self::Object(object) => debug_object(object, None, f),
            Self::Arm(arm, value) => f.debug_tuple(arm.name).field(&value.view()).finish(),
            Self::Wrapped(&"", json) => match unwrapped(json.view()) {
                Self::Object(object) => debug_object(object, Some(""), f),
                other => other.fmt(f),
            },
            Self::Wrapped(name, value) => f.debug_tuple(name).field(&value.view()).finish(),
        }
    }
}

/// Given a `name`, a map is shown as a struct.
fn debug_object(object: &dyn Object, name: Option<&str>, f: &mut fmt::Formatter) -> fmt::Result {
    let (members, outline) = object.members();
    let Some(name) = outline.shape.map(|shape| shape.name).or(name) else {
        return f.debug_map().entries(members).finish();
    };
    let mut fields = f.debug_struct(name);
    for (key, value) in members {
        fields.field(&key.escape_debug().to_string(), &value);
    }
    fields.finish()
}

pub(super) fn unwrapped(mut view: View<'_>) -> View<'_> {
    while let View::Wrapped(_, value) = view {
        view = value.view();
    }
    view
}

fn are_equal(left: View, right: View) -> bool {
    match (unwrapped(left), unwrapped(right)) {
        (View::Absent | View::Null, View::Absent | View::Null) => true,
        (View::Flag(left), View::Flag(right)) => left == right,
        (View::Number(left), View::Number(right)) => left == right,
        (View::Text(left), View::Text(right)) => left == right,
        (View::Arm(left_arm, left), View::Arm(right_arm, right)) => {
            left_arm.name == right_arm.name && equal(left, right)
        }
        (View::List(left), View::List(right)) => {
            let mut others = right.items();
            let is_next = |item| others.next().is_some_and(|other| are_equal(item, other));
            left.items().all(is_next) && others.next().is_none()
        }
        (View::Object(left), View::Object(right)) => {
            let ((mut left, outline), (mut right, other)) = (left.members(), right.members());
            if (left.len(), outline.undeclared) != (right.len(), other.undeclared) {
                return false;
            }
            left.sort_by_key(|(key, _)| *key);
            right.sort_by_key(|(key, _)| *key);
            (left.into_iter().zip(right))
                .all(|(left, right)| left.0 == right.0 && are_equal(left.1, right.1))
        }
        _ => false,
    }
}

/// Each value starts with its kind, and a list or an object has an end, so no value's stream is the
/// start of another's.
fn hash_view(view: View, mut state: &mut dyn Hasher) {
    match view {
        View::Wrapped(_, value) => hash(value, state),
        View::Absent | View::Null => state.write_u8(b'0'),
        View::Flag(flag) => (b'?', flag).hash(&mut state),
        View::Number(number) => (b'#', number).hash(&mut state),
        View::Text(text) => (b'"', text).hash(&mut state),
        View::Arm(arm, value) => {
            (b'|', arm.name).hash(&mut state);
            hash(value, state);
        }
        View::List(list) => {
            state.write_u8(b'[');
            list.items().for_each(|item| hash_view(item, state));
            state.write_u8(b']');
        }
        View::Object(object) => {
            let (mut members, _) = object.members();
            members.sort_by_key(|(key, _)| *key);
            (b'{', members.len()).hash(&mut state);
            for (key, value) in members {
                key.hash(&mut state);
                hash_view(value, state);
            }
        }
    }
}
