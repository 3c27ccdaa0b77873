//! `get_products` in its `refine` mode, by `refine_proposals`.

use std::collections::HashMap;

use adcp::Json;

use super::call::Call;
use super::draft::{Draft, keep};
use super::members::{REFINE_ENTRY, REFINED, REFINEMENT};
use super::offers::Offers;
use super::shape::Shape;
use super::{account, pages};
use crate::fallback::rows::CRITERIA;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list};

/// The most that `refine_proposals` takes.
const MAX_ENTRIES: usize = 25;

/// Gives a draft its `refinements`. `criteria` are those of the old request's root.
pub(super) async fn add_refinements(
    call: &Call<'_>,
    draft: &mut Draft,
    old: &Object,
    criteria: Option<Json>,
) -> Result<(), AdcpError> {
    let entries = old.items(&["refine"]);
    if !(1..=MAX_ENTRIES).contains(&entries.len()) {
        draft.refuse("/refine");
        return draft.check();
    }
    let is_final = |entry: &Json| entry.text(&["action"]) == Some("finalize");
    if entries.iter().any(is_final) && !entries.iter().all(is_final) {
        let message = "an entry that finalizes cannot stand beside one that does not";
        return Err(AdcpError::new("INVALID_REQUEST", message).with_field("/refine"));
    }

    let mut refinements = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let at = format!("/refine/{index}");
        let Some(id) = entry
            .text(&["proposal_id"])
            .filter(|_| entry.text(&["scope"]) == Some("proposal"))
        else {
            draft.refuse(format!("{at}/scope"));
            continue;
        };
        let mut refinement = draft.sort_value(entry, &at, &REFINE_ENTRY);
        match (entry.text(&["action"]), entry.get("ask")) {
            (Some("finalize"), None) | (None | Some("include"), Some(_)) => {}
            // Finalizing changes no term, and a revision must ask for something.
            (Some("finalize" | "include") | None, _) => draft.refuse(format!("{at}/ask")),
            (Some(_), _) => draft.refuse(format!("{at}/action")),
        }
        refinement.insert(
            "action",
            if is_final(entry) {
                "finalize"
            } else {
                "revise"
            },
        );

        // Buyers often repeat their first request around the entries. What it had is no change.
        let source = call.records.proposal(id).await?;
        let search = &draft.shape.search;
        let is_new = source
            .as_ref()
            .is_none_or(|it| it.criteria != search.criteria);
        let its_brand = source.as_ref().and_then(|it| it.terms.0.get("brand"));
        if (account::brand_of(old).zip(its_brand))
            .is_some_and(|(own, its)| !account::names(own, its))
        {
            draft.refuse(if old.contains_key("brand") {
                "/brand"
            } else {
                "/account/brand"
            });
        }
        if let Some(criteria) = criteria.as_ref().filter(|_| is_new) {
            for (new, from) in CRITERIA {
                if !is_final(entry) {
                    (draft.shape).moved(format!("/refinements/{index}{new}"), Some(from.into()));
                } else {
                    draft.refuse_any(old, &[from.trim_start_matches('/')]);
                }
            }
            refinement.insert("criteria", criteria.clone());
        }
        draft.shape.search.refined.push(id.to_owned());
        refinements.push(refinement);
    }
    draft.request.insert("refinements", list(refinements));
    Ok(())
}

/// From the response of `refine_proposals`.
pub(super) async fn refined(
    call: &mut Call<'_>,
    shape: &Shape,
    new: &Object,
) -> Result<Object, AdcpError> {
    let mut search = shape.search.clone();
    let mut sources = HashMap::new();
    for id in &shape.search.refined {
        let Some(source) = call.records.proposal(id).await? else {
            continue;
        };
        if !search.scope.0.contains_key("account") && sources.is_empty() {
            search.scope = source.scope.clone();
        }
        sources.insert(id.as_str(), source);
    }

    let mut losses = Vec::new();
    let mut old = keep(new, "", &REFINED, &mut losses);
    let mut offers = Offers {
        products: new.items(&["products"]),
        proposals: Vec::new(),
        earlier: sources.values().flat_map(|it| &it.products.0).collect(),
    };
    // The result that each successor is in.
    let mut results = HashMap::new();
    for (index, result) in new.items(&["results"]).iter().enumerate() {
        let at = format!("/results/{index}");
        if let Json::Object(members) = result {
            keep(members, &at, &REFINEMENT, &mut losses);
        }
        let drafts = (result.items(&["proposals"]).iter().enumerate())
            .map(|(index, it)| (format!("{at}/proposals/{index}"), it));
        let held = result
            .get("proposal")
            .map(|it| (format!("{at}/proposal"), it));
        for (at, successor) in drafts.chain(held) {
            results.insert(successor.text(&["proposal_id"]), result);
            offers.proposals.push((at, successor));
        }
    }
    call.lose(losses);

    for (id, mut shown) in offers.add_to(call, &search, &mut old).await {
        let result = results.get(&Some(id)).copied().unwrap_or(&Json::Null);
        let source_id = result.text(&["source_proposal_id"]).unwrap_or_default();
        if let Some(source) = sources.get(source_id) {
            shown.scope = source.scope.clone();
            shown.criteria = shown.criteria.or(source.criteria.clone());
            // Finalizing used to keep the id, so a buyer may go on to buy by the draft's.
            if result.get("proposal").is_some() && source.terms_digest == shown.terms_digest {
                let mut source = source.clone();
                source.finalized_as = Some(id.to_owned());
                source.expires_at = shown.expires_at;
                call.records.keep_proposal(source_id, source).await?;
            }
        }
        call.records.keep_proposal(id, shown).await?;
    }
    let entries = shape.search.refined.iter().enumerate();
    old.insert(
        "refinement_applied",
        list(entries.map(|(index, id)| applied(new, index, id))),
    );
    pages::first(call, shape, old).await
}

fn applied(new: &Object, index: usize, id: &str) -> Object {
    let results = new.items(&["results"]);
    let mut candidates = results.get(index).into_iter().chain(results);
    let result = candidates.find(|it| it.text(&["source_proposal_id"]) == Some(id));
    let status = match result.and_then(|result| result.text(&["outcome"])) {
        Some("revised" | "finalized") => "applied",
        Some("partial") => "partial",
        _ => "unable",
    };
    let mut entry = Object::from([
        ("scope", "proposal"),
        ("proposal_id", id),
        ("status", status),
    ]);
    entry.extend(result.and_then(|result| Some(("notes", result.text(&["reason"])?))));
    entry
}
