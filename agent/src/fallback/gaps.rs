//! What a result lacks, and how its `incomplete` says so.

use std::collections::HashSet;

use adcp::Json;

use crate::protocol::tree::{Lookup, Object};

/// Something that the seller has and the result lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    Product,
    Price,
    Proposal,
    Unreachable,
    /// The seller gave errors, for which a listing has no room.
    Errors,
}

impl Gap {
    /// The gap that the omission of this value leaves.
    pub fn at(pointer: &str) -> Option<Self> {
        let pointer = pointer.strip_prefix("/result").unwrap_or(pointer);
        match pointer.split('/').collect::<Vec<_>>()[..] {
            ["", "products"] | ["", "products", _] => Some(Self::Product),
            ["", "products", _, "pricing_options"] | ["", "products", _, "pricing_options", _] => {
                Some(Self::Price)
            }
            _ => None,
        }
    }

    /// Its entry in `incomplete`.
    pub fn entry(self) -> Json {
        let (scope, description) = match self {
            Self::Product => (
                "products",
                "A product could not be read or converted, and was left out.",
            ),
            Self::Price => (
                "pricing",
                "A price could not be read or converted, and was left out.",
            ),
            Self::Proposal => (
                "proposals",
                "A proposal could not be converted, and was left out.",
            ),
            Self::Unreachable => (
                "products",
                "The seller has more products, which no cursor here reaches.",
            ),
            Self::Errors => ("products", "The seller gave errors beside these products."),
        };
        Object::from([("scope", scope), ("description", description)]).into()
    }
}

/// Adds entries to a response's `incomplete`, each once.
pub(super) fn mark(response: &mut Object, entries: impl IntoIterator<Item = Json>) {
    let mut all = response.items(&["incomplete"]).to_vec();
    all.extend(entries);
    let mut seen = HashSet::new();
    all.retain(|entry| seen.insert(entry.clone()));
    if !all.is_empty() {
        response.insert("incomplete", all);
    }
}
