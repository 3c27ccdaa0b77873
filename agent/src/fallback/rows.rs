//! Where the new tools keep what the old ones did. Buyers read the rows from left to right, and
//! sellers from right to left.

use adcp::Json;

use crate::protocol::tree::Object;

pub(super) const GET_PRODUCTS: &str = "get_products";
pub(super) const CREATE_MEDIA_BUY: &str = "create_media_buy";
pub(super) const UPDATE_MEDIA_BUY: &str = "update_media_buy";

pub(super) const LIST_PRODUCTS: &str = "list_products";
pub(super) const REQUEST_PROPOSALS: &str = "request_proposals";
pub(super) const REFINE_PROPOSALS: &str = "refine_proposals";
pub(super) const ACCEPT_PROPOSAL: &str = "accept_proposal";
pub(super) const BUY_PRODUCTS: &str = "buy_products";
pub(super) const CONTROL_MEDIA_BUY: &str = "control_media_buy";

/// A JSON Pointer into a new tool's message, and the one into the old tool's that means the same.
/// Of two rows that overlap, the deeper is first.
pub(super) type Row = (&'static str, &'static str);

/// The request of `list_products`, beside its criteria.
pub(super) const LISTING: [Row; 3] = [
    ("/cursor", "/pagination/cursor"),
    ("/max_results", "/pagination/max_results"),
    ("/if_feed_version", "/if_wholesale_feed_version"),
];

/// The criteria of `list_products` and `request_proposals`.
pub(super) const CRITERIA: [Row; 9] = [
    ("/criteria/offer_filters/property_list", "/property_list"),
    ("/criteria/offer_filters", "/filters"),
    ("/criteria/policy_ids", "/required_policies"),
    ("/criteria/catalog", "/catalog"),
    ("/criteria/targeting_overlay", "/targeting_overlay"),
    (
        "/criteria/media_buy_frequency_cap",
        "/media_buy_frequency_cap",
    ),
    (
        "/criteria/required_overlay_support",
        "/required_overlay_support",
    ),
    (
        "/criteria/required_media_buy_support",
        "/required_media_buy_support",
    ),
    ("/criteria/acceptance_context", "/acceptance_context"),
];

/// The response of `list_products`.
pub(super) const LISTED: [Row; 2] = [
    ("/feed_version", "/wholesale_feed_version"),
    ("/next_cursor", "/pagination/cursor"),
];

/// The requests of `buy_products` and `accept_proposal`.
pub(super) const PURCHASE: [Row; 2] = [
    ("/purchases", "/packages"),
    ("/purchase_order_ref", "/po_number"),
];

/// Follows the first of `rows` that holds `pointer`, from its left to its right.
pub(super) fn follow<'a>(
    rows: impl IntoIterator<Item = (&'a str, &'a str)>,
    pointer: &str,
) -> Option<String> {
    rows.into_iter()
        .find_map(|(from, to)| Some(format!("{to}{}", below(pointer, from)?)))
}

/// What is left of `pointer` after `outer`, if it leads to that value or into it.
pub(super) fn below<'a>(pointer: &'a str, outer: &str) -> Option<&'a str> {
    (pointer.strip_prefix(outer)).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Sets a member, and makes the objects on the way to it.
pub(super) fn put(tree: &mut Json, pointer: &str, value: Json) {
    let Some((outer, name)) = pointer.rsplit_once('/') else {
        return;
    };
    if tree.pointer(outer).is_none() {
        put(tree, outer, Object::new().into());
    }
    if let Some(Json::Object(object)) = tree.pointer_mut(outer) {
        object.insert(name, value);
    }
}
