//! What each policy lets through.

use adcp::{AccountKeys, LossClass, OnLoss, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{request, response};
use crate::support::samples::*;

#[test]
fn safe_refuses_what_would_change_the_buy() {
    let daypart =
        json!({"days": ["monday"], "start_hour": 6, "end_hour": 9, "timezone": "Europe/Oslo"});
    let examples = [
        (buy(json!({"daily_budget_cap": 90})), "/daily_budget_cap"),
        (buy(json!({"pacing": "asap"})), "/pacing"),
        (buy(json!({"paused": true})), "/paused"),
        (
            buy_of(json!({"targeting_overlay": {"browser_exclude": ["other"]}})),
            "/packages/0/targeting_overlay/browser_exclude",
        ),
        (
            buy_of(json!({"targeting_overlay": {"daypart_targets": [daypart]}})),
            "/packages/0/targeting_overlay/daypart_targets/0/timezone",
        ),
    ];
    for (payload, pointer) in examples {
        request("create_media_buy", V3_2, payload.clone())
            .to(V3_0)
            .is_refused_at(pointer);
        request("create_media_buy", V3_2, payload)
            .dropping()
            .to(V3_0)
            .loses(&[&format!("{pointer} field_unavailable")]);
    }
}

#[test]
fn safe_lets_labels_and_old_behaviour_go() {
    request(
        "create_media_buy",
        V3_2,
        buy(json!({"name": "Summer", "paused": false, "budget_allocation": {"mode": "fixed"}})),
    )
    .to(V3_0)
    .loses(&[
        "/name field_unavailable",
        "/paused field_unavailable",
        "/budget_allocation field_unavailable",
    ]);
}

#[test]
fn anything_lost_from_an_update_is_binding_except_an_account_key() {
    let assignment = json!({"creative_id": "cr-1", "rotation_mode": "even"});
    request(
        "create_media_buy",
        V3_2,
        buy_of(json!({"creative_assignments": [assignment]})),
    )
    .to(V3_1)
    .lacks("/packages/0/creative_assignments/0/rotation_mode");
    request(
        "update_media_buy",
        V3_2,
        update(json!({"packages": [{"package_id": "pk-1", "creative_assignments": [assignment]}]})),
    )
    .to(V3_1)
    .is_refused_at("/packages/0/creative_assignments/0/rotation_mode");
    request(
        "update_media_buy",
        V3_2,
        update(json!({"account": key(json!({"currency": "EUR"}))})),
    )
    .to(V3_1)
    .loses(&["/account/currency field_unavailable"]);
}

#[test]
fn get_products_stays_a_read() {
    let outcome = request(
        "get_products",
        V3_2,
        json!({"buying_mode": "wholesale", "targeting_overlay": {"language": ["nb"]}}),
    )
    .to(V3_1);
    assert_eq!(outcome.report().losses()[0].class, LossClass::Advisory);
}

#[test]
fn refuse_fails_on_any_loss_and_still_lists_them_all() {
    let payload = bought(json!({"status": "completed", "name": "Summer", "pacing": "even"}));
    let outcome = response("create_media_buy", V3_2, payload)
        .with(|c| c.on_loss(OnLoss::Refuse))
        .to(V3_0);
    outcome.is_refused_at("/name");
    assert_eq!(
        outcome
            .error()
            .losses()
            .iter()
            .map(|loss| &*loss.pointer)
            .collect::<Vec<_>>(),
        ["/name", "/pacing"]
    );
    assert_eq!(
        (
            outcome.error().source_version(),
            outcome.error().target_version()
        ),
        (Some("3.2"), Some("3.0"))
    );
}

#[test]
fn the_policy_applies_to_an_invalid_payload_too() {
    request("create_media_buy", V3_2, json!({"daily_budget_cap": 90}))
        .invalid()
        .to(V3_1)
        .is_refused_at("/daily_budget_cap");
}

fn key(members: Value) -> Value {
    with(
        json!({"brand": {"domain": "boots.test"}, "operator": "agency.test"}),
        members,
    )
}

fn provision(policy: AccountKeys, keys: [Value; 2]) -> crate::support::case::Outcome {
    let accounts = keys.map(|members| with(key(members), json!({"billing": "operator"})));
    request(
        "sync_accounts",
        V3_2,
        json!({"idempotency_key": KEY, "accounts": accounts}),
    )
    .with(move |c| c.account_keys(policy))
    .to(V3_1)
}

#[test]
fn share_reduces_keys_that_collide() {
    let outcome = provision(
        AccountKeys::Share,
        [json!({"currency": "EUR"}), json!({"currency": "NOK"})],
    );
    assert_eq!(
        outcome
            .report()
            .losses()
            .iter()
            .map(|loss| loss.class)
            .collect::<Vec<_>>(),
        [LossClass::Identity; 2]
    );
}

#[test]
fn exclusive_refuses_only_different_keys_that_become_one() {
    let exclusive = |keys| provision(AccountKeys::Exclusive, keys);
    exclusive([json!({"currency": "EUR"}), json!({"currency": "NOK"})])
        .is_refused_at("/accounts/1");
    exclusive([json!({"timezone": "UTC"}), json!({"sandbox": false})]).is_refused_at("/accounts/1");
    exclusive([
        json!({"currency": "EUR"}),
        json!({"currency": "NOK", "sandbox": true}),
    ])
    .lacks("/accounts/1/currency");
    let same = |countries, name| json!({"brand": {"domain": "boots.test", "countries": countries}, "operator_unit": {"id": "desk", "name": name}});
    exclusive([same(["NO", "SE"], "North"), same(["SE", "NO"], "Nordics")])
        .lacks("/accounts/1/operator_unit");
}

#[test]
fn refuse_never_reduces_a_key_even_on_a_read() {
    provision(AccountKeys::Refuse, [json!({}), json!({"timezone": "UTC"})])
        .is_refused_at("/accounts/1/timezone");
    request(
        "get_media_buys",
        V3_2,
        json!({"account": key(json!({"currency": "EUR"}))}),
    )
    .with(|c| c.account_keys(AccountKeys::Refuse))
    .dropping()
    .to(V3_1)
    .is_refused_at("/account/currency");
}
