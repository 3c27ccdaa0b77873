//! The responses of `create_media_buy` and `update_media_buy`.

use adcp::{Json, Subject};

use super::call::Call;
use super::draft::keep;
use super::members::{ACCEPTED_TERMS, BOUGHT, COMMITMENT, CONTROLLED};
use super::shape::Shape;
use crate::fallback::rows::{ACCEPT_PROPOSAL, REFINE_PROPOSALS};
use crate::fallback::schema::problems;
use crate::protocol::tree::{Lookup, Object, list, whole_number};

const TERMS: &str = "/accepted_proposal/commercial_terms";

/// From the response of `buy_products` or `accept_proposal`.
pub(super) fn committed(call: &mut Call, shape: &Shape, new: &Object) -> Object {
    let mut losses = Vec::new();
    let mut old = Object::from([("status", "completed")]);
    old.extend(keep(new, "", &COMMITMENT, &mut losses));
    let accepted = new.get("accepted_proposal").unwrap_or(&Json::Null);
    let none = Object::new();
    let terms = accepted.object(&["commercial_terms"]).unwrap_or(&none);
    old.extend(keep(terms, TERMS, &ACCEPTED_TERMS, &mut losses));
    // Bank details are only ever written.
    if let Some(Json::Object(recipient)) = old.get_mut("invoice_recipient") {
        recipient.remove("bank");
    }
    for (name, from) in [("total_budget", "amount"), ("currency", "currency")] {
        old.extend((terms.at(&["total_budget", from])).map(|value| (name, value.clone())));
    }
    if shape.tool == ACCEPT_PROPOSAL {
        old.extend((accepted.get("proposal_id")).map(|id| ("proposal_id", id.clone())));
    }
    // Null says that the seller has yet to commit. A buy that runs was committed to on acceptance.
    if !old.contains_key("confirmed_at") {
        let is_active = new.text(&["media_buy_status"]) == Some("active");
        let time = accepted.get("accepted_at").filter(|_| is_active);
        old.insert("confirmed_at", time.cloned().unwrap_or(Json::Null));
    }
    old.insert("packages", packages(new, terms, &mut losses));
    add_actions(call, new, &mut old, &mut losses);
    call.lose(losses);
    old
}

/// From the response of `control_media_buy`.
pub(super) fn controlled(call: &mut Call, new: &Object) -> Object {
    let mut losses = Vec::new();
    let mut old = Object::from([("status", "completed")]);
    old.extend(keep(new, "", &CONTROLLED, &mut losses));
    add_actions(call, new, &mut old, &mut losses);
    call.lose(losses);
    old
}

/// They are in the order of the purchases, which is how an old buyer tells them apart.
fn packages(new: &Object, terms: &Object, losses: &mut Vec<String>) -> Json {
    let position =
        |binding: &Json| usize::try_from(whole_number(binding.get("purchase_index")?)?).ok();
    let mut bindings = Vec::from_iter(new.items(&["purchase_bindings"]));
    bindings.sort_by_key(|binding| position(binding));
    list(bindings.into_iter().map(|binding| {
        let mut package: Object = (["package_id", "product_id"].into_iter())
            .filter_map(|name| Some((name, binding.get(name)?.clone())))
            .collect();
        // The buy is made, so a binding that leads to no purchase still gives its ids.
        if let Some(index) = position(binding)
            && let Some(Json::Object(purchase)) = terms.items(&["purchases"]).get(index)
            && purchase.get("product_id") == binding.get("product_id")
        {
            let at = format!("{TERMS}/purchases/{index}");
            package.extend(keep(purchase, &at, &BOUGHT, losses));
            let breakdown = purchase.at(&["pricing", "price_breakdown"]);
            package.extend(breakdown.map(|it| ("price_breakdown", it.clone())));
        }
        package
    }))
}

/// Before 3.2 an action names no tool, so one that needs a new proposal would read as an update
/// that the facade then refuses.
fn add_actions(call: &Call, new: &Object, old: &mut Object, losses: &mut Vec<String>) {
    let Some(Json::Array(actions)) = new.get("available_actions") else {
        return;
    };
    let knows_tasks = call
        .backend
        .buyers_release()
        .tool(REFINE_PROPOSALS)
        .is_some();
    let mut kept = Vec::new();
    for (index, action) in actions.iter().enumerate() {
        let is_declared = || {
            let subject = Subject::schema("core/media-buy-available-action.json");
            problems(call.backend.application(), subject, action)
                .is_ok_and(|problems| problems.is_empty())
        };
        if (knows_tasks || action.text(&["task"]) != Some(REFINE_PROPOSALS)) && is_declared() {
            kept.push(action.clone());
        } else {
            losses.push(format!("/available_actions/{index}"));
        }
    }
    old.insert("available_actions", kept);
}
