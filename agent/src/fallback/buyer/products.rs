//! The responses of `list_products` and `request_proposals`, from that of `get_products`.

use std::collections::HashSet;

use adcp::{Json, LossReason, Release};

use super::answer::Translated;
use super::members::has;
use super::{Line, redemption};
use crate::buyer::Outgoing;
use crate::continuations::progress::Progress;
use crate::continuations::report::PurchaseContinuation;
use crate::fallback::gaps::{Gap, mark};
use crate::fallback::rows::{LIST_PRODUCTS, LISTED, REQUEST_PROPOSALS};
use crate::fallback::schema::{Kept, keep_declared};
use crate::protocol::tree::{Lookup, Object};
use crate::store::StoreError;

pub(super) const KEPT_IN_LISTING: &str = "cache_scope context ext pricing_version replayed";
pub(super) const USED_IN_LISTING: &str = "catalog_applied incomplete pagination products \
                                          property_list_applied unchanged wholesale_feed_version";
const KEPT_IN_OFFER: &str = "context errors ext replayed targeting_resolution";
const USED_IN_OFFER: &str =
    "cache_scope catalog_applied incomplete pagination products property_list_applied";

/// The continuation of a result, or why it could not be stored.
type Issued = Result<Option<PurchaseContinuation>, StoreError>;

/// It gives no response where the result must stay a view.
pub(super) async fn translate(
    line: &dyn Line,
    progress: &Progress,
    outgoing: &Outgoing,
    old: &Object,
) -> (Option<Translated>, Issued) {
    let application = outgoing.call.application;
    let issue = |products| redemption::issue(line.log(), progress, outgoing.version, products);
    if progress.tool == LIST_PRODUCTS {
        return match old.get("wholesale_feed_version") {
            Some(_) => (Some(listing(application, progress, old)), Ok(None)),
            None => (None, issue(old.items(&["products"])).await),
        };
    }

    // A proposal is never converted: an older one holds percentages, and can change in place.
    let mut offer = Translated::carry(old, KEPT_IN_OFFER, USED_IN_OFFER);
    offer.add_products(application, old, None);
    offer.add_incomplete(old, "products pricing forecast proposals wholesale_feed");
    if old.is_true(&["pagination", "has_more"]) {
        mark(&mut offer.response, [Gap::Unreachable.entry()]);
    }
    let products = offer.response.items(&["products"]).to_vec();
    let issued = redemption::issue(line.log(), progress, outgoing.version, &products).await;
    let Ok(Some(continuation)) = &issued else {
        return (None, issued);
    };
    offer.response.insert("status", "completed");
    offer.response.insert("outcome", "products_available");
    offer.response.insert("purchase_continuation", continuation);
    (Some(offer), issued)
}

pub(super) fn rejection(progress: &Progress, old: &Object) -> Option<Translated> {
    (progress.tool == REQUEST_PROPOSALS).then(|| {
        let mut rejection = Translated::carry(old, "context ext reason replayed suggestions", "");
        rejection.response.insert("status", "completed");
        rejection.response.insert("outcome", "rejected");
        rejection
    })
}

fn listing(application: Release, progress: &Progress, old: &Object) -> Translated {
    let mut listing = Translated::carry(old, KEPT_IN_LISTING, USED_IN_LISTING);
    for (new, old_pointer) in LISTED {
        let path: Vec<_> = old_pointer.split('/').skip(1).collect();
        let moved = old.at(&path).map(|value| (&new[1..], value.clone()));
        listing.response.extend(moved);
    }
    let has_more = old.at(&["pagination", "has_more"]).and_then(Json::as_bool);
    if has_more == Some(false) {
        listing.response.remove("next_cursor");
    }
    listing.add_incomplete(old, "products pricing forecast wholesale_feed");
    // Ours are about formats, and a product that went for one has its own entry.
    let mut errors = old.items(&["errors"]).iter();
    if errors.any(|error| error.text(&["source"]) != Some("sdk")) {
        mark(&mut listing.response, [Gap::Errors.entry()]);
    }
    if old.is_true(&["unchanged"]) {
        listing.response.insert("outcome", "unchanged");
        return listing;
    }

    listing.response.insert("outcome", "listed");
    let fields = progress.request.0.get("fields").and_then(Json::as_array);
    listing.add_products(application, old, fields.map(Vec::as_slice));
    if has_more == Some(true) && !listing.response.contains_key("next_cursor") {
        mark(&mut listing.response, [Gap::Unreachable.entry()]);
    }
    listing
}

impl Translated {
    fn add_products(&mut self, application: Release, old: &Object, fields: Option<&[Json]>) {
        let fields = fields.map(|fields| fields.iter().filter_map(Json::as_str).collect());
        let (mut products, mut gaps) = (Vec::new(), Vec::new());
        for (index, product) in old.items(&["products"]).iter().enumerate() {
            let projected = fields.as_ref().map(|fields| project(product, fields));
            let product = projected.as_ref().unwrap_or(product);
            let removed = match keep_declared(application, "core/canonical-product.json", product) {
                Some(Kept { value, removed }) => {
                    products.push(value);
                    removed
                }
                None => vec![(String::new(), LossReason::UnrepresentableInTarget)],
            };
            for (within, reason) in removed {
                let pointer = format!("/products/{index}{within}");
                gaps.extend(Gap::at(&pointer).filter(|gap| !gaps.contains(gap)));
                self.lost.push((pointer, reason));
            }
        }
        self.response.insert("products", products);
        mark(&mut self.response, gaps.into_iter().map(Gap::entry));
    }

    /// A listing has no use for news of proposals. An entry of a scope that we do not know still says
    /// that something is missing.
    fn add_incomplete(&mut self, old: &Object, scopes: &str) {
        let entries = old.items(&["incomplete"]).iter().filter_map(|entry| {
            let scope = match entry.text(&["scope"]).unwrap_or_default() {
                scope if has(scopes, scope) => scope,
                "proposals" => return None,
                _ => "products",
            };
            let mut kept = Object::from([("scope", scope)]);
            for name in ["description", "estimated_wait"] {
                kept.extend(entry.get(name).map(|value| (name, value.clone())));
            }
            Some(Json::from(kept))
        });
        mark(&mut self.response, entries);
    }
}

/// Keeps the `fields` that were asked for, and those without which the others would mislead.
fn project(product: &Json, fields: &HashSet<&str>) -> Json {
    let is_shown = |name: &str| fields.contains(name) && product.get(name).is_some();
    let is_kept = |name: &str| match name {
        "product_id" | "name" | "list_applications" | "targeting_resolution" => true,
        _ if fields.contains(name) => true,
        "expires_at" => product.get("targeting_resolution").is_some(),
        "collection_targeting_allowed" => {
            is_shown("overlay_support")
                && product
                    .at(&["overlay_support", "collection_list"])
                    .is_some()
        }
        "catalog_types" => {
            let mut requirements = product.items(&["execution_requirements"]).iter();
            is_shown("execution_requirements")
                && requirements.any(|it| it.text(&["kind"]) == Some("catalog"))
        }
        _ => false,
    };
    let members = product.as_object().into_iter().flatten();
    let kept = members.filter(|(name, _)| is_kept(name));
    Object::from_iter(kept.map(|(name, value)| (name, value.clone()))).into()
}
