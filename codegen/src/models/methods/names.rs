//! Keeps a new method from taking a name that is in use.

use std::collections::HashSet;

use crate::models::idents;
use crate::models::model::{Kind, Presence};

/// What models have from their constructors, their codecs and their traits. A method of the type
/// itself would hide a trait's.
const RELEASED: [&str; 27] = [
    "as_mut",
    "as_ref",
    "borrow",
    "borrow_mut",
    "cast",
    "clone",
    "clone_from",
    "clone_into",
    "default",
    "deserialize",
    "eq",
    "fmt",
    "from",
    "from_json",
    "hash",
    "into",
    "ne",
    "new",
    "serialize",
    "to_json",
    "to_owned",
    "to_string",
    "try_from",
    "try_into",
    "type_id",
    "validate",
    "with_entry",
];

/// The names of one type's methods.
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn released(kind: &Kind) -> Self {
        let Kind::Struct(structure) = kind else {
            return Self(HashSet::new());
        };
        let fields = structure.fields.iter().zip(idents::of_struct(structure));
        let optional = fields.filter(|(field, _)| field.presence != Presence::Required);
        Self(optional.map(|(_, name)| idents::setter(&name)).collect())
    }

    /// Adds underscores until the name is free.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while RELEASED.contains(&&*name) || !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }
}
