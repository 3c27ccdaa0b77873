//! Task webhooks, from a seller's 3.2 to the wire and back to a buyer's.

use adcp::v3_2::{CreateMediaBuyResponse, GetProductsResponse, McpWebhookPayload};
use adcp::{RELEASES, V3_0};
use adcp_agent::webhook;
use serde_json::{Value, json};

use crate::support::*;

fn notice() -> Value {
    json!({
        "idempotency_key": "0123456789abcdef", "operation_id": "op-1", "task_id": "t-1", "task_type": "create_media_buy",
        "status": "completed", "timestamp": "2030-01-01T00:00:00Z", "result": confirmation(),
    })
}

#[test]
fn a_webhook_travels_in_the_buyers_release() {
    for release in RELEASES.iter() {
        let body = webhook::encode(&model::<McpWebhookPayload>(notice()), release)
            .unwrap()
            .value;
        let wire: Value = serde_json::from_str(&body).unwrap();
        assert_eq!(
            wire["result"]["status"],
            if release == V3_0 {
                "active"
            } else {
                "completed"
            }
        );

        let decoded = webhook::decode(body, release, None).unwrap();
        let mut result = value(&decoded.result::<CreateMediaBuyResponse>().unwrap().unwrap());
        // Only a conversion writes the version.
        result.as_object_mut().unwrap().remove("adcp_version");
        assert_eq!(result, confirmation());
        assert_eq!(
            decoded.result::<GetProductsResponse>().unwrap_err().field(),
            Some("/task_type")
        );
    }
}

#[test]
fn a_missing_operation_id_is_taken_from_the_buyer_and_never_invented() {
    let mut old = notice();
    old.as_object_mut()
        .unwrap()
        .retain(|name, _| name != "operation_id" && name != "result");
    let refusal = webhook::decode(old.to_string(), V3_0, None).unwrap_err();
    assert_eq!(
        (refusal.code(), refusal.field()),
        ("UNSUPPORTED_FEATURE", Some("/operation_id"))
    );
    assert_eq!(
        webhook::decode(old.to_string(), V3_0, Some("op-2"))
            .unwrap()
            .payload
            .operation_id,
        "op-2"
    );
    assert_eq!(
        webhook::decode("{}", V3_0, None).unwrap_err().code(),
        "VALIDATION_ERROR"
    );
}
