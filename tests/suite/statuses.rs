//! The rules for statuses, and for the state that a later release requires.

use adcp::{V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{document, response};
use crate::support::samples::*;

#[test]
fn lifecycle_status_moves_the_lifecycle_whatever_the_task_id() {
    for tool in ["create_media_buy", "update_media_buy"] {
        response(
            tool,
            V3_0,
            bought(json!({"status": "paused", "task_id": "task-3"})),
        )
        .to(V3_1)
        .has("/status", json!("completed"))
        .has("/media_buy_status", json!("paused"))
        .rewrites(&["/status S1"]);
        response(
            tool,
            V3_1,
            bought(
                json!({"status": "completed", "media_buy_status": "paused", "task_id": "task-3"}),
            ),
        )
        .to(V3_0)
        .has("", bought(json!({"status": "paused", "task_id": "task-3"})))
        .loses(&[]);
    }
}

#[test]
fn lifecycle_status_does_not_let_a_completed_task_pass_for_a_completed_buy() {
    response(
        "update_media_buy",
        V3_2,
        bought(json!({"status": "completed"})),
    )
    .to(V3_0)
    .lacks("/status")
    .rewrites(&["/status S1"]);
}

#[test]
fn lifecycle_status_keeps_a_lifecycle_that_3_1_gave_in_the_old_place() {
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "canceled"})),
    )
    .to(V3_0)
    .has("/status", json!("canceled"));
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "canceled", "media_buy_status": "canceled"})),
    )
    .to(V3_0)
    .has("/status", json!("canceled"));
}

#[test]
fn lifecycle_alias_resolves_the_old_place_only_when_the_new_one_is_empty() {
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "rejected"})),
    )
    .to(V3_2)
    .has("/status", json!("completed"))
    .has("/media_buy_status", json!("rejected"))
    .rewrites(&["/status S2"]);
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "completed"})),
    )
    .to(V3_2)
    .lacks("/media_buy_status");
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "canceled", "media_buy_status": "paused"})),
    )
    .to(V3_2)
    .rewrites(&[]);
}

