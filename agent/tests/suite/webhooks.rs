//! Task webhooks, from a seller's 3.2 to the wire and back to a buyer's.

use adcp::v3_2::{
    CreateMediaBuyResponse, GetMediaBuyDeliveryResponse, GetProductsResponse, GetSignalsResponse,
    McpWebhookPayload, SyncCreativesResponse,
};
use adcp::{RELEASES, Subject, V3_0};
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

#[test]
fn a_failed_task_keeps_its_lone_error_in_every_release() {
    let error = json!({"code": "BUDGET_TOO_LOW", "message": "Too low.", "recovery": "correctable"});
    let sent = with(error.clone(), json!({"field": "packages[0].budget"}));
    for release in RELEASES.iter() {
        for tool in ["create_media_buy", "sync_creatives", "get_signals"] {
            let failed = |error: &Value| {
                let news =
                    json!({"task_type": tool, "status": "failed", "result": {"adcp_error": error}});
                with(notice(), news)
            };
            let own = failed(&with(error.clone(), json!({"field": "/packages/0/budget"})));
            let body = webhook::encode(&model(own), release).unwrap().value;
            let wire: Value = serde_json::from_str(&body).unwrap();
            assert_eq!(wire["result"]["adcp_error"], sent, "{release} {tool}");

            for body in [body, failed(&sent).to_string()] {
                let decoded = webhook::decode(body, release, None).unwrap();
                assert_ne!(value(&decoded.payload)["result"]["status"], "completed");
                let read = match tool {
                    "create_media_buy" => decoded.result::<CreateMediaBuyResponse>().err(),
                    "sync_creatives" => decoded.result::<SyncCreativesResponse>().err(),
                    _ => decoded.result::<GetSignalsResponse>().err(),
                };
                assert_eq!(value(read.unwrap().members()), sent, "{release} {tool}");
            }
        }
    }
}

#[test]
fn a_failed_tasks_error_arm_is_still_its_result() {
    let arm =
        json!({"status": "failed", "errors": [{"code": "BUDGET_TOO_LOW", "message": "Too low."}]});
    let body = with(notice(), json!({"status": "failed", "result": arm})).to_string();
    for release in RELEASES.iter() {
        let result = webhook::decode(&body, release, None).unwrap().result();
        assert!(
            matches!(result, Ok(Some(CreateMediaBuyResponse::Error(_)))),
            "{result:?}"
        );
    }
}

fn report() -> Value {
    json!({
        "notification_type": "scheduled", "sequence_number": 1, "currency": "USD",
        "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        "media_buy_deliveries": [{"media_buy_id": "buy-1", "status": "active", "totals": {"spend": 12}, "by_package": []}],
    })
}

fn reporting(report: Value) -> McpWebhookPayload {
    model(with(
        notice(),
        json!({"task_type": "media_buy_delivery", "result": report}),
    ))
}

#[test]
fn a_delivery_report_is_bare_only_in_3_0_and_is_read_in_either_form() {
    for release in RELEASES.iter() {
        let plain = webhook::encode(&reporting(report()), release)
            .unwrap()
            .value;
        let enveloped = webhook::encode_enveloped(&reporting(report()), release)
            .unwrap()
            .value;
        let wire: Value = serde_json::from_str(&enveloped).unwrap();
        assert_eq!(
            (&wire["task_type"], &wire["task_id"]),
            (&json!("media_buy_delivery"), &json!("t-1"))
        );
        if release == V3_0 {
            assert_eq!(
                serde_json::from_str::<Value>(&plain).unwrap(),
                wire["result"]
            );
            assert_eq!(wire["result"], report());
            let subject = Subject::response("get_media_buy_delivery");
            assert_eq!(V3_0.validate(subject, &plain).unwrap(), []);
        } else {
            assert_eq!(plain, enveloped);
        }
        for body in [plain, enveloped] {
            let decoded = webhook::decode(body, release, Some("op-1")).unwrap();
            assert_eq!(decoded.payload.task_type.as_str(), "media_buy_delivery");
            assert_eq!(decoded.payload.operation_id, "op-1");
            let read = value(
                &decoded
                    .result::<GetMediaBuyDeliveryResponse>()
                    .unwrap()
                    .unwrap(),
            );
            assert_eq!(read["media_buy_deliveries"][0]["totals"]["spend"], 12);
            assert_eq!(read["sequence_number"], 1);
        }
    }
}

#[test]
fn a_bare_report_is_known_by_its_body_and_its_buy() {
    let decode = |report: Value| webhook::decode(report.to_string(), V3_0, None);
    let first = decode(report()).unwrap().payload;
    assert_eq!(
        (&*first.operation_id, &*first.timestamp),
        ("buy-1", "2030-01-02T00:00:00Z")
    );
    assert_eq!(decode(report()).unwrap().payload, first);
    let next = decode(with(report(), json!({"sequence_number": 2})))
        .unwrap()
        .payload;
    assert_ne!(next.idempotency_key, first.idempotency_key);
    let empty = decode(with(report(), json!({"media_buy_deliveries": []})));
    assert_eq!(empty.unwrap_err().field(), Some("/operation_id"));
}

#[test]
fn a_report_that_3_0_cannot_hold_is_refused_at_its_place() {
    let invalid = with(report(), json!({"sequence_number": 0}));
    let enveloped = with(
        notice(),
        json!({"task_type": "media_buy_delivery", "result": invalid}),
    );
    for (body, field) in [
        (invalid, "/sequence_number"),
        (enveloped, "/result/sequence_number"),
    ] {
        let error = webhook::decode(body.to_string(), V3_0, None).unwrap_err();
        assert_eq!(
            (error.code(), error.field()),
            ("VALIDATION_ERROR", Some(field))
        );
    }
    let mut unpriced = report();
    unpriced["media_buy_deliveries"][0]["totals"] = json!({});
    let error = webhook::encode(&reporting(unpriced), V3_0).unwrap_err();
    assert_eq!(
        (error.code(), error.field()),
        (
            "VERSION_UNSUPPORTED",
            Some("/result/media_buy_deliveries/0/totals/spend")
        )
    );
}
