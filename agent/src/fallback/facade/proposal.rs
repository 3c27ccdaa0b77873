//! A proposal as `get_products` shows it, and as `create_media_buy` then names it.

use std::collections::HashMap;

use adcp::Json;
use jiff::Timestamp;

use super::account;
use super::call::Call;
use super::draft::{Draft, keep};
use super::members::{ALLOCATION, PROPOSAL, PROPOSED_TERMS};
use super::records::ShownProposal;
use super::shape::Search;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::{Lookup, Object, list};

/// What `accept_proposal` cannot change, so an old request may only repeat it.
const FIXED_TERMS: [&str; 3] = ["agency_estimate_number", "bidding", "pacing"];
const INDUSTRY: &str = "advertiser_industry";
const FLIGHT: [&str; 2] = ["start_time", "end_time"];

/// What a buyer pays by, beside the amounts.
const BASIS_OF_A_PRICE: [&str; 7] = [
    "commission_rate",
    "currency",
    "custom_event_name",
    "event_source_id",
    "event_type",
    "parameters",
    "pricing_model",
];

/// The old form of the proposal at `at`. It has none unless it opens a buy, its budgets are shares
/// of one total, and `products` show what each purchase costs.
pub(super) fn to_old(
    proposal: &Json,
    at: &str,
    products: &HashMap<&str, Json>,
    losses: &mut Vec<String>,
) -> Option<Object> {
    let terms = proposal.object(&["commercial_terms"])?;
    let is_open = matches!(
        proposal.text(&["proposal_status"]),
        Some("draft" | "committed")
    );
    if !is_open
        || proposal.text(&["proposal_kind"]) != Some("new_media_buy")
        || !matches!(
            terms.text(&["budget_allocation", "mode"]),
            None | Some("fixed")
        )
    {
        return None;
    }
    let total = total_budget(terms)?;
    let amount = total.get("amount")?;
    let mut lost = Vec::new();
    let mut allocations = Vec::new();
    for (index, purchase) in terms.items(&["purchases"]).iter().enumerate() {
        let product = products.get(purchase.text(&["product_id"])?)?;
        // An allocation has only a price's id, so the buyer takes the price from the product.
        if !covers(listed_price(product, purchase)?, purchase.get("pricing")?) {
            return None;
        }
        let at = format!("{at}/commercial_terms/purchases/{index}");
        let mut allocation = keep(purchase.as_object()?, &at, &ALLOCATION, &mut lost);
        let share = purchase.get("budget")?.as_f64()? * 100.0 / amount.as_f64()?;
        allocation.insert("allocation_percentage", share.min(100.0));
        allocations.push(allocation);
    }

    let mut old = keep(proposal.as_object()?, at, &PROPOSAL, &mut lost);
    let at = format!("{at}/commercial_terms");
    old.extend(keep(terms, &at, &PROPOSED_TERMS, &mut lost));
    old.insert("allocations", list(allocations));
    // Shares invite any budget, but these terms can be accepted only at their own.
    let mut guidance =
        Object::from(["min", "recommended", "max"].map(|name| (name, amount.clone())));
    guidance.insert("currency", total.get("currency")?.clone());
    old.insert("total_budget_guidance", guidance);
    losses.append(&mut lost);
    Some(old)
}

pub(super) fn purchases(proposal: &Json) -> &[Json] {
    proposal.items(&["commercial_terms", "purchases"])
}

/// The product's own option for the price that a purchase, or another option, names.
pub(super) fn listed_price<'a>(product: &'a Json, purchase: &Json) -> Option<&'a Json> {
    (product.items(&["pricing_options"]).iter())
        .find(|price| price.get("pricing_option_id") == purchase.get("pricing_option_id"))
}

/// What is kept of a proposal that [`to_old`] has shown.
pub(super) fn to_record(proposal: &Json, search: &Search, products: Vec<Json>) -> ShownProposal {
    let none = Object::new();
    let all = proposal.object(&["commercial_terms"]).unwrap_or(&none);
    let names = (["brand", INDUSTRY].into_iter())
        .chain(FLIGHT)
        .chain(FIXED_TERMS);
    let mut terms: Object = names
        .filter_map(|name| Some((name, all.get(name)?.clone())))
        .collect();
    terms.extend(total_budget(all).map(|total| ("total_budget", total)));
    let times = |name| {
        let texts = purchases(proposal)
            .iter()
            .filter_map(move |it| it.text(&[name]));
        texts.filter_map(|text| Some((instant(text)?, text.to_owned())))
    };
    let expiry = proposal.text(&["expires_at"]).and_then(instant);
    ShownProposal {
        terms_digest: proposal
            .text(&["terms_digest"])
            .unwrap_or_default()
            .to_owned(),
        terms: Exact(terms),
        flight: [times("start_time").min(), times("end_time").max()].map(|time| Some(time?.1)),
        scope: search.scope.clone(),
        asked: search.asked.clone(),
        products: Exact(products),
        finalized_as: None,
        acceptances: 0,
        expires_at: expiry.map_or(0, |time| u64::try_from(time.as_second()).unwrap_or(0)),
    }
}

