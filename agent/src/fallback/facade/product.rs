//! Products as `get_products` has them, and what an answer must admit to lacking.

use std::collections::HashSet;

use adcp::{Json, LossReason, V3_0};

use super::call::Call;
use super::shape::Search;
use crate::fallback::gaps::{Gap, mark};
use crate::fallback::rows::below;
use crate::fallback::schema::keep_declared;
use crate::formats::FormatFilter;
use crate::protocol::tree::{Lookup, Object};

const SCHEMA: &str = "core/product.json";
const PRICES: &str = "/pricing_options";

/// What a compact product says in one way, with the flag that an old one must set beside it.
const IMPLIED: [(&[&str], &str); 4] = [
    (&["targeting_resolution"], "is_custom"),
    (
        &["overlay_support", "property_list"],
        "property_targeting_allowed",
    ),
    (
        &["overlay_support", "signal_targeting_groups"],
        "signal_targeting_allowed",
    ),
    (&["signal_targeting_rules"], "signal_targeting_allowed"),
];

/// What was left out of an answer.
#[derive(Default)]
pub(super) struct Findings {
    /// Pointers to members of the handler's response that the old tool lacks.
    pub losses: Vec<String>,
    /// Pointers to values that have no valid old form.
    pub omitted: Vec<String>,
    pub lacks_products: bool,
    pub lacks_prices: bool,
    pub lacks_proposals: bool,
}

/// What a search asks of the facade itself.
pub(super) struct Wanted {
    formats: Option<FormatFilter>,
    has_property_list: bool,
    has_catalog: bool,
}

/// The old form of the product at `at`, unless it lacks what one must have in the buyer's release.
pub(super) fn to_old(
    call: &Call,
    product: &Json,
    at: &str,
    findings: &mut Findings,
) -> Option<Json> {
    let mut old = product.as_object()?.clone();
    for (path, flag) in IMPLIED {
        if product.at(path).is_some() && !old.contains_key(flag) {
            old.insert(flag, true);
        }
    }
    let mut needs = product.items(&["execution_requirements"]).iter();
    if needs.any(|need| need.text(&["kind"]) == Some("event_source")) {
        old.insert("conversion_tracking", Object::new());
    }
    let shown = keep_declared(call.backend.application(), SCHEMA, &old.into())
        .and_then(|kept| Some((unseen_prices(call, &kept.value)?, kept)));
    let Some((unseen, mut kept)) = shown else {
        findings.omitted.push(at.to_owned());
        return None;
    };
    for (pointer, _) in kept.removed {
        findings.lacks_prices |= below(&pointer, PRICES).is_some();
        findings.omitted.push(format!("{at}{pointer}"));
    }
    if let Some(Json::Array(prices)) = kept
        .value
        .pointer_mut(PRICES)
        .filter(|_| !unseen.is_empty())
    {
        let mut indexes = 0..;
        prices.retain(|_| indexes.next().is_some_and(|index| !unseen.contains(&index)));
        findings.lacks_prices = true;
        findings.omitted.push(format!("{at}{PRICES}"));
    }
    Some(kept.value)
}

/// The indexes of the prices that the buyer's release cannot state, or `None` if it cannot state
/// the product.
fn unseen_prices(call: &Call, product: &Json) -> Option<HashSet<usize>> {
    let release = call.backend.buyers_release();
    if release == call.backend.application() {
        return Some(HashSet::new());
    }
    let ids = call.backend.formats_of(product).ids();
    if ids.is_empty() && release.name() == V3_0.name() {
        let advice = "a product has no legacy format id; give `Formats` the products or a resolver";
        tracing::warn!(target: "adcp::seller", "{advice}");
        return None;
    }
    let mut listed = product.as_object()?.clone();
    listed.extend((!ids.is_empty()).then_some(("format_ids", ids)));
    let lost = call.rehearse(SCHEMA, &listed.into())?;
    let index = |pointer: &String| below(pointer, PRICES)?.strip_prefix('/')?.parse().ok();
    Some(lost.iter().filter_map(index).collect())
}

impl Findings {
    /// Reports the losses, and makes sure that a partial answer does not look complete.
    pub fn add_to(self, call: &mut Call, response: &mut Object) {
        // A downgrade would drop the entry, since 3.0 has no such scope.
        if call.backend.buyers_release().name() == V3_0.name() {
            let gaps = response.get_mut("incomplete").and_then(Json::as_array_mut);
            let scopes = gaps
                .into_iter()
                .flatten()
                .filter_map(|gap| gap.get_mut("scope"));
            for scope in scopes.filter(|scope| scope.as_str() == Some("wholesale_feed")) {
                *scope = "products".into();
            }
        }
        let own = [
            self.lacks_products.then_some(Gap::Product),
            self.lacks_prices.then_some(Gap::Price),
            self.lacks_proposals.then_some(Gap::Proposal),
        ];
        mark(response, own.into_iter().flatten().map(Gap::entry));
        call.lose(self.losses);
        for pointer in self.omitted {
            (call.backend).lose(pointer, LossReason::UnrepresentableInTarget);
        }
    }
}

impl Wanted {
    pub fn new(search: &Search) -> Self {
        let ids = &search.format_ids.0;
        Self {
            formats: (!ids.is_empty()).then(|| FormatFilter::new(ids)),
            has_property_list: search.has_property_list,
            has_catalog: search.has_catalog,
        }
    }

    pub fn is_filter(&self) -> bool {
        self.formats.is_some()
    }

    pub fn admits(&self, call: &Call, product: &Json) -> bool {
        (self.formats.as_ref()).is_none_or(|it| it.admits(&call.backend.formats_of(product)))
    }

    /// Says which lists were applied. A new tool must apply an offer filter, but only a product's
    /// `catalog_match` shows that it used a catalog.
    pub fn confirm(&self, response: &mut Object) {
        if self.has_property_list {
            response.insert("property_list_applied", true);
        }
        let products = response.items(&["products"]);
        let is_matched = |product: &Json| product.get("catalog_match").is_some();
        if self.has_catalog && !products.is_empty() && products.iter().all(is_matched) {
            response.insert("catalog_applied", true);
        }
    }
}
