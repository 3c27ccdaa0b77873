//! The rules for envelopes, variants, polled results and documents.

use adcp::{Direction, V3_0, V3_1, V3_2};
use serde_json::json;

use crate::support::case::{document, message, request, response};
use crate::support::samples::*;

const WEBHOOK: &str = "core/mcp-webhook-payload.json";

#[test]
fn version_stamp_marks_a_request_only_if_it_named_a_release() {
    request("list_accounts", V3_1, json!({"adcp_version": "3.1"}))
        .to(V3_2)
        .has("", json!({"adcp_version": "3.2"}))
        .rewrites(&[]);
    request("list_accounts", V3_0, json!({"adcp_major_version": 3}))
        .to(V3_2)
        .has("", json!({"adcp_major_version": 3}));
    request("list_accounts", V3_2, json!({}))
        .to(V3_1)
        .has("", json!({}));
}

#[test]
fn version_stamp_gives_3_0_only_the_major_version() {
    request("list_accounts", V3_2, json!({"adcp_version": "3.2"}))
        .to(V3_0)
        .has("", json!({"adcp_major_version": 3}))
        .loses(&[])
        .rewrites(&[]);
    let accounts = response(
        "list_accounts",
        V3_2,
        json!({"status": "completed", "accounts": [], "adcp_version": "3.2"}),
    );
    accounts
        .to(V3_0)
        .has("", json!({"status": "completed", "accounts": []}))
        .loses(&[]);
}

#[test]
fn version_stamp_marks_every_response() {
    response("list_accounts", V3_0, json!({"accounts": []}))
        .to(V3_2)
        .has("/adcp_version", json!("3.2"));
    message("sync_creatives", Direction::Working, V3_2, json!({}))
        .to(V3_1)
        .has("", json!({"adcp_version": "3.1"}));
}

#[test]
fn task_status_is_derived_when_missing() {
    let status = |outcome: crate::support::case::Outcome, expected: &str| {
        outcome
            .has("/status", expected.into())
            .rewrites(&["/status E3"]);
    };
    status(
        response(
            "list_accounts",
            V3_0,
            json!({"accounts": [], "errors": errors()}),
        )
        .to(V3_1),
        "completed",
    );
    status(
        response("sync_creatives", V3_0, json!({"errors": errors()})).to(V3_1),
        "failed",
    );
    status(
        response("list_accounts", V3_0, json!({"errors": errors()}))
            .invalid()
            .to(V3_1),
        "failed",
    );
    status(
        message(
            "sync_creatives",
            Direction::Working,
            V3_0,
            json!({"percentage": 10}),
        )
        .to(V3_1),
        "working",
    );
}

#[test]
fn task_status_leaves_the_closed_responses_of_3_2_alone() {
    let listed =
        json!({"outcome": "listed", "products": [], "feed_version": "f1", "cache_scope": "public"});
    response("list_products", V3_2, listed.clone())
        .to(V3_2)
        .has("", listed);
}

#[test]
fn envelope_members_stay_where_the_target_allows_them() {
    let envelope = json!({
        "status": "completed", "task_id": "task-3", "context_id": "c", "message": "Done.", "timestamp": JUNE, "replayed": true,
        "governance_context": "g.h", "push_notification_config": {"url": "https://hooks.test/"}, "accounts": [],
    });
    response("list_accounts", V3_2, envelope.clone())
        .to(V3_0)
        .has("", envelope)
        .loses(&[]);
    request("list_property_lists", V3_1, json!({"context_id": "c"}))
        .to(V3_0)
        .loses(&["/context_id field_unavailable"]);
}

#[test]
fn async_variant_is_selected_by_its_status() {
    let queued = json!({"status": "submitted", "task_id": "task-3"});
    response("get_products", V3_2, queued.clone())
        .to(V3_0)
        .has("", queued.clone());
    response("get_products", V3_0, queued)
        .to(V3_1)
        .lacks("/cache_scope");
}

#[test]
fn async_variant_keeps_the_main_response_when_only_it_accepts_the_payload() {
    let payload = with(catalogue(json!([])), json!({"status": "submitted"}));
    response("get_products", V3_1, payload)
        .to(V3_0)
        .loses(&["/cache_scope field_unavailable"]);
}

#[test]
fn async_variant_projects_what_the_main_responses_arm_declares() {
    let queued = json!({"status": "submitted", "task_id": "task-3", "errors": [{"code": "X", "message": "Slow.", "source": "producer"}]});
    message(
        "create_media_buy",
        Direction::Submitted,
        V3_1,
        queued.clone(),
    )
    .to(V3_0)
    .loses(&["/errors/0/source field_unavailable"]);
    message("update_media_buy", Direction::Submitted, V3_1, queued)
        .to(V3_0)
        .loses(&["/errors field_unavailable"]);
}

#[test]
fn async_variant_refuses_a_variant_that_the_target_lacks() {
    response(
        "get_signals",
        V3_1,
        json!({"status": "working", "percentage": 5}),
    )
    .to(V3_0)
    .is_refused_at("/status");
}

