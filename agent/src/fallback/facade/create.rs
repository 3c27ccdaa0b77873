//! `create_media_buy`, by `buy_products` or by `accept_proposal`.

use std::collections::HashMap;

use adcp::Json;

use super::call::Call;
use super::draft::Draft;
use super::members::{CREATE_WITH_PACKAGES, CREATE_WITH_PROPOSAL, PACKAGE, PACKAGE_CATALOG};
use super::pins::Pinned;
use super::{account, listing, proposal};
use crate::fallback::rows::{ACCEPT_PROPOSAL, BUY_PRODUCTS, LIST_PRODUCTS};
use crate::formats::{OfferedFormats, Unselectable};
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list};

const REFERENCES: &str = "format_option_refs";

pub(super) async fn create_media_buy(
    call: &mut Call<'_>,
    old: &Object,
) -> Result<Object, AdcpError> {
    if old.contains_key("proposal_id") {
        accept(call, old).await
    } else {
        buy(call, old).await
    }
}

async fn buy(call: &mut Call<'_>, old: &Object) -> Result<Object, AdcpError> {
    let mut draft = call.draft(BUY_PRODUCTS);
    draft.request = draft.sort(old, "", &CREATE_WITH_PACKAGES);
    let scope = account::scope(&mut draft, old);
    draft.request.extend(scope.clone());
    order(&mut draft, old);
    // Before the release of the new tools it served only proposals, and limited no package.
    if call.backend.buyers_release().tool(BUY_PRODUCTS).is_none()
        && draft.request.remove("total_budget").is_some()
    {
        draft.lose("/total_budget");
    }
    let packages = old.items(&["packages"]);
    let can_buy = call.backend.can_run(BUY_PRODUCTS) && call.backend.can_run(LIST_PRODUCTS);
    if packages.is_empty() || !can_buy {
        draft.refuse("/packages");
    }
    let mut purchases = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        let at = format!("/packages/{index}");
        let mut purchase = draft.sort_value(package, &at, &PACKAGE);
        if package.is_true(&["paused"]) {
            draft.refuse(format!("{at}/paused"));
        }
        let new = format!("/purchases/{index}");
        bid_and_catalogs(&mut draft, package, &mut purchase, [&new, &at]);
        purchases.push(purchase);
    }
    draft.check()?;

    let mut pinned = Pinned::new(&draft, old)?;
    let mut found = match pinned.recall(call).await? {
        Some(found) => found,
        None => {
            let found = look_up_offers(call, &mut draft, scope, packages).await?;
            pinned.keep(call, found).await?
        }
    };
    let edits = found.remove("purchases").unwrap_or(Json::Null);
    for (index, (purchase, package)) in purchases.iter_mut().zip(packages).enumerate() {
        edit(&mut draft, purchase, package, &edits[index], index);
    }
    draft.request.extend(found);
    draft.request.insert("purchases", list(purchases));
    pinned.act(call, draft).await
}

async fn accept(call: &mut Call<'_>, old: &Object) -> Result<Object, AdcpError> {
    let mut draft = call.draft(ACCEPT_PROPOSAL);
    draft.request = draft.sort(old, "", &CREATE_WITH_PROPOSAL);
    let scope = account::scope(&mut draft, old);
    draft.copy(&scope, "account");
    order(&mut draft, old);
    if old.is_true(&["paused"]) {
        draft.refuse("/paused");
    }
    if !call.backend.can_run(ACCEPT_PROPOSAL) {
        draft.refuse("/proposal_id");
    }
    draft.check()?;

    let mut pinned = Pinned::new(&draft, old)?;
    let found = match pinned.recall(call).await? {
        Some(found) => found,
        None => {
            let found = proposal::to_accept(call, &mut draft, old).await?;
            pinned.keep(call, found).await?
        }
    };
    draft.request.extend(found);
    pinned.act(call, draft).await
}

/// What both new tools take from the root.
fn order(draft: &mut Draft, old: &Object) {
    draft.derive_key(old);
    // The old tool takes a blank for none, and the new ones refuse it.
    let given = |name| old.get(name).filter(|value| value.as_str() != Some(""));
    let reference = given("po_number").cloned();
    (draft.request).extend(reference.map(|reference| ("purchase_order_ref", reference)));
    // A governance context names its plan. Without one, the buy would escape the plan's checks.
    match (given("plan_id"), old.get("governance_context")) {
        (Some(_), Some(_)) => draft.lose("/plan_id"),
        (Some(_), None) => draft.refuse("/plan_id"),
        (None, _) => {}
    }
}

