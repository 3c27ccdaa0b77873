//! The request of `get_products`, and which new tool answers it.

use std::time::{Duration, Instant};

use super::call::Call;
use super::draft::Draft;
use super::members::GET_PRODUCTS;
use super::{account, criteria, listing, pages, refine};
use crate::fallback::rows::{LIST_PRODUCTS, REFINE_PROPOSALS, REQUEST_PROPOSALS};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::{Lookup, Object, whole_number};

const CONDITIONS: [&str; 2] = ["if_wholesale_feed_version", "if_pricing_version"];

pub(super) async fn get_products(call: &mut Call<'_>, old: &Object) -> Result<Object, AdcpError> {
    let mode = old.text(&["buying_mode"]).unwrap_or("brief");
    let brief = old.text(&["brief"]).filter(|brief| !brief.is_empty());
    let can_propose = brief.is_some() && call.backend.can_run(REQUEST_PROPOSALS);
    let tool = match mode {
        "refine" => REFINE_PROPOSALS,
        "brief" if can_propose && account::brand_of(old).is_some() => REQUEST_PROPOSALS,
        _ => LIST_PRODUCTS,
    };

    let mut draft = call.draft(tool);
    if !call.backend.can_run(tool) {
        let lacks_only_brand = mode == "brief" && can_propose;
        draft.refuse(if lacks_only_brand {
            "/brand"
        } else {
            "/buying_mode"
        });
    }
    draft.request = draft.sort(old, "", &GET_PRODUCTS);
    if brief.is_some() && mode != "brief" {
        draft.refuse("/brief");
    }
    if mode != "refine" {
        draft.refuse_any(old, &["refine"]);
    }
    if mode != "wholesale" {
        draft.refuse_any(old, &CONDITIONS);
    }
    call.deadline = deadline(&mut draft, old);
    let scope = account::scope(&mut draft, old);
    let criteria = criteria::gather(&mut draft, old);
    if tool != REFINE_PROPOSALS {
        draft.request.extend(scope.clone());
        (draft.request).extend(criteria.clone().map(|criteria| ("criteria", criteria)));
    }
    let search = &mut draft.shape.search;
    search.scope = Exact(scope);
    search.format_ids = Exact(old.items(&["filters", "format_ids"]).to_vec());
    search.has_property_list = old.contains_key("property_list");
    search.has_catalog = old.contains_key("catalog");

    if tool == LIST_PRODUCTS {
        draft.brief = brief.map(str::to_owned);
        return listing::list(call, draft, old, mode == "wholesale").await;
    }
    draft.check()?;
    draft.shape.search.asked = criteria::digests(old, criteria.as_ref())?;
    draft.shape.search.paging = pages::paging(old)?;
    if let Some(cursor) = old.text(&["pagination", "cursor"]) {
        return pages::later(call, &draft.shape, cursor).await;
    }
    draft.derive_key(old);
    draft.copy(old, "push_notification_config");
    if tool == REFINE_PROPOSALS {
        refine::add_refinements(call, &mut draft, old, criteria).await?;
    } else {
        draft.copy(old, "brief");
    }
    call.act(draft).await
}

fn deadline(draft: &mut Draft, old: &Object) -> Option<Instant> {
    let budget = old.get("time_budget")?;
    let unit = match budget.text(&["unit"]) {
        Some("seconds") => Some(1),
        Some("minutes") => Some(60),
        Some("hours") => Some(3600),
        Some("days") => Some(24 * 3600),
        // A campaign has no length before it is bought.
        _ => None,
    };
    let interval = budget.get("interval").and_then(whole_number);
    let seconds = interval
        .zip(unit)
        .and_then(|(count, unit)| count.checked_mul(unit));
    let deadline = seconds.and_then(|it| Instant::now().checked_add(Duration::from_secs(it)));
    if deadline.is_none() {
        draft.lose("/time_budget");
    }
    deadline
}