#[test]
fn embedded_result_converts_a_result_by_its_task_type() {
    let result = bought(json!({"status": "completed", "pacing": "even"}));
    response(
        "get_task_status",
        V3_2,
        task("create_media_buy", result.clone()),
    )
    .to(V3_1)
    .loses(&["/result/pacing field_unavailable"]);

    let row = with(
        task("create_media_buy", result),
        json!({"domain": "media-buy"}),
    );
    let list = json!({"status": "completed", "tasks": [row], "query_summary": {"total_matching": 1, "returned": 1}, "pagination": {"has_more": false}});
    response("list_tasks", V3_2, list)
        .to(V3_1)
        .loses(&["/tasks/0/result/pacing field_unavailable"]);
}

#[test]
fn embedded_result_honours_the_manifests_override_in_both_releases() {
    let result = delivery(
        json!({"notification_type": "final", "currency": "EUR", "media_buy_deliveries": [delivery_row(&["EUR"], json!({}))]}),
    );
    response("get_task_status", V3_1, task("media_buy_delivery", result))
        .to(V3_2)
        .has("/result/media_buy_deliveries/0/currency", json!("EUR"))
        .lacks("/result/adcp_version");
}

#[test]
fn embedded_result_leaves_vendor_and_polling_results_opaque() {
    let inner = task(
        "create_media_buy",
        bought(json!({"status": "completed", "pacing": "even"})),
    );
    for task_type in ["house_audit", "get_task_status"] {
        response("get_task_status", V3_2, task(task_type, inner.clone()))
            .invalid()
            .to(V3_1)
            .has("/result", inner.clone())
            .loses(&[]);
    }
}

#[test]
fn embedded_result_fails_when_the_result_has_no_valid_form() {
    let result = delivery(
        json!({"notification_type": "final", "currency": "EUR", "media_buy_deliveries": [delivery_row(&[], json!({"totals": {}}))]}),
    );
    response("get_task_status", V3_2, task("media_buy_delivery", result))
        .to(V3_1)
        .is_refused_at("/result/media_buy_deliveries/0/totals/spend");
}

#[test]
fn read_idempotency_key_drops_the_key_of_a_closed_read_only() {
    request(
        "list_collection_lists",
        V3_2,
        json!({"idempotency_key": KEY}),
    )
    .to(V3_0)
    .loses(&["/idempotency_key field_unavailable"]);
    request("list_accounts", V3_1, json!({"idempotency_key": KEY}))
        .to(V3_0)
        .has("/idempotency_key", KEY.into());
}

#[test]
fn creative_agent_schemas_keeps_what_a_creative_agent_needs() {
    let formats = request(
        "list_creative_formats",
        V3_2,
        json!({"account": {"account_id": "acct-7"}, "publisher_domain": "trails.test"}),
    );
    formats.to(V3_1).loses(&[]);
    formats
        .dropping()
        .to(V3_0)
        .has("/account/account_id", json!("acct-7"))
        .loses(&["/publisher_domain field_unavailable"]);
}

#[test]
fn standalone_document_gets_no_envelope() {
    document("core/product.json", V3_0, product(json!({})))
        .to(V3_2)
        .has("", product(json!({})));
}

#[test]
fn standalone_document_keeps_the_policy_of_a_request_named_by_path() {
    document(
        "media-buy/create-media-buy-request.json",
        V3_2,
        buy(json!({"daily_budget_cap": 90})),
    )
    .to(V3_1)
    .is_refused_at("/daily_budget_cap");
}

#[test]
fn standalone_document_follows_a_schema_that_moved() {
    let conversion =
        adcp::Conversion::new(adcp::Subject::schema("tmp/offer-price.json"), V3_0, V3_2);
    let price = json!({"amount": 2, "model": "cpm"});
    let converted = conversion.run_value(&price).unwrap();
    assert_eq!(
        (converted.value, converted.report.source_problems()),
        (price, &[][..])
    );
}

#[test]
fn standalone_document_converts_a_webhooks_result_on_both_hops() {
    let result =
        bought(json!({"status": "completed", "media_buy_status": "active", "name": "Summer"}));
    document(WEBHOOK, V3_2, webhook(json!({"result": result})))
        .to(V3_0)
        .has("/result", bought(json!({"status": "active"})))
        .has("/status", json!("completed"))
        .loses(&["/result/name field_unavailable"]);
    document(
        WEBHOOK,
        V3_0,
        webhook(json!({"status": "working", "result": {"percentage": 40}})),
    )
    .to(V3_2)
    .has("/result/status", json!("working"));
    document(
        WEBHOOK,
        V3_0,
        webhook(json!({"result": without(bought(json!({})), "revision")})),
    )
    .to(V3_2)
    .is_refused_at("/result/revision");
}

#[test]
fn operation_id_is_taken_only_from_the_caller() {
    let bare = || document(WEBHOOK, V3_0, without(webhook(json!({})), "operation_id"));
    bare().to(V3_1).is_refused_at("/operation_id");
    assert!(bare().to(V3_1).error().reason().contains("give the"));
    bare()
        .given(|c| c.operation_id("op-9"))
        .to(V3_1)
        .has("/operation_id", json!("op-9"))
        .rewrites(&["/operation_id E9"]);
    document(WEBHOOK, V3_0, webhook(json!({})))
        .with(|c| c.operation_id("op-9"))
        .to(V3_1)
        .has("/operation_id", json!("op-5"));
}

#[test]
fn standalone_document_passes_a_result_that_was_invalid_already() {
    let result = json!({"status": "completed", "media_buy_id": "buy-12"});
    document(WEBHOOK, V3_1, webhook(json!({"result": result})))
        .to(V3_0)
        .has("/result/media_buy_id", json!("buy-12"));
}