/// Respells what a new package and a changed one both have. `places` are the new and the old.
pub(super) fn bid_and_catalogs(draft: &mut Draft, old: &Json, new: &mut Object, places: [&str; 2]) {
    let [to, from] = places;
    // No product that a facade shows has `max_bid`, so a bid is exact and not a ceiling.
    if let Some(bid) = old.get("bid_price") {
        let place = format!("{from}/bid_price");
        let policy = new.insert("bidding", Object::from([("bid_amount", bid.clone())]));
        if policy.is_some_and(|policy| !policy.is_null()) {
            draft.refuse(&place);
        }
        draft.shape.moved(format!("{to}/bidding"), Some(place));
    }
    let mut ids = Vec::new();
    for (index, catalog) in old.items(&["catalogs"]).iter().enumerate() {
        let at = format!("{from}/catalogs/{index}");
        draft.sort_value(catalog, &at, &PACKAGE_CATALOG);
        match catalog.get("catalog_id") {
            Some(id) => ids.push(id.clone()),
            None => draft.refuse(at),
        }
    }
    if !ids.is_empty() {
        new.insert("catalog_ids", ids);
        (draft.shape).moved(
            format!("{to}/catalog_ids"),
            Some(format!("{from}/catalogs")),
        );
    }
}

/// The feed's versions, and under `purchases` how each purchase depends on its product.
async fn look_up_offers(
    call: &mut Call<'_>,
    draft: &mut Draft,
    scope: Object,
    packages: &[Json],
) -> Result<Object, AdcpError> {
    let ids = packages.iter().filter_map(|it| it.text(&["product_id"]));
    let mut feed = listing::look_up(call, scope, ids.collect()).await?;
    let (mut formats, mut edits) = (HashMap::new(), Vec::new());
    for (index, package) in packages.iter().enumerate() {
        let place = |member| format!("/packages/{index}/{member}");
        let id = package.text(&["product_id"]).unwrap_or_default();
        let product = (feed.products.get(id)).ok_or_else(|| feed.lacks(place("product_id")))?;
        let mut edit = Object::new();

        if OfferedFormats::are_needed_by(package) {
            let offered = (formats.entry(id)).or_insert_with(|| call.backend.formats_of(product));
            match offered.select(package) {
                Ok(selection) => {
                    edit.insert(REFERENCES, selection.references.unwrap_or(Json::Null));
                    edit.extend(selection.is_wider.then_some(("is_wider", true)));
                }
                Err(Unselectable::Unnamed(member)) => {
                    draft.refuse(place(member));
                }
                Err(Unselectable::Conflicting(member)) => {
                    let message = "the package's selectors name different formats";
                    let error = AdcpError::new("CONFLICTING_SELECTORS", message);
                    return Err(error.with_field(place(member)));
                }
            }
        }

        // The old tool ignores a bid for a fixed price, and the new one refuses it.
        let mut prices = product.items(&["pricing_options"]).iter();
        let price =
            prices.find(|it| it.get("pricing_option_id") == package.get("pricing_option_id"));
        let fixed = price.and_then(|price| price.get("fixed_price")?.as_number());
        match fixed.zip(package.get("bid_price").and_then(Json::as_number)) {
            Some((fixed, bid)) if bid < fixed => draft.refuse(place("bid_price")),
            Some(_) => drop(edit.insert("is_fixed_price", true)),
            None => {}
        }
        edits.push(edit);
    }
    draft.check()?;
    feed.versions.insert("purchases", list(edits));
    Ok(feed.versions)
}

fn edit(draft: &mut Draft, purchase: &mut Object, package: &Json, edit: &Json, index: usize) {
    let place = |member| format!("/packages/{index}/{member}");
    match edit.get(REFERENCES) {
        Some(Json::Null) => drop(purchase.remove(REFERENCES)),
        Some(references) => {
            purchase.insert(REFERENCES, references.clone());
            let mut selectors = [REFERENCES, "format_ids", "format_kind"].into_iter();
            let source = selectors.find(|name| package.get(name).is_some());
            (draft.shape).moved(
                format!("/purchases/{index}/{REFERENCES}"),
                source.map(place),
            );
        }
        None => {}
    }
    if edit.is_true(&["is_wider"]) {
        draft.lose(place("format_ids"));
    }
    if edit.is_true(&["is_fixed_price"]) {
        purchase.remove("bidding");
        draft.lose(place("bid_price"));
    }
}
