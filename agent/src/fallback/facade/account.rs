//! The account and the brand. A new tool takes the brand once, and only as a key.

use std::collections::BTreeSet;

use adcp::Json;

use super::draft::Draft;
use super::members::BRAND;
use crate::protocol::tree::{Lookup, Object};

/// The `account` and the `brand` of an old request, as a new one has them.
pub(super) fn scope(draft: &mut Draft, old: &Object) -> Object {
    let mut scope = Object::new();
    let brand = (old.get("brand")).map(|brand| key(draft, brand, "/brand"));
    if let Some(mut account) = old.get("account").cloned() {
        if let Some(own) = account.get_mut("brand") {
            *own = key(draft, own, "/account/brand");
        }
        scope.insert("account", account);
    }
    match (brand, scope.at(&["account", "brand"])) {
        (Some(brand), None) => drop(scope.insert("brand", brand)),
        (Some(brand), Some(own)) if !names(&brand, own) => draft.refuse("/brand"),
        _ => {}
    }
    scope
}

/// The brand of a request or a [`scope`].
pub(super) fn brand_of(scope: &Object) -> Option<&Json> {
    scope.at(&["account", "brand"]).or(scope.get("brand"))
}

/// Whether `given` is the brand `known`. Buyers before 3.2 cannot name its countries.
pub(super) fn names(given: &Json, known: &Json) -> bool {
    fn countries(brand: &Json) -> BTreeSet<Option<&str>> {
        brand
            .items(&["countries"])
            .iter()
            .map(Json::as_str)
            .collect()
    }
    (["domain", "brand_id"].iter()).all(|name| given.get(name) == known.get(name))
        && (given.get("countries").is_none() || countries(given) == countries(known))
}

fn key(draft: &mut Draft, brand: &Json, at: &str) -> Json {
    // No new tool takes an override, and a buy without it would run on other terms than the buyer's.
    let overrides = BRAND.mapped.split_ascii_whitespace();
    for name in overrides.filter(|name| brand.get(name).is_some()) {
        let pointer = format!("{at}/{name}");
        if draft.is_discovery() {
            draft.lose(pointer);
        } else {
            draft.refuse(pointer);
        }
    }
    draft.sort_value(brand, at, &BRAND).into()
}
