//! `apply` and `apply_to`, between a struct and its patch: one with the same members, any of which
//! may be absent or null.

use std::collections::HashMap;

use super::Writer;
use super::catalogue::{Catalogue, RustType};
use crate::models::model::DeclIndex;

const OUTPUT: &str = "Result<(), ::adcp_runtime::Error>";

const RULE: &str = "\
An absent member keeps the stored one, a null clears it, and a value replaces it whole.

# Errors

The result does not have the stored type's shape. The stored value is then unchanged.";

pub(super) struct Pair {
    stored: DeclIndex,
    patch: DeclIndex,
}

/// In the order of their names.
pub(super) fn pairs(catalogue: &Catalogue) -> Vec<Pair> {
    let mut by_keys = HashMap::<_, (Vec<_>, Vec<_>)>::new();
    for index in 0..catalogue.decls.len() {
        let slots = || catalogue.fields(index).map(|(_, slot)| slot);
        let mut keys: Vec<_> = (catalogue.fields(index).map(|(field, _)| &field.key)).collect();
        keys.sort();
        if keys.is_empty() || !slots().all(|slot| slot.is_optional) {
            continue;
        }
        let nullable = slots().filter(|slot| slot.ty.unboxed().name == "Nullable");
        match nullable.count() {
            0 => by_keys.entry(keys).or_default().0.push(index),
            count if count == keys.len() => by_keys.entry(keys).or_default().1.push(index),
            _ => {}
        }
    }
    let mut pairs = Vec::new();
    for (stored, patches) in by_keys.values() {
        for &stored in stored {
            pairs.extend(patches.iter().map(|&patch| Pair { stored, patch }));
        }
    }
    pairs.retain(|pair| {
        catalogue.fields(pair.stored).all(|(field, stored)| {
            let patch = catalogue.field(pair.patch, &field.key);
            patch.is_some_and(|(_, patch)| are_alike(catalogue, &stored.ty, patch.ty.non_null()))
        })
    });
    pairs.sort_by_key(|pair| [pair.stored, pair.patch].map(|index| &catalogue.decls[index].name));
    pairs
}

/// A patch may have a generated type of its own for a member, since the value goes by the wire form.
fn are_alike(catalogue: &Catalogue, left: &RustType, right: &RustType) -> bool {
    let (left, right) = (left.unboxed(), right.unboxed());
    match (&left.argument, &right.argument) {
        (Some(one), Some(other)) => left.name == right.name && are_alike(catalogue, one, other),
        _ => left == right || catalogue.find(left).and(catalogue.find(right)).is_some(),
    }
}

pub(super) fn write(catalogue: &Catalogue, index: DeclIndex, pairs: &[Pair], writer: &mut Writer) {
    for pair in pairs {
        let [stored, patch] = [pair.stored, pair.patch].map(|index| &catalogue.decls[index].name);
        if pair.stored == index {
            writer.function(
                &format!("Applies a patch. {RULE}"),
                "apply",
                &format!("(&mut self, patch: &{patch}) -> {OUTPUT}"),
                "rt::apply(self, patch)",
            );
        } else if pair.patch == index {
            writer.function(
                &format!("Applies this as a patch. {RULE}"),
                "apply_to",
                &format!("(&self, stored: &mut {stored}) -> {OUTPUT}"),
                "rt::apply(stored, self)",
            );
        }
    }
}
