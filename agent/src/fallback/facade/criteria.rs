//! The `criteria` of a new request, from the members at the root of `get_products`.

use std::collections::BTreeMap;

use adcp::Json;

use super::draft::Draft;
use super::members::{DISCOVERY_CATALOG, FILTERS};
use crate::fallback::rows::{CRITERIA, put};
use crate::protocol::digest::canonical_digest;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::Object;

/// The digest of each criterion, by its pointer in the old request. One that was sent empty has
/// none. The values are not kept, since they may hold a list's token.
pub(super) type Asked = BTreeMap<String, Option<String>>;

const OFFER_FILTERS: &str = "/offer_filters";
/// The old members that share that criterion, so that to replace one is to replace both.
const SHARERS: [&str; 2] = ["/filters", "/property_list"];

pub(super) fn gather(draft: &mut Draft, old: &Object) -> Option<Json> {
    let mut criteria = None;
    // The rows that lead deeper come first, so from the end each finds its parent in place.
    for (new, from) in rows().rev() {
        let value = match (from, old.get(from.trim_start_matches('/'))) {
            (_, None) => continue,
            (_, Some(Json::Array(items))) if items.is_empty() => continue,
            ("/filters", Some(filters)) => match draft.sort_value(filters, from, &FILTERS) {
                none if none.is_empty() => continue,
                filters => filters.into(),
            },
            ("/catalog", Some(catalog)) => {
                if catalog.get("catalog_id").is_none() {
                    draft.refuse(from);
                }
                draft.sort_value(catalog, from, &DISCOVERY_CATALOG).into()
            }
            (_, Some(value)) => value.clone(),
        };
        put(
            criteria.get_or_insert_with(|| Object::new().into()),
            new,
            value,
        );
    }
    criteria
}

/// What `old` asks for. `criteria` is what [`gather`] has made of it.
pub(super) fn digests(old: &Object, criteria: Option<&Json>) -> Result<Asked, AdcpError> {
    let mut asked = Asked::new();
    for (new, from) in rows().filter(|(_, from)| old.contains_key(from.trim_start_matches('/'))) {
        let mut value = criteria.and_then(|all| all.pointer(new)).cloned();
        if let Some(Json::Object(filters)) = value.as_mut().filter(|_| new == OFFER_FILTERS) {
            filters.remove("property_list");
            if filters.is_empty() {
                value = None;
            }
        }
        asked.insert(
            from.to_owned(),
            value.as_ref().map(canonical_digest).transpose()?,
        );
    }
    Ok(asked)
}

/// The criteria in which a refinement differs from its source. Buyers often repeat some of their
/// first request around the entries, and in both tools what they leave out stays in force.
pub(super) fn changed(asked: &Asked, source: &Asked) -> Vec<String> {
    let differs = |(from, own): &(&String, &Option<String>)| own.as_ref() != digest(source, from);
    Vec::from_iter(asked.iter().filter(differs).map(|(from, _)| from.clone()))
}

/// The `criteria` of a revision, if it changes any. Refuses a change that they would not make, or
/// would not make alone.
pub(super) fn revised(draft: &mut Draft, source: &Asked, given: Option<&Json>) -> Option<Json> {
    let asked = draft.shape.search.asked.clone();
    let changed = changed(&asked, source);
    if changed.is_empty() {
        return None;
    }
    let mut criteria = given.cloned().unwrap_or_else(|| Object::new().into());
    let is_left_out = |from: &str| digest(source, from).is_some() && !asked.contains_key(from);
    let would_lose_one = SHARERS.into_iter().any(is_left_out);
    let mut replaces_filters = false;
    for from in changed {
        let is_shared = SHARERS.contains(&&*from);
        replaces_filters |= is_shared;
        // A revision can empty no criterion but the filters.
        if (is_shared && would_lose_one) || (!is_shared && digest(&asked, &from).is_none()) {
            draft.refuse(from);
        }
    }
    let members = criteria.as_object_mut()?;
    if !replaces_filters {
        members.remove("offer_filters");
    } else if !members.contains_key("offer_filters") {
        members.insert("offer_filters", Object::new());
    }
    (!members.is_empty()).then_some(criteria)
}

fn digest<'a>(asked: &'a Asked, from: &str) -> Option<&'a String> {
    asked.get(from)?.as_ref()
}

/// With pointers into the `criteria` on their left.
fn rows() -> impl DoubleEndedIterator<Item = (&'static str, &'static str)> {
    (CRITERIA.into_iter()).map(|(new, from)| (new.trim_start_matches("/criteria"), from))
}
