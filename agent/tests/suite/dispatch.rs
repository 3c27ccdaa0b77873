//! A seller's replies, with no transport.

use std::time::Duration;

use adcp::v3_2::*;
use adcp::{Subject, V3_0, V3_1, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{AdcpError, Context, Seller, SellerBuilder, Validation};
use serde_json::{Value, json};

use crate::support::*;

fn confirming(response: Value) -> SellerBuilder {
    bare_seller()
        .handle(move |_: CreateMediaBuyRequest, _| std::future::ready(Ok(model(response.clone()))))
}

async fn buy_in(seller: &Seller, version: &str) -> Value {
    let request = with(
        value(&buy()),
        json!({"adcp_version": version, "context": {"trace": 1}}),
    );
    dispatch(seller, Mcp, "create_media_buy", request).await
}

#[tokio::test]
async fn a_buy_is_answered_in_the_buyers_shape() {
    let seller = confirming(confirmation()).build().unwrap();
    for (release, status, buy_status) in [
        (V3_0, "active", Value::Null),
        (V3_1, "completed", "active".into()),
    ] {
        let reply = buy_in(&seller, release.name()).await;
        assert_eq!(
            (&reply["status"], &reply["media_buy_status"]),
            (&json!(status), &buy_status)
        );
        assert_eq!(reply["context"], json!({"trace": 1}));
        assert_eq!(
            release
                .validate(Subject::response("create_media_buy"), reply.to_string())
                .unwrap(),
            []
        );
    }
}

#[tokio::test]
async fn an_invalid_request_names_its_place_and_not_its_value() {
    let request = json!({"adcp_version": "3.1", "buying_mode": "secret", "context": {"trace": 1}});
    let reply = dispatch(&shop().build().unwrap(), Mcp, "get_products", request).await;
    let error = &reply["adcp_error"];
    assert_eq!(
        (&error["code"], &error["recovery"], &error["field"]),
        (
            &json!("VALIDATION_ERROR"),
            &json!("correctable"),
            &json!("buying_mode")
        )
    );
    assert_eq!(
        (
            &error["details"]["side"],
            &error["details"]["issues"][0]["keyword"]
        ),
        (&json!("request"), &json!("enum"))
    );
    assert_eq!(
        (&reply["errors"], &reply["context"]),
        (&json!([error]), &json!({"trace": 1}))
    );
    assert!(!reply.to_string().contains("secret"));
}

#[tokio::test]
async fn validation_can_be_relaxed() {
    let request = with(value(&buy()), json!({"idempotency_key": "short"}));
    for (mode, is_served) in [
        (Validation::Strict, false),
        (Validation::Warn, true),
        (Validation::Off, true),
    ] {
        let seller = shop().request_validation(mode).build().unwrap();
        let reply = dispatch(&seller, Mcp, "create_media_buy", request.clone()).await;
        assert_eq!(reply["media_buy_id"].is_string(), is_served, "{mode:?}");
    }
}

#[tokio::test]
async fn an_error_after_the_handler_says_that_it_ran() {
    let invalid = with(confirmation(), json!({"revision": 0}));
    let error = &buy_in(&confirming(invalid).build().unwrap(), "3.2").await["adcp_error"];
    assert_eq!(
        (&error["code"], &error["details"]["side"]),
        (&json!("VALIDATION_ERROR"), &json!("response"))
    );
    assert_eq!(error["details"]["handler_completed"], true);

    // 3.1 requires a total spend, which 3.2 lets a seller leave out.
    let report = json!({
        "status": "completed", "currency": "USD",
        "reporting_period": {"start": "2030-01-01T00:00:00Z", "end": "2030-01-02T00:00:00Z"},
        "media_buy_deliveries": [{"media_buy_id": "b", "status": "active", "totals": {}, "by_package": []}],
    });
    let seller = bare_seller().handle(move |_: GetMediaBuyDeliveryRequest, _| {
        std::future::ready(Ok(model(report.clone())))
    });
    let reply = dispatch(
        &seller.build().unwrap(),
        Mcp,
        "get_media_buy_delivery",
        json!({"adcp_version": "3.1"}),
    )
    .await;
    let error = &reply["adcp_error"];
    assert_eq!(
        (&error["code"], &error["details"]["handler_completed"]),
        (&json!("VERSION_UNSUPPORTED"), &json!(true)),
        "{reply}"
    );
    assert_eq!(
        (&error["details"]["target_version"], &error["field"]),
        (
            &json!("3.1"),
            &json!("media_buy_deliveries[0].totals.spend")
        )
    );
}

#[tokio::test]
async fn a_handlers_error_is_sent_unconverted() {
    let refusal =
        AdcpError::new("RATE_LIMITED", "Slow down.").with_retry_after(Duration::from_millis(4500));
    let seller = bare_seller()
        .handle(move |_: CreateMediaBuyRequest, _| std::future::ready(Err(refusal.clone())));
    let expected = json!({"code": "RATE_LIMITED", "message": "Slow down.", "recovery": "transient", "retry_after": 5});
    assert_eq!(
        buy_in(&seller.build().unwrap(), "3.0").await["adcp_error"],
        expected
    );

    let error_arm = json!({"status": "failed", "errors": [expected]});
    assert_eq!(
        buy_in(&confirming(error_arm).build().unwrap(), "3.0").await["adcp_error"],
        expected
    );
}

#[tokio::test]
async fn only_an_answer_for_no_account_is_public_by_default() {
    let seller = bare_seller().handle(async |_: GetProductsRequest, _| {
        Ok(GetProductsResponse::new(TaskStatus::Completed).with_products([]))
    });
    let seller = seller.build().unwrap();
    let request = with(value(&brief()), json!({"adcp_version": "3.2"}));
    assert_eq!(
        dispatch(&seller, Mcp, "get_products", request.clone()).await["cache_scope"],
        "public"
    );
    let reply = dispatch(
        &seller,
        Mcp,
        "get_products",
        with(request, json!({"account": {"account_id": "a"}})),
    )
    .await;
    assert_eq!(
        reply["adcp_error"]["details"]["issues"][0]["pointer"],
        "/cache_scope"
    );
}

#[tokio::test]
async fn the_signed_tasks_are_never_converted() {
    fn seller() -> SellerBuilder {
        let reached = |claim: Option<String>, context: Context| {
            AdcpError::new("REACHED", claim.unwrap()).with_detail(
                "wire",
                String::from_utf8_lossy(context.wire_request()).into_owned(),
            )
        };
        bare_seller()
            .request_validation(Validation::Off)
            .handle(move |request: SyncReportingReceiptsRequest, context| {
                std::future::ready(Err(reached(request.adcp_version, context)))
            })
            .handle(move |request: GetReportingStatusRequest, context| {
                std::future::ready(Err(reached(request.adcp_version, context)))
            })
    }
    let request = |version| json!({"adcp_version": version, "account": {"account_id": "a"}, "idempotency_key": "k", "view": "summary", "receipts": []});
    for tool in ["sync_reporting_receipts", "get_reporting_status"] {
        let seller = seller().build().unwrap();
        let error = &dispatch(&seller, Mcp, tool, request("3.1")).await["adcp_error"];
        assert_eq!(
            (&error["code"], &error["details"]["tool"]),
            (&json!("VERSION_UNSUPPORTED"), &json!(tool))
        );
        let error = &dispatch(&seller, Mcp, tool, request("3.2-rc.7")).await["adcp_error"];
        assert_eq!(
            (&error["message"], &error["details"]["wire"]),
            (&json!("3.2-rc.7"), &json!(request("3.2-rc.7").to_string()))
        );
    }
    for (feed, mounted) in [
        ("3.2-rc.5", json!("3.2-rc.5")),
        ("3.2-rc.6", Value::Null),
        ("3.2", Value::Null),
    ] {
        let seller = seller().reporting_feed_version(feed).build().unwrap();
        let reply = dispatch(&seller, Mcp, "get_reporting_status", request("3.2")).await;
        assert_eq!(reply["adcp_error"]["details"]["mounted_version"], mounted);
    }
}

#[tokio::test]
async fn a_3_0_buyer_can_poll_and_gets_3_0_shapes() {
    let seller = bare_seller().handle(async |_: GetTaskStatusRequest, _| {
        Ok(model(crate::polling::task(
            "completed",
            json!({"result": confirmation()}),
        )))
    });
    let reply = dispatch(
        &seller.build().unwrap(),
        Mcp,
        "get_task_status",
        json!({"task_id": "t-1"}),
    )
    .await;
    assert_eq!(
        (&reply["status"], &reply["result"]["status"]),
        (&json!("completed"), &json!("active")),
        "{reply}"
    );
    assert_eq!(reply.get("adcp_version"), None);
}

#[test]
fn a_seller_that_cannot_work_is_not_built() {
    let promising = |capabilities: GetAdcpCapabilitiesResponse| {
        model(with(
            value(&capabilities),
            json!({"media_buy": {"lifecycle_tools": ["list_products"]}}),
        ))
    };
    let cases = [
        (Seller::builder("No protocol"), "protocol"),
        (bare_seller().protocol("teleport"), "/supported_protocols/1"),
        (bare_seller().releases([]), "releases"),
        (
            bare_seller().idempotency(Duration::from_secs(1)),
            "/adcp/idempotency",
        ),
        (
            bare_seller().describe("get_products", "Finds."),
            "no handler",
        ),
        (
            bare_seller().releases([V3_2]).capabilities(promising),
            "list_products",
        ),
        (
            observant_seller().handle(async |_: ListAccountsRequest, _| Ok(no_accounts())),
            "list_accounts",
        ),
    ];
    for (seller, expected) in cases {
        let message = seller.build().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
