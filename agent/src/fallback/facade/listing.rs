//! The calls of `list_products`: for a buyer's listing, and to look products up.

use std::collections::{BTreeSet, HashMap};

use adcp::Json;

use super::call::Call;
use super::draft::{Draft, keep};
use super::members::LISTED;
use super::pages::DEFAULT_SIZE;
use super::product::{Findings, Wanted, to_old};
use crate::fallback::feed::{MAX_PAGES, is_same_feed, is_unchanged};
use crate::fallback::rows::{self, LIST_PRODUCTS, LISTING, put};
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list as array};

const MAX_RESULTS: u64 = 100;
const VERSIONS: [&str; 2] = ["feed_version", "pricing_version"];

/// Some products, all from one version of the feed.
pub(super) struct Feed {
    pub products: HashMap<String, Json>,
    /// Its `feed_version`, and any `pricing_version`.
    pub versions: Object,
    is_whole: bool,
}

/// Answers `get_products` with one page of the feed.
pub(super) async fn list(
    call: &mut Call<'_>,
    mut draft: Draft,
    old: &Object,
    is_wholesale: bool,
) -> Result<Object, AdcpError> {
    // The two tools have different defaults, and the buyer counts on the old one.
    draft.request.insert("max_results", DEFAULT_SIZE);
    for (new, from) in LISTING {
        let value = old.at(&Vec::from_iter(from.split('/').skip(1)));
        (draft.request).extend(value.map(|value| (new.trim_start_matches('/'), value.clone())));
    }
    draft.copy(old, "if_pricing_version");
    let wanted = Wanted::new(&draft.shape.search);

    let mut page = call.read(&mut draft).await?;
    let is_shown = |call: &Call, page: &Object| {
        (page.items(&["products"]).iter()).any(|product| wanted.admits(call, product))
    };
    // Many buyers would take an empty page for the end, so one that our filter empties is passed.
    for _ in 1..MAX_PAGES {
        let can_pass = wanted.is_filter() && !page.contains_key("incomplete");
        if !can_pass || !page.contains_key("next_cursor") || is_shown(call, &page) {
            break;
        }
        page = next_page(call, &mut draft, &page).await?;
    }

    let mut findings = Findings::default();
    let mut response = frame(&page, &mut findings.losses);
    // The versions are those of a feed, which the answer to a brief is not.
    if !is_wholesale {
        response.remove("wholesale_feed_version");
        response.remove("pricing_version");
    }
    if is_unchanged(&page) {
        response.insert("unchanged", true);
        findings.add_to(call, &mut response);
        return Ok(response);
    }

    let mut products = Vec::new();
    for (index, product) in page.items(&["products"]).iter().enumerate() {
        if wanted.admits(call, product) {
            let at = format!("/products/{index}");
            let product = to_old(call, product, &at, &mut findings);
            findings.lacks_products |= product.is_none();
            products.extend(product);
        }
    }
    response.insert("products", products);
    wanted.confirm(&mut response);
    findings.add_to(call, &mut response);
    Ok(response)
}

/// The old response around a page's products.
fn frame(page: &Object, losses: &mut Vec<String>) -> Object {
    let mut moved = Json::from(Object::from([("status", "completed")]));
    if !is_unchanged(page) {
        put(
            &mut moved,
            "/pagination/has_more",
            page.contains_key("next_cursor").into(),
        );
    }
    for (new, old) in rows::LISTED {
        if let Some(value) = page.get(new.trim_start_matches('/')) {
            put(&mut moved, old, value.clone());
        }
    }
    let mut response = moved.as_object().cloned().unwrap_or_default();
    response.extend(keep(page, "", &LISTED, losses));
    response
}

/// The page after `page`, which must be of the same feed.
async fn next_page(
    call: &mut Call<'_>,
    query: &mut Draft,
    page: &Object,
) -> Result<Object, AdcpError> {
    (query.request).extend(
        page.get("next_cursor")
            .map(|cursor| ("cursor", cursor.clone())),
    );
    let next = call.read(query).await?;
    if !is_same_feed(page, &next) {
        return Err(unavailable(
            "the seller's products changed while they were read",
        ));
    }
    Ok(next)
}

/// Reads the feed of `scope` until it has every one of `ids`, or ends.
pub(super) async fn look_up(
    call: &mut Call<'_>,
    scope: Object,
    ids: BTreeSet<&str>,
) -> Result<Feed, AdcpError> {
    let mut query = call.draft(LIST_PRODUCTS);
    query.request = scope;
    let criteria = Object::from([("product_ids", array(ids.iter().copied()))]);
    query.request.insert("criteria", criteria);
    query.request.insert("max_results", MAX_RESULTS);
    let mut page = call.read(&mut query).await?;
    let versions = (VERSIONS.into_iter()).filter_map(|name| Some((name, page.get(name)?.clone())));
    let mut feed = Feed {
        products: HashMap::new(),
        versions: versions.collect(),
        is_whole: true,
    };
    for number in 0..MAX_PAGES {
        if number > 0 {
            page = next_page(call, &mut query, &page).await?;
        }
        feed.is_whole &= (page.items(&["incomplete"]).iter())
            .all(|gap| matches!(gap.text(&["scope"]), Some("forecast" | "pricing")));
        for product in page.items(&["products"]) {
            if let Some(id) = product.text(&["product_id"]).filter(|id| ids.contains(id)) {
                feed.products.insert(id.to_owned(), product.clone());
            }
        }
        if feed.products.len() == ids.len() || !page.contains_key("next_cursor") {
            return Ok(feed);
        }
    }
    Err(unavailable(
        "the seller's products could not be read to the end",
    ))
}

impl Feed {
    /// The error for a product that was not found. A partial feed does not show that there is none.
    pub fn lacks(&self, field: String) -> AdcpError {
        if !self.is_whole {
            return unavailable("the seller could not list all of its products");
        }
        AdcpError::new("PRODUCT_NOT_FOUND", "no product has this id").with_field(field)
    }
}

fn unavailable(message: &str) -> AdcpError {
    AdcpError::new("SERVICE_UNAVAILABLE", message)
}
