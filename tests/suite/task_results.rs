//! The results of tasks that did not complete, results that fit no arm, and foreign versions.

use adcp::{Conversion, ErrorKind, RELEASES, Release, Subject, V3_0, V3_1, V3_2};
use serde_json::{Value, json};

use crate::support::case::{Case, document, response};
use crate::support::samples::*;

const BAD_ENDS: [&str; 3] = ["failed", "rejected", "canceled"];

fn notified(source: Release, task_type: &str, status: &str, result: Value) -> Case {
    let members = json!({"task_type": task_type, "status": status, "result": result});
    document("core/mcp-webhook-payload.json", source, webhook(members))
}

fn failure() -> Value {
    json!({"code": "BUDGET_TOO_LOW", "message": "Too little.", "recovery": "correctable"})
}

fn hops() -> impl Iterator<Item = (Release, Release)> {
    let pairs = RELEASES.iter();
    let pairs = pairs.flat_map(|source| RELEASES.iter().map(move |target| (source, target)));
    pairs.filter(|(source, target)| source != target)
}

#[test]
fn a_failed_webhook_keeps_its_error_and_is_never_completed() {
    for (source, target) in hops() {
        for task_type in ["create_media_buy", "update_media_buy", "sync_creatives"] {
            for status in BAD_ENDS {
                let outcome = notified(source, task_type, status, json!({"adcp_error": failure()}))
                    .to(target);
                outcome.has("/result/adcp_error", failure()).loses(&[]);
                if source < target {
                    outcome.has("/result/status", json!(status));
                }
            }
        }
    }
}

#[test]
fn an_error_arm_keeps_its_adcp_error_too() {
    let result = json!({"status": "failed", "errors": errors(), "adcp_error": failure()});
    (notified(V3_2, "create_media_buy", "failed", result).to(V3_0))
        .has("/result/adcp_error", failure())
        .has("/result/errors", errors());
    let result = json!({"errors": errors()});
    (notified(V3_0, "create_media_buy", "rejected", result).to(V3_2))
        .has("/result/status", json!("rejected"));
}

#[test]
fn what_looks_like_a_success_is_not_read_as_one_in_a_task_that_ended_badly() {
    let buy = json!({"media_buy_id": "buy-12", "packages": [], "status": "canceled"});
    (notified(V3_0, "create_media_buy", "canceled", buy).to(V3_2))
        .has("/result/status", json!("canceled"))
        .lacks("/result/media_buy_status");
    (notified(V3_0, "sync_creatives", "failed", json!({"creatives": []})).to(V3_1))
        .has("/result/status", json!("failed"));
}

#[test]
fn a_polled_failure_converts_its_error() {
    let error = with(failure(), json!({"retry_after": 2.25}));
    let polled = task("create_media_buy", json!({"adcp_error": error}));
    (response(
        "get_task_status",
        V3_1,
        with(polled, json!({"status": "failed"})),
    )
    .to(V3_2))
    .has("/result/adcp_error/retry_after", json!(3))
    .has("/result/status", json!("failed"));
}

#[test]
fn a_result_that_fits_no_arm_passes_through() {
    let result = json!({"currency": "NOK", "media_buy_deliveries": [], "revision": 2});
    for (source, target) in hops() {
        (notified(source, "update_media_buy", "completed", result.clone()).to(target))
            .has("/result", result.clone());
    }
}

#[test]
fn a_result_that_lacks_only_its_status_still_converts() {
    let result = bought(json!({"media_buy_status": "paused"}));
    (notified(V3_1, "create_media_buy", "completed", result).to(V3_0))
        .has("/result/status", json!("paused"));
}

#[test]
fn a_message_of_an_unknown_release_is_not_relabelled() {
    let run = |target, members| {
        let request = with(json!({"buying_mode": "wholesale"}), members);
        Conversion::new(Subject::request("get_products"), V3_1, target).run_value(&request)
    };
    for target in RELEASES.iter() {
        for (member, value) in [
            ("adcp_version", json!("4.0")),
            ("adcp_version", json!("3.1-beta.2")),
            ("adcp_version", json!(3.1)),
            ("adcp_major_version", json!(4)),
        ] {
            let error = run(target, json!({member: value})).unwrap_err();
            assert_eq!(
                (error.kind(), &error.pointer()[1..]),
                (ErrorKind::Unsupported, member)
            );
        }
        for known in ["3.0", "3.1.4", "3.2-rc.7"] {
            run(target, json!({"adcp_version": known})).unwrap();
        }
    }
    let result = bought(json!({"status": "completed", "adcp_version": "4.0"}));
    let outcome = notified(V3_1, "create_media_buy", "completed", result).to(V3_2);
    assert_eq!(outcome.error().pointer(), "/result/adcp_version");
}

#[test]
fn a_refusal_of_an_invalid_payload_says_where_it_was_invalid() {
    let buy = without(bought(json!({"packages": "none"})), "revision");
    let outcome = response("create_media_buy", V3_0, buy).invalid().to(V3_1);
    outcome.is_refused_at("/revision");
    assert_eq!(outcome.error().source_problems()[0].pointer, "/packages");
}

#[test]
fn a_buy_keeps_its_own_status_apart_from_that_of_its_failed_task() {
    let buy = json!({"media_buy_id": "buy-12", "packages": [], "status": "completed"});
    (notified(V3_0, "create_media_buy", "failed", buy).to(V3_2))
        .has("/result/status", json!("failed"))
        .has("/result/media_buy_status", json!("completed"));
    let buy = json!({"media_buy_id": "buy-12", "revision": 2, "status": "canceled", "media_buy_status": "active"});
    (notified(V3_2, "update_media_buy", "canceled", buy).to(V3_0))
        .has("/result/status", json!("active"));
}

#[test]
fn a_result_that_only_the_target_would_accept_is_still_converted() {
    let buy = json!({"media_buy_id": "buy-12", "packages": [], "status": "completed", "media_buy_status": "active"});
    (notified(V3_1, "create_media_buy", "completed", buy).to(V3_0))
        .has("/result/status", json!("active"));
}

#[test]
fn a_poll_does_not_fail_over_a_result_that_3_0_drops() {
    let result = json!({"status": "completed", "unchanged": true, "wholesale_feed_version": "v7", "cache_scope": "public"});
    let task = json!({"task_id": "t-1", "task_type": "get_signals", "protocol": "signals", "status": "completed",
        "created_at": "2027-01-04T09:00:00Z", "updated_at": "2027-01-04T09:00:00Z", "result": result});
    (document("core/tasks-get-response.json", V3_1, task).to(V3_0)).lacks("/result");
}

#[test]
fn a_refusal_says_where_an_embedded_result_was_invalid() {
    let result = json!({"media_buy_id": "buy-12", "packages": 3});
    let task = json!({"task_type": "create_media_buy", "status": "completed", "result": result});
    let conversion = Conversion::new(Subject::schema("core/mcp-webhook-payload.json"), V3_0, V3_2);
    let error = conversion.run(webhook(task).to_string()).unwrap_err();
    assert_eq!(error.source_problems()[0].pointer, "/result/packages");
}

#[test]
fn the_details_of_a_version_error_may_name_any_version() {
    let details =
        json!({"adcp_version": "4.0", "adcp_major_version": 4, "supported_versions": ["3.1"]});
    (document("error-details/version-unsupported.json", V3_2, details).to(V3_1))
        .has("/adcp_version", json!("4.0"));
}
