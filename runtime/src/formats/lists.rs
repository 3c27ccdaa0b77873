//! Lists of formats, which name none twice.

use std::collections::HashSet;
use std::hash::Hash;

use super::id::LegacyId;
use crate::model::Json;

/// The first of each set of items that have the same key, in order.
pub(super) fn without_repeats_by<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > 1 {
        let mut seen = HashSet::new();
        items.retain(|item| seen.insert(key(item)));
    }
    items
}

pub(super) fn without_repeats<T: Clone + Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    without_repeats_by(items, T::clone)
}

pub(super) fn value_list(values: impl IntoIterator<Item = Json>) -> Json {
    Json::Array(without_repeats(values))
}

pub(super) fn distinct<'a>(ids: impl IntoIterator<Item = &'a LegacyId>) -> Vec<&'a LegacyId> {
    without_repeats_by(ids, |id| id.key())
}

pub(super) fn id_list<'a>(ids: impl IntoIterator<Item = &'a LegacyId>) -> Json {
    Json::Array(distinct(ids).iter().map(|id| id.json().clone()).collect())
}
