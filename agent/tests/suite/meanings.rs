//! The client and the server say nothing that their peer did not.

use adcp::v3_2::{GetTaskStatusRequest, GetTaskStatusResponse, McpWebhookPayload};
use adcp::{Json, Map, RELEASES};
use adcp_agent::Transport::Mcp;
use adcp_agent::{CallOptions, Context, Delivery, TaskResult, webhook};
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::*;

async fn call(
    versions: &'static [&str],
    tool: &str,
    request: Value,
    reply: Value,
) -> TaskResult<Map<Json>> {
    let seller = Scripted::mcp(versions, move |heard| heard.payload(reply.clone())).await;
    let client = client(Mcp, &seller.origin);
    (client.call_json(tool, request.to_string(), CallOptions::new())).await
}

fn failure() -> Value {
    json!({"adcp_error": {"code": "BUDGET_TOO_LOW", "message": "Too little.", "recovery": "correctable"}})
}

#[tokio::test]
async fn the_client_reads_standard_macros_from_a_3_0_seller() {
    let macros = json!(["CLICK_URL", "TRAIL_ID"]);
    let id = json!({"agent_url": "https://formats.test/", "id": "box"});
    let reply = json!({"formats": [{"format_id": id, "name": "Box", "supported_macros": macros}]});
    let result = call(&["3.0"], "list_creative_formats", json!({}), reply).await;
    let formats = value(&result.into_data().unwrap());
    assert_eq!(formats["formats"][0]["supported_macros"], macros);
}

#[tokio::test]
async fn a_read_that_would_answer_another_question_is_not_sent() {
    let request = json!({"account": {"account_id": "acct-7"}});
    let result = call(&["3.0"], "list_accounts", request, json!({"accounts": []})).await;
    assert_eq!(
        (error(&result).field(), result.metadata.delivery),
        (Some("/account"), Delivery::NotSent)
    );
}

#[tokio::test]
async fn products_do_not_vouch_for_targeting_that_was_not_sent() {
    let products: Value =
        serde_json::from_str(include_str!("../../examples/seller/products.json")).unwrap();
    let request = with(
        value(&brief()),
        json!({"targeting_overlay": {"geo_countries": ["NO"]}}),
    );
    let reply = json!({"status": "completed", "cache_scope": "public", "products": [products[0]]});
    let result = call(&["3.1"], "get_products", request, reply).await;
    assert_eq!(lost(&result), ["/targeting_overlay", "/products"]);
}

#[tokio::test]
async fn a_reply_is_read_in_the_agreed_release_unless_it_is_of_another_major() {
    let reply = |version| with(value(&no_accounts()), json!({"adcp_version": version}));
    let result = call(&["3.1"], "list_accounts", json!({}), reply("3.1-rc.4")).await;
    assert_eq!(result.adcp_error, None);
    let result = call(&["3.1"], "list_accounts", json!({}), reply("4.0")).await;
    assert_eq!(error(&result).field(), Some("/adcp_version"));
}

#[tokio::test]
async fn a_3_0_buyer_that_polls_a_failed_task_gets_its_error() {
    let seller = bare_seller().handle(async |_: GetTaskStatusRequest, _: Context| {
        Ok(model::<GetTaskStatusResponse>(json!({
            "task_id": "t-1", "task_type": "create_media_buy", "protocol": "media-buy", "status": "failed",
            "created_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-01T00:00:00Z", "result": failure(),
        })))
    });
    let request = json!({"task_id": "t-1"});
    let reply = dispatch(&seller.build().unwrap(), Mcp, "get_task_status", request).await;
    assert_eq!(reply["result"], failure(), "{reply}");
}

#[test]
fn a_failed_webhook_keeps_its_error_there_and_back() {
    let notice = json!({
        "idempotency_key": "0123456789abcdef", "operation_id": "op-1", "task_id": "t-1", "task_type": "sync_creatives",
        "status": "failed", "timestamp": "2030-01-01T00:00:00Z", "result": failure(),
    });
    for release in RELEASES.iter() {
        let body = webhook::encode(&model::<McpWebhookPayload>(notice.clone()), release).unwrap();
        let result = &value(&webhook::decode(body.value, release, None).unwrap().payload)["result"];
        assert_eq!(result["adcp_error"], failure()["adcp_error"]);
        assert_ne!(result["status"], "completed");
    }
}
