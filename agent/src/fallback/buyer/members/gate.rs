//! Fails when the latest release has a member of a buying tool that no row maps or refuses.

use std::collections::BTreeSet;

use adcp::{Direction, RELEASES, Release};
use adcp_runtime::__private::declared_members;
use serde_json::Value;

use super::*;
use crate::fallback::buyer::{control, products};
use crate::fallback::rows::{self, Row};
use crate::protocol::envelope::ENVELOPE;

/// Deeper than any schema goes before it repeats itself.
const MAX_DEPTH: usize = 12;

fn latest() -> Release {
    RELEASES.iter().next_back().unwrap()
}

/// The pointer to every member that a tool's request declares, with `*` for an item.
fn declared(tool: &str) -> BTreeSet<String> {
    fn visit(root: &Value, schema: &Value, at: &str, depth: usize, found: &mut BTreeSet<String>) {
        if let Some(target) = schema["$ref"].as_str() {
            visit(root, root.pointer(&target[1..]).unwrap(), at, depth, found);
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for arm in schema[keyword].as_array().into_iter().flatten() {
                visit(root, arm, at, depth, found);
            }
        }
        if depth == MAX_DEPTH {
            return;
        }
        if schema["items"].is_object() {
            visit(root, &schema["items"], &format!("{at}/*"), depth + 1, found);
        }
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let pointer = format!("{at}/{name}");
            visit(root, member, &pointer, depth + 1, found);
            found.insert(pointer);
        }
    }
    let root = Value::from(latest().tool(tool).unwrap().input_schema());
    let mut found = BTreeSet::new();
    visit(&root, &root, "", 0, &mut found);
    found
}

/// The pointer to each member that the tables name, and whether it is sent whole.
fn named(members: &Members, at: &str) -> Vec<(String, bool)> {
    let listed = |names: &'static str, is_sent| {
        (names.split_ascii_whitespace()).map(move |name| (format!("{at}/{name}"), is_sent))
    };
    let mut found: Vec<_> = (listed(members.sent, true))
        .chain(listed(members.sent_in_3_2, true))
        .chain(listed(members.unsent, false))
        .chain(
            members
                .refused
                .iter()
                .flat_map(|(name, _)| listed(name, false)),
        )
        .collect();
    for (containers, step) in [(members.inner, ""), (members.lists, "/*")] {
        for (name, inner) in containers {
            found.push((format!("{at}/{name}"), false));
            found.extend(named(inner, &format!("{at}/{name}{step}")));
        }
    }
    found
}

/// The members of the new request that would be dropped, or sent where the older tool has none.
fn unseen(tool: &str, members: &Members, rows: &[Row]) -> Vec<String> {
    let older = declared(latest().tool(tool).unwrap().legacy_fallback().unwrap());
    let (new, named) = (declared(tool), named(members, ""));
    let is_in_older = |pointer: &String| {
        older.contains(&rows::follow(rows.iter().copied(), pointer).unwrap_or(pointer.clone()))
    };
    let stale =
        (named.iter()).filter(|(pointer, _)| !new.contains(pointer) && !is_in_older(pointer));
    let mut unseen: Vec<_> = stale
        .map(|(pointer, _)| format!("stale {pointer}"))
        .collect();
    for pointer in &new {
        let holders = named
            .iter()
            .filter(|(outer, _)| rows::below(pointer, outer).is_some());
        let is_seen = match holders.max_by_key(|(outer, _)| outer.len()) {
            Some((_, true)) => is_in_older(pointer),
            Some((outer, false)) => {
                let is_container = (named.iter())
                    .any(|(other, _)| rows::below(other, outer).is_some_and(|it| !it.is_empty()));
                outer == pointer || !is_container
            }
            None => false,
        };
        unseen.extend((!is_seen).then(|| pointer.clone()));
    }
    unseen
}

#[test]
fn every_member_of_a_new_request_is_mapped_or_refused() {
    let listing = [&rows::LISTING[..], &rows::CRITERIA].concat();
    let tools = [
        (rows::LIST_PRODUCTS, &LIST_PRODUCTS, &listing[..]),
        (rows::REQUEST_PROPOSALS, &REQUEST_PROPOSALS, &rows::CRITERIA),
        (rows::BUY_PRODUCTS, &BUY_PRODUCTS, &rows::PURCHASE),
        (rows::ACCEPT_PROPOSAL, &ACCEPT_PROPOSAL, &rows::PURCHASE),
        (rows::CONTROL_MEDIA_BUY, &CONTROL_MEDIA_BUY, &[]),
    ];
    for (tool, members, rows) in tools {
        assert_eq!(unseen(tool, members, rows), [""; 0], "{tool}");
    }
    let mapped = tools
        .iter()
        .map(|(tool, ..)| *tool)
        .chain([rows::REFINE_PROPOSALS]);
    let falling_back = latest()
        .tools()
        .filter(|tool| tool.legacy_fallback().is_some());
    assert_eq!(
        BTreeSet::from_iter(mapped),
        falling_back.map(|tool| tool.name()).collect()
    );
}

#[test]
fn a_member_without_a_row_is_noticed() {
    let without_a_name = Members {
        sent_in_3_2: "bidding budget_allocation budget_cap_timezone daily_budget_cap frequency_cap \
                      total_budget",
        ..CONTROL_MEDIA_BUY
    };
    assert_eq!(
        unseen(rows::CONTROL_MEDIA_BUY, &without_a_name, &[]),
        ["/name", "/pacing"]
    );
    let without_a_move = unseen(rows::BUY_PRODUCTS, &BUY_PRODUCTS, &rows::PURCHASE[..1]);
    assert_eq!(without_a_move, ["/purchase_order_ref"]);
}

/// A member that is lost is reported, but a new one could say that the others are partial or conditional.
#[test]
fn every_member_of_an_older_response_has_been_judged() {
    let lost = |tool, [kept, used]: [&str; 2]| {
        let path = latest()
            .tool(tool)
            .unwrap()
            .schema_path(Direction::Response)
            .unwrap();
        let mut members = declared_members(latest(), path);
        members.retain(|name| !has(kept, name) && !has(used, name) && !ENVELOPE.contains(name));
        members.join(" ")
    };
    assert_eq!(
        lost(
            rows::GET_PRODUCTS,
            [products::KEPT_IN_LISTING, products::USED_IN_LISTING]
        ),
        "errors extensions filter_diagnostics proposals reason refinement_applied sandbox suggestions \
         targeting_resolution"
    );
    assert_eq!(
        lost(rows::UPDATE_MEDIA_BUY, [control::KEPT, control::USED]),
        ""
    );
}
