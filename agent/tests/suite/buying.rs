//! What the client sends, and what it makes of the answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use adcp::v3_2::{ListAccountsRequest, UpdateMediaBuyRequest};
use adcp::{OnLoss, Recovery, V3_0, V3_1, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{CallOptions, Delivery, Validation};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::scripted::{Scripted, capabilities};
use crate::support::*;

const DISCOVERY: &str = "get_adcp_capabilities";
const BUY: &str = "create_media_buy";

async fn answering(versions: &'static [&str], payload: Value) -> Scripted {
    Scripted::mcp(versions, move |heard| heard.payload(payload.clone())).await
}

async fn listing(versions: &'static [&str]) -> Scripted {
    answering(versions, value(&no_accounts())).await
}

#[tokio::test]
async fn the_highest_common_release_is_sent_in_the_sellers_spelling() {
    let cases: [(&[&str], Value); 4] = [
        (&[], json!({"adcp_major_version": 3})),
        (
            &["3.1", "3.0", "4.0", "soon"],
            json!({"adcp_version": "3.1", "adcp_major_version": 3}),
        ),
        (
            &["3.1", "3.2-rc.7"],
            json!({"adcp_version": "3.2-rc.7", "adcp_major_version": 3}),
        ),
        (
            &["3.2", "3.2-rc.7", "3.3"],
            json!({"adcp_version": "3.2", "adcp_major_version": 3}),
        ),
    ];
    for (versions, envelope) in cases {
        let seller = listing(versions).await;
        let result = list_accounts(&client(Mcp, &seller.origin)).await;
        assert_eq!((&result.adcp_error, lost(&result)), (&None, vec![]));
        assert_eq!(*seller.calls(DISCOVERY)[0].arguments(), json!({}));
        assert_eq!(*seller.calls("list_accounts")[0].arguments(), envelope);
    }
}

#[tokio::test]
async fn a_request_overrides_the_ceiling_and_a_declared_version_skips_discovery() {
    let seller = listing(&["3.0", "3.1", "3.2"]).await;
    let capped = builder(Mcp, &seller.origin).ceiling(V3_1).build().unwrap();
    assert_eq!(wire_version(&list_accounts(&capped).await), Some("3.1"));
    for version in ["3.0", "3.2"] {
        let result = capped
            .call(&ListAccountsRequest::new().with_adcp_version(version))
            .await;
        assert_eq!(wire_version(&result), Some(version));
    }
    let declared = builder(Mcp, &seller.origin)
        .server_version(V3_0)
        .build()
        .unwrap();
    assert_eq!(wire_version(&list_accounts(&declared).await), Some("3.0"));
    assert_eq!(seller.calls(DISCOVERY).len(), 1);
}

#[tokio::test]
async fn concurrent_calls_share_one_discovery_until_it_expires() {
    for (ttl, discoveries) in [(Duration::MAX, 1), (Duration::ZERO, 2)] {
        let seller = listing(&["3.2"]).await;
        let client = builder(Mcp, &seller.origin)
            .discovery_ttl(ttl)
            .build()
            .unwrap();
        for _ in 0..2 {
            let results = join_all((0..20).map(|_| list_accounts(&client))).await;
            assert!(results.iter().all(|result| !result.is_failed()));
        }
        assert_eq!(
            (
                seller.calls(DISCOVERY).len(),
                seller.calls("initialize").len()
            ),
            (discoveries, 1)
        );
    }
}

#[tokio::test]
async fn a_failed_discovery_is_shared_but_not_kept() {
    let seller = Scripted::start(|heard| {
        heard
            .handshake()
            .unwrap_or_else(|| heard.failure(json!({"code": "RATE_LIMITED"})))
    })
    .await;
    let client = client(Mcp, &seller.origin);
    let request = buy();
    for result in join_all((0..10).map(|_| client.call(&request))).await {
        assert_eq!(
            (error(&result).code(), result.metadata.delivery),
            ("RATE_LIMITED", Delivery::NotSent)
        );
        assert_eq!(
            (wire_version(&result), result.metadata.idempotency_key),
            (None, Some(buy().idempotency_key))
        );
    }
    assert_eq!(
        client.capabilities().await.unwrap_err().code(),
        "RATE_LIMITED"
    );
    assert_eq!(
        (seller.calls(DISCOVERY).len(), seller.calls(BUY).len()),
        (2, 0)
    );
}

#[tokio::test]
async fn what_cannot_be_converted_is_never_sent() {
    let seller = answering(&["3.1"], confirmation()).await;
    let client = client(Mcp, &seller.origin);
    let capped = buy().with_daily_budget_cap(100);
    let result = client.call(&capped).await;
    assert_eq!(
        (error(&result).code(), wire_version(&result)),
        ("UNSUPPORTED_FEATURE", Some("3.1"))
    );
    let details = details(&result);
    assert_eq!(
        (&details["pointer"], &details["wire_response_received"]),
        (&json!("/daily_budget_cap"), &json!(false))
    );
    assert_eq!(
        (&details["source_version"], &details["target_version"]),
        (&json!("3.2"), &json!("3.1"))
    );

    let no_release = client.call(&buy().with_adcp_version("3.0")).await;
    assert_eq!(
        (error(&no_release).code(), wire_version(&no_release)),
        ("UNSUPPORTED_FEATURE", None)
    );
    for (tool, request, code) in [
        (BUY, "{}", "VALIDATION_ERROR"),
        (BUY, "[", "VALIDATION_ERROR"),
        ("fly", "{}", "UNSUPPORTED_FEATURE"),
    ] {
        assert_eq!(
            error(&client.call_json(tool, request, CallOptions::new()).await).code(),
            code
        );
    }
    assert_eq!(seller.calls(BUY).len(), 0);

    let allowed = client
        .call_with(&capped, CallOptions::new().on_loss(OnLoss::Drop))
        .await;
    assert_eq!(
        (&allowed.adcp_error, lost(&allowed)),
        (&None, vec!["/daily_budget_cap"])
    );
}

#[tokio::test]
async fn the_stored_overlay_lets_a_patch_reach_an_older_seller() {
    let seller = answering(
        &["3.1"],
        json!({"status": "completed", "media_buy_id": "buy-1", "revision": 2}),
    )
    .await;
    let client = client(Mcp, &seller.origin);
    let update: UpdateMediaBuyRequest = model(json!({
        "idempotency_key": "0123456789abcdef", "account": {"account_id": "a"}, "media_buy_id": "buy-1",
        "packages": [{"package_id": "p", "targeting_overlay": {"geo_countries": ["NO"]}}],
    }));
    assert_eq!(
        client.call(&update).await.metadata.delivery,
        Delivery::NotSent
    );
    let stored = json!({"p": {"language": ["nb"]}}).to_string();
    client
        .call_with(&update, CallOptions::new().stored_overlay(stored))
        .await
        .into_data()
        .unwrap();
    let sent = &seller.calls("update_media_buy")[0];
    assert_eq!(
        sent.arguments()["packages"][0]["targeting_overlay"],
        json!({"geo_countries": ["NO"], "language": ["nb"]})
    );
}

#[tokio::test]
async fn a_response_that_cannot_be_converted_is_handed_back_whole() {
    let unrevised =
        json!({"media_buy_id": "buy-1", "packages": [], "confirmed_at": "2030-01-01T00:00:00Z"});
    let seller = answering(&[], unrevised.clone()).await;
    let result = client(Mcp, &seller.origin).call(&buy()).await;
    assert_eq!(
        (error(&result).code(), error(&result).recovery()),
        ("UNSUPPORTED_FEATURE", Recovery::Terminal)
    );
    let printed: Value = serde_json::from_str(&result.to_json().unwrap()).unwrap();
    let details = &printed["adcp_error"]["details"];
    assert_eq!(
        (&details["pointer"], &details["wire_response_received"]),
        (&json!("/revision"), &json!(true))
    );
    assert_eq!(
        (
            &printed["data"],
            &printed["metadata"]["adcp_conversion_wire_response"]
        ),
        (&Value::Null, &unrevised)
    );
    assert_eq!(
        printed["metadata"]["adcp_version_conversion"]["wire_version"],
        "3.0"
    );
    assert_eq!(seller.calls(BUY).len(), 1);
}

#[tokio::test]
async fn an_invalid_response_fails_only_under_strict_validation() {
    let invalid = with(confirmation(), json!({"revision": 0}));
    let seller = answering(&["3.2"], invalid.clone()).await;
    let client = client(Mcp, &seller.origin);
    let strict = client.call(&buy()).await;
    assert_eq!(details(&strict)["issues"][0]["pointer"], "/revision");
    assert_eq!(
        value(strict.metadata.wire_response.as_ref().unwrap()),
        invalid
    );
    for mode in [Validation::Warn, Validation::Off] {
        let result = client
            .call_with(&buy(), CallOptions::new().response_validation(mode))
            .await;
        assert_eq!(value(&result.into_data().unwrap())["revision"], 0);
    }
}

#[tokio::test]
async fn a_lower_echo_is_honoured() {
    let old = json!({"adcp_version": "3.0", "status": "active", "media_buy_id": "b", "packages": [], "revision": 1, "confirmed_at": "2030-01-01T00:00:00Z"});
    let result = client(Mcp, &answering(&["3.2"], old).await.origin)
        .call(&buy())
        .await;
    assert_eq!(wire_version(&result), Some("3.0"));
    assert_eq!(
        value(&result.into_data().unwrap())["media_buy_status"],
        "active"
    );
}

#[tokio::test]
async fn a_key_keeps_its_release_after_the_seller_upgrades() {
    let upgraded = Arc::new(AtomicBool::new(false));
    let is_upgraded = upgraded.clone();
    let seller = Scripted::start(move |heard| {
        heard.handshake().unwrap_or_else(|| match heard.tool() {
            DISCOVERY => heard.payload(capabilities(if is_upgraded.load(SeqCst) {
                &["3.1", "3.2"]
            } else {
                &["3.1"]
            })),
            _ => heard.failure(json!({"code": "VERSION_UNSUPPORTED"})),
        })
    })
    .await;
    let client = client(Mcp, &seller.origin);
    assert_eq!(
        error(&client.call(&buy()).await).code(),
        "VERSION_UNSUPPORTED"
    );
    assert_eq!(
        (seller.calls(DISCOVERY).len(), seller.calls(BUY).len()),
        (1, 1)
    );

    upgraded.store(true, SeqCst);
    client.refresh_capabilities().await.unwrap();
    assert_eq!(wire_version(&client.call(&buy()).await), Some("3.1"));
    let forced = client
        .call_with(&buy(), CallOptions::new().wire_version(V3_2))
        .await;
    assert_eq!(
        (error(&forced).code(), forced.metadata.delivery),
        ("IDEMPOTENCY_CONFLICT", Delivery::NotSent)
    );
    let mut another = buy();
    another.idempotency_key.push('2');
    assert_eq!(wire_version(&client.call(&another).await), Some("3.2"));
}