fn renamed_statuses() -> [(&'static str, &'static str, &'static str, Value); 4] {
    [
        (
            "check_governance",
            "verdict",
            "approved",
            json!({"check_id": "k", "plan_id": "p", "explanation": "Fine.", "expires_at": JULY}),
        ),
        (
            "report_plan_outcome",
            "outcome_state",
            "accepted",
            json!({"outcome_id": "o"}),
        ),
        (
            "acquire_rights",
            "rights_status",
            "rejected",
            json!({"rights_id": "r", "brand_id": "boots", "reason": "Taken."}),
        ),
        (
            "creative_approval",
            "approval_status",
            "pending_review",
            json!({"rights_id": "r"}),
        ),
    ]
}

#[test]
fn renamed_status_renames_a_tools_own_status_both_ways() {
    for (tool, name, value, body) in renamed_statuses() {
        let older = with(body.clone(), json!({"status": value}));
        let newer = with(
            body,
            json!({"status": "completed", name: value, "adcp_version": "3.1"}),
        );
        response(tool, V3_0, older.clone())
            .to(V3_1)
            .has("", newer.clone())
            .rewrites(&["/status S3"]);
        response(tool, V3_1, newer)
            .to(V3_0)
            .has("", older)
            .loses(&[]);
    }
}

#[test]
fn renamed_status_refuses_two_spellings_that_disagree() {
    let outcome = json!({"outcome_id": "o", "status": "accepted", "outcome_state": "findings"});
    response("report_plan_outcome", V3_0, outcome)
        .to(V3_1)
        .is_refused_at("/status");
}

#[test]
fn audit_verdict_renames_only_the_checks_of_an_audit_log() {
    let log = |entry| json!({"plans": [{"plan_id": "p", "plan_version": 2, "status": "active", "budget": {}, "governed_actions": [], "summary": {}, "entries": [entry]}]});
    let entry =
        |kind, name: &str| json!({"id": "e", "type": kind, "timestamp": JUNE, name: "denied"});
    response("get_plan_audit_logs", V3_0, log(entry("check", "status")))
        .to(V3_1)
        .has("/plans", log(entry("check", "verdict"))["plans"].clone());
    let newer = |kind| {
        response(
            "get_plan_audit_logs",
            V3_1,
            with(log(entry(kind, "verdict")), json!({"status": "completed"})),
        )
        .to(V3_0)
    };
    newer("check").has("/plans/0/entries/0", entry("check", "status"));
    newer("outcome").loses(&["/plans/0/entries/0/verdict field_unavailable"]);

    let both = |verdict| {
        let entry = with(entry("check", "status"), json!({"verdict": verdict}));
        response("get_plan_audit_logs", V3_0, log(entry))
            .invalid()
            .to(V3_1)
    };
    both("denied").has("/plans/0/entries/0", entry("check", "verdict"));
    both("approved").is_refused_at("/plans/0/entries/0/status");
}

#[test]
fn error_arm_status_never_overwrites_a_task_that_did_not_complete() {
    for (tool, name, value, body) in renamed_statuses() {
        response(
            tool,
            V3_1,
            with(body, json!({"status": "failed", name: value})),
        )
        .to(V3_0)
        .is_refused_at("/status");
    }
    response(
        "update_media_buy",
        V3_1,
        bought(json!({"status": "canceled", "media_buy_status": "active"})),
    )
    .to(V3_0)
    .is_refused_at("/status");
    response(
        "update_media_buy",
        V3_2,
        bought(json!({"status": "canceled"})),
    )
    .to(V3_0)
    .is_refused_at("/status");
}

#[test]
fn error_arm_status_lets_a_failure_become_the_error_arm() {
    let failure = |status| json!({"status": status, "errors": errors()});
    response("acquire_rights", V3_2, failure("failed"))
        .to(V3_0)
        .has("", json!({"errors": errors()}))
        .loses(&[]);
    response("acquire_rights", V3_2, failure("rejected"))
        .to(V3_0)
        .loses(&["/status field_unavailable"]);
    response("create_media_buy", V3_2, failure("failed"))
        .to(V3_0)
        .has("", failure("failed"));
}

fn listed_buy(members: Value) -> Value {
    with(
        without(
            bought(json!({"status": "paused", "currency": "EUR", "total_budget": 10})),
            "confirmed_at",
        ),
        members,
    )
}

#[test]
fn revision_is_never_invented() {
    response("update_media_buy", V3_0, json!({"media_buy_id": "buy-12"}))
        .to(V3_2)
        .is_refused_at("/revision");
    let buys =
        json!({"media_buys": [listed_buy(json!({})), without(listed_buy(json!({})), "revision")]});
    response("get_media_buys", V3_0, buys)
        .to(V3_1)
        .is_refused_at("/media_buys/1/revision");
}

#[test]
fn confirmed_at_says_unconfirmed_only_when_the_buy_may_be() {
    let upgraded = |members| {
        response(
            "get_media_buys",
            V3_0,
            json!({"media_buys": [listed_buy(members)]}),
        )
        .to(V3_1)
    };
    upgraded(json!({})).has("/media_buys/0/confirmed_at", json!(null));
    upgraded(json!({"status": "active"})).is_refused_at("/media_buys/0/confirmed_at");
    upgraded(json!({"packages": [{"package_id": "pk-1", "committed_metrics": []}]}))
        .is_refused_at("/media_buys/0/confirmed_at");
    document("core/media-buy.json", V3_0, listed_buy(json!({})))
        .to(V3_1)
        .rewrites(&["/confirmed_at S6"]);
}

#[test]
fn cache_scope_is_public_only_for_a_request_known_to_name_no_account() {
    for (tool, list) in [("get_products", "products"), ("get_signals", "signals")] {
        let answer = || response(tool, V3_0, json!({list: []}));
        answer()
            .to(V3_1)
            .has("/cache_scope", json!("account"))
            .rewrites(&["/cache_scope S7", "/status E3"]);
        answer()
            .with(|c| c.request(r#"{"account": {"account_id": "acct-7"}}"#))
            .to(V3_1)
            .has("/cache_scope", json!("account"));
        answer()
            .with(|c| c.request("{}"))
            .to(V3_1)
            .has("/cache_scope", json!("public"));
    }
}

#[test]
fn lifecycle_status_takes_a_status_that_is_stated_twice_alike() {
    let twice = bought(json!({"status": "active", "media_buy_status": "active"}));
    response("create_media_buy", V3_0, twice)
        .to(V3_1)
        .has("/status", json!("completed"))
        .has("/media_buy_status", json!("active"));
}
