//! Bidding, beyond a manual bid: policies that say what older sellers do anyway, and targets.

use adcp::{V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{Outcome, request};
use crate::support::samples::*;

const GOALS: &str = "/packages/0/optimization_goals";

fn create(buy: Value) -> Outcome {
    request("create_media_buy", V3_2, buy).to(V3_1)
}

fn clicks(members: Value) -> Value {
    with(json!({"kind": "metric", "metric": "clicks"}), members)
}

fn cost_per(strength: &str) -> Value {
    json!({"cost_per": {"amount": 1.5, "strength": strength}})
}

#[test]
fn automatic_bidding_is_no_bid_unless_it_overrides_the_buy() {
    let automatic = json!({"bidding": {"automatic": true}});
    create(buy_of(automatic.clone())).loses(&["/packages/0/bidding field_unavailable"]);
    create(buy(automatic.clone())).loses(&["/bidding field_unavailable"]);
    create(with(buy_of(automatic), json!({"bidding": {"max_bid": 3}}))).is_refused_at("/bidding");
}

#[test]
fn a_null_policy_goes_only_beside_an_older_bid() {
    let change = |members| {
        let package = with(json!({"package_id": "pk-1", "bidding": null}), members);
        request(
            "update_media_buy",
            V3_2,
            update(json!({"packages": [package]})),
        )
        .to(V3_0)
    };
    change(json!({"bid_price": 6}))
        .has("/packages/0", json!({"package_id": "pk-1", "bid_price": 6}));
    let goal = clicks(json!({"target": {"kind": "cost_per", "value": 2}}));
    change(json!({"optimization_goals": [goal]})).lacks("/packages/0/bidding");
    change(json!({})).is_refused_at("/packages/0/bidding");
}

#[test]
fn a_target_moves_to_the_primary_goal() {
    let goals = json!([
        clicks(json!({})),
        clicks(json!({"priority": 3})),
        clicks(json!({"priority": 2}))
    ]);
    let target = json!({"kind": "cost_per", "value": 1.5});
    create(buy_of(
        json!({"optimization_goals": goals, "bidding": cost_per("target")}),
    ))
    .has(&format!("{GOALS}/2/target"), target.clone())
    .lacks(&format!("{GOALS}/0/target"))
    .loses(&[]);

    let inheriting = buy_of(json!({"optimization_goals": [clicks(json!({}))]}));
    create(with(inheriting, json!({"bidding": cost_per("target")})))
        .has(&format!("{GOALS}/0/target"), target)
        .loses(&[]);

    let sources =
        json!([{"event_source_id": "shop", "event_type": "purchase", "value_field": "value"}]);
    let (goals, roas) = (
        json!([{"kind": "event", "event_sources": sources}]),
        json!({"roas": {"value": 4, "strength": "target"}}),
    );
    create(buy_of(
        json!({"optimization_goals": goals, "bidding": roas}),
    ))
    .has(
        &format!("{GOALS}/0/target"),
        json!({"kind": "per_ad_spend", "value": 4}),
    );
}

#[test]
fn a_target_that_no_goal_can_state_is_binding() {
    let rate = json!({"target": {"kind": "threshold_rate", "value": 0.01}});
    let first = || clicks(json!({"priority": 1}));
    for (goals, bidding) in [
        (json!([clicks(json!({}))]), cost_per("cap")),
        (json!([clicks(rate)]), cost_per("target")),
        (json!([first(), first()]), cost_per("target")),
        (
            json!([first()]),
            json!({"roas": {"value": 4, "strength": "target"}}),
        ),
    ] {
        create(buy_of(
            json!({"optimization_goals": goals, "bidding": bidding}),
        ))
        .is_refused_at("/packages/0/bidding");
    }
}
