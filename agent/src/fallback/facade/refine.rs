//! `get_products` in its `refine` mode, by `refine_proposals`.

use std::collections::{HashMap, HashSet};

use adcp::Json;

use super::call::Call;
use super::criteria::{self, Asked};
use super::draft::{Draft, keep};
use super::members::{REFINE_ENTRY, REFINED, REFINEMENT};
use super::offers::Offers;
use super::product::Wanted;
use super::records::ShownProposal;
use super::shape::Shape;
use super::{account, pages};
use crate::fallback::rows::CRITERIA;
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object, list};

/// The most that `refine_proposals` takes.
const MAX_ENTRIES: usize = 25;
const UNSHOWN: &str = "The resulting proposal cannot be offered through get_products.";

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

    let wanted = Wanted::new(&draft.shape.search);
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

        let source = call.records.proposal(id).await?;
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
        let none = Asked::new();
        let earlier = source.as_ref().map_or(&none, |it| &it.asked);
        if is_final(entry) {
            for from in criteria::changed(&draft.shape.search.asked, earlier) {
                draft.refuse(from);
            }
            // The handler would make a hold that the facade's own filter then hides.
            let admits =
                |it: &ShownProposal| it.products.0.iter().all(|it| wanted.admits(call, it));
            if wanted.is_filter() && !source.as_ref().is_some_and(admits) {
                draft.refuse("/filters/format_ids");
            }
        } else if let Some(revised) = criteria::revised(draft, earlier, criteria.as_ref()) {
            for (new, from) in CRITERIA {
                (draft.shape).moved(format!("/refinements/{index}{new}"), Some(from.into()));
            }
            refinement.insert("criteria", revised);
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

    let mut shown_ids = HashSet::new();
    for (id, mut shown) in offers.add_to(call, &search, &mut old).await {
        let result = results.get(&Some(id)).copied().unwrap_or(&Json::Null);
        let source_id = result.text(&["source_proposal_id"]).unwrap_or_default();
        if let Some(source) = sources.get(source_id) {
            shown.scope = source.scope.clone();
            shown.asked = source
                .asked
                .clone()
                .into_iter()
                .chain(shown.asked)
                .collect();
            // Finalizing used to keep the id, so a buyer may go on to buy by the draft's.
            if result.get("proposal").is_some() && source.terms_digest == shown.terms_digest {
                let mut source = source.clone();
                source.finalized_as = Some(id.to_owned());
                source.expires_at = shown.expires_at;
                call.records.keep_proposal(source_id, source).await?;
            }
        }
        call.records.keep_proposal(id, shown).await?;
        shown_ids.insert(id);
    }
    let entries = shape.search.refined.iter().enumerate();
    old.insert(
        "refinement_applied",
        list(entries.map(|(index, id)| applied(new, index, id, &shown_ids))),
    );
    pages::first(call, shape, old).await
}

/// The buyer cannot use a successor that it is not shown, whatever the handler has done.
fn applied(new: &Object, index: usize, id: &str, shown_ids: &HashSet<&str>) -> Object {
    let results = new.items(&["results"]);
    let mut candidates = results.get(index).into_iter().chain(results);
    let result = candidates.find(|it| it.text(&["source_proposal_id"]) == Some(id));
    let result = result.unwrap_or(&Json::Null);
    let is_shown = (result
        .items(&["proposals"])
        .iter()
        .chain(result.get("proposal")))
    .filter_map(|successor| successor.text(&["proposal_id"]))
    .any(|id| shown_ids.contains(id));
    let reason = result.text(&["reason"]);
    let (status, notes) = match result.text(&["outcome"]) {
        Some("revised" | "finalized") if is_shown => ("applied", reason),
        Some("partial") if is_shown => ("partial", reason),
        Some("revised" | "finalized" | "partial") => ("unable", Some(UNSHOWN)),
        _ => ("unable", reason),
    };
    let mut entry = Object::from([
        ("scope", "proposal"),
        ("proposal_id", id),
        ("status", status),
    ]);
    entry.extend(notes.map(|notes| ("notes", notes)));
    entry
}
