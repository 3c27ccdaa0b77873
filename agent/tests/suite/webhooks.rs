//! Task webhooks, from a seller's release to the wire and back to a buyer's.

use adcp::v3_2::{
    CreateMediaBuyResponse, GetMediaBuyDeliveryResponse, GetProductsResponse, GetSignalsResponse,
    McpWebhookPayload, SyncCreativesResponse,
};
use adcp::{
    App3_1, Application, Converted, Json, Map, RELEASES, Release, Subject, V3_0, V3_1, v3_1,
};
use adcp_agent::webhook;
use adcp_runtime::__private::Generated;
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

#[test]
fn a_result_that_does_not_fit_is_refused_at_its_place_in_the_result() {
    let mut decoded = webhook::decode(notice().to_string(), V3_1, None).unwrap();
    let signals = json!({"status": "completed", "signals": 7});
    let misfit = json!({"task_type": "get_signals", "result": signals});
    decoded.payload = model(with(notice(), misfit));
    let error = decoded.result::<GetSignalsResponse>().unwrap_err();
    assert_eq!(
        (error.code(), error.field()),
        ("VALIDATION_ERROR", Some("/signals"))
    );
}

#[test]
fn a_body_that_is_not_an_object_is_invalid() {
    for body in ["", "[]", r#"{"task_id": "#, "{\"message\": \"\\ud83d"] {
        let error = webhook::decode(body, V3_0, None).unwrap_err();
        assert_eq!(error.code(), "VALIDATION_ERROR", "{body}");
    }
}

/// The marker that a build script generates for 3.0 when it leaves out the webhook's type.
enum Untyped3_0 {}

impl Generated for Untyped3_0 {}

impl Application for Untyped3_0 {
    type Capabilities = Map<Json>;
    type Webhook = Map<Json>;
    const RELEASE: Release = V3_0;
}

#[test]
fn an_application_on_3_1_writes_and_reads_its_own_release() {
    for (release, status) in [(V3_0, "active"), (V3_1, "completed")] {
        let body = webhook::encode_for::<App3_1>(&model(notice()), release).unwrap();
        let wire: Value = serde_json::from_str(&body.value).unwrap();
        assert_eq!(wire["result"]["status"], status);

        let decoded = webhook::decode_for::<App3_1>(body.value, release, None).unwrap();
        assert_eq!(decoded.conversion.wire_version, Some(release.into()));
        let result: v3_1::CreateMediaBuyResponse = decoded.result().unwrap().unwrap();
        let mut result = value(&result);
        let version = result.as_object_mut().unwrap().remove("adcp_version");
        assert_eq!(version, (release == V3_0).then(|| json!("3.1")));
        assert_eq!(result, confirmation());
    }
}

#[test]
fn a_payload_is_judged_in_the_applications_release() {
    let mut old = notice();
    old.as_object_mut()
        .unwrap()
        .retain(|name, _| name != "operation_id" && name != "result");
    let body = webhook::encode_for::<Untyped3_0>(&model(old.clone()), V3_0).unwrap();
    let decoded = webhook::decode_for::<Untyped3_0>(body.value, V3_0, None).unwrap();
    assert_eq!(value(&decoded.payload), old);

    // Only 3.1 has this member, and so a least length for it.
    let marked = with(notice(), json!({"notification_id": ""}));
    assert!(webhook::encode_for::<Untyped3_0>(&model(marked.clone()), V3_0).is_ok());
    let error = webhook::encode_for::<App3_1>(&model(marked), V3_0).unwrap_err();
    assert_eq!(
        (error.code(), error.field()),
        ("VALIDATION_ERROR", Some("/notification_id"))
    );
}

#[test]
fn older_applications_exchange_delivery_reports_with_3_0() {
    fn check<A: Application>() {
        let payload = value(&reporting(report()));
        let sent = |body: Result<Converted<String>, _>| {
            serde_json::from_str::<Value>(&body.unwrap().value).unwrap()
        };
        let bare = sent(webhook::encode_for::<A>(&model(payload.clone()), V3_0));
        let enveloped = sent(webhook::encode_enveloped_for::<A>(
            &model(payload.clone()),
            V3_0,
        ));
        assert_eq!((&bare, &enveloped), (&report(), &payload));

        for body in [bare, enveloped] {
            let decoded = webhook::decode_for::<A>(body.to_string(), V3_0, None).unwrap();
            let read = value(&decoded.payload);
            assert_eq!(read["task_type"], "media_buy_delivery");
            let rows = "media_buy_deliveries";
            assert_eq!(read["result"][rows], report()[rows]);
        }
        let undated = with(payload, json!({"timestamp": "soon"}));
        let error = webhook::encode_for::<A>(&model(undated), V3_0).unwrap_err();
        assert_eq!(error.field(), Some("/timestamp"));
    }
    check::<Untyped3_0>();
    check::<App3_1>();
}