/// The `proposal_id` and the `proposal_terms_digest` to accept, if `old` asks for just those terms.
pub(super) async fn to_accept(
    call: &Call<'_>,
    draft: &mut Draft,
    old: &Object,
) -> Result<Object, AdcpError> {
    let id = old.text(&["proposal_id"]).unwrap_or_default();
    let unknown = || {
        let message = "get_products has shown this buyer no proposal with this id";
        AdcpError::new("PROPOSAL_NOT_FOUND", message).with_field("/proposal_id")
    };
    let shown = call.records.proposal(id).await?.ok_or_else(unknown)?;
    let terms = &shown.terms.0;
    for (name, path) in [
        ("/brand", &["brand"][..]),
        ("/account/brand", &["account", "brand"]),
    ] {
        if (old.at(path).zip(terms.get("brand")))
            .is_some_and(|(own, its)| !account::names(own, its))
        {
            draft.refuse(name);
        }
    }
    // The old form has no flight but that of its allocations.
    for (name, shown) in FLIGHT.into_iter().zip(&shown.flight) {
        let mut times = [terms.text(&[name]), shown.as_deref()]
            .into_iter()
            .flatten();
        if !old
            .text(&[name])
            .is_some_and(|own| times.any(|time| is_same_time(own, time)))
        {
            draft.refuse(format!("/{name}"));
        }
    }
    let amount = |owner: &Object| owner.at(&["total_budget", "amount"])?.as_f64();
    if !(amount(old).zip(amount(terms))).is_some_and(|(own, its)| is_same_amount(own, its))
        || old.at(&["total_budget", "currency"]) != terms.at(&["total_budget", "currency"])
    {
        draft.refuse("/total_budget");
    }
    for name in FIXED_TERMS.into_iter().chain([INDUSTRY]) {
        match (old.get(name), terms.get(name)) {
            (Some(own), None) if own.as_str() == Some("") => {}
            (Some(_), None) if name == INDUSTRY => draft.lose(format!("/{name}")),
            (Some(own), its) if Some(own) != its => draft.refuse(format!("/{name}")),
            _ => {}
        }
    }
    draft.check()?;
    let counted = call
        .records
        .count_acceptance(id, 1)
        .await?
        .ok_or_else(unknown)?;
    Ok(Object::from([
        ("proposal_id", counted.finalized_as.as_deref().unwrap_or(id)),
        ("proposal_terms_digest", &shown.terms_digest),
    ]))
}

/// The total of the terms, if it is the sum of their budgets. Terms that state none have that sum.
fn total_budget(terms: &Object) -> Option<Json> {
    let purchases = terms.items(&["purchases"]);
    let budgets = purchases.iter().map(|it| it.get("budget")?.as_f64());
    let sum = budgets
        .sum::<Option<f64>>()
        .filter(|sum| *sum > 0.0 && (sum * 100.0).is_finite())?;
    if let Some(total) = terms.get("total_budget") {
        return is_same_amount(total.get("amount")?.as_f64()?, sum).then(|| total.clone());
    }
    let mut currencies = purchases.iter().map(|it| it.text(&["pricing", "currency"]));
    let currency = currencies.next()??;
    // Rounding takes off what binary arithmetic has added to a sum of decimals.
    let amount: f64 = format!("{sum:.14e}").parse().ok()?;
    let total = Object::from([
        ("amount", Json::from(amount)),
        ("currency", currency.into()),
    ]);
    currencies
        .all(|other| other == Some(currency))
        .then(|| total.into())
}

/// Whether a buyer that is shown one price is never charged more, or in another way, by the other.
pub(super) fn covers(shown: &Json, charged: &Json) -> bool {
    let is_covered = |name| {
        let [shown, charged] = [shown, charged].map(|price| price.get(name)?.as_number());
        shown.is_some() == charged.is_some() && charged <= shown
    };
    (BASIS_OF_A_PRICE.iter()).all(|name| shown.get(name) == charged.get(name))
        && ["fixed_price", "floor_price"].into_iter().all(is_covered)
}

/// They may differ by the error of adding doubles, which is far below any currency's least unit.
fn is_same_amount(one: f64, other: f64) -> bool {
    (one - other).abs() <= one.min(other) * 1e-13
}

fn is_same_time(one: &str, other: &str) -> bool {
    one == other || instant(one).is_some_and(|one| Some(one) == instant(other))
}

fn instant(text: &str) -> Option<Timestamp> {
    text.parse().ok()
}
