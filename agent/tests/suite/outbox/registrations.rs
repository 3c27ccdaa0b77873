//! What a seller accepts, refuses and declares.

use std::time::Duration;

use super::*;
use crate::support::dispatch;

async fn refusal(desk: &Desk, release: Release, member: &str, config: Value) -> [String; 2] {
    let answer = desk.buy_as("ann", release, json!({member: config})).await;
    assert!(
        desk.ledger.open_tasks(None, 9).await.unwrap().is_empty(),
        "{answer}"
    );
    ["code", "field"].map(|name| answer["adcp_error"][name].as_str().unwrap().to_owned())
}

/// No worker runs here, so nothing is resolved or dialled.
#[tokio::test]
async fn a_url_that_shows_its_fault_is_refused_before_the_handler() {
    let desk = Desk::new(MemoryStore::new(), Webhooks::new().key(key()));
    let secret = json!({"schemes": ["Bearer"], "credentials": SECRET});
    for release in RELEASES.iter() {
        for url in [
            "http://buyer.example/",
            "https://127.0.0.1/",
            "https://localhost/",
        ] {
            let config = json!({"url": url, "operation_id": "op"});
            assert_eq!(
                refusal(&desk, release, "push_notification_config", config).await,
                ["INVALID_REQUEST", "push_notification_config.url"]
            );
            let config =
                json!({"url": url, "authentication": secret, "reporting_frequency": "daily"});
            assert_eq!(
                refusal(&desk, release, "reporting_webhook", config).await,
                ["INVALID_REQUEST", "reporting_webhook.url"]
            );
        }
    }
}

#[tokio::test]
async fn a_registration_that_cannot_be_served_is_refused() {
    let (_, desk, inbox) = scene().await;
    let member = "push_notification_config";
    assert_eq!(
        refusal(&desk, V3_2, member, json!({"url": inbox.url})).await,
        ["INVALID_REQUEST", "push_notification_config.operation_id"]
    );
    let secret = json!({"schemes": ["Bearer"], "credentials": format!("{SECRET}\r\nx: y")});
    let config = with(inbox.config(), json!({"authentication": secret}));
    assert_eq!(
        refusal(&desk, V3_2, member, config).await,
        ["INVALID_REQUEST", "push_notification_config.authentication"]
    );
    let keyless = Desk::new(MemoryStore::new(), Webhooks::new().allow_loopback());
    let [code, _] = refusal(&keyless, V3_2, member, inbox.config()).await;
    assert_eq!(code, "UNSUPPORTED_FEATURE");
    let secret = json!({"authentication": {"schemes": ["Bearer"], "credentials": SECRET}});
    keyless.start(V3_2, with(inbox.config(), secret)).await;
}

#[tokio::test]
async fn the_capabilities_follow_the_settings() {
    let days = |count: u64| Duration::from_secs(count * 86_400);
    let declared = async |settings, release: Release| {
        let seller = Desk::new(MemoryStore::new(), settings).seller;
        let request = json!({"adcp_version": release.name()});
        dispatch(&seller, Transport::Mcp, "get_adcp_capabilities", request).await["webhook_signing"]
            .take()
    };
    assert_eq!(
        declared(local().retry_horizon(days(2)), V3_2).await,
        json!({
            "supported": true, "profile": "adcp/webhook-signing/v1", "algorithms": ["ed25519"],
            "legacy_hmac_fallback": true, "delivery_retry_horizon_seconds": 172_800,
        })
    );
    for release in RELEASES.iter() {
        assert_eq!(declared(local(), release).await["supported"], true);
        assert_eq!(declared(Webhooks::new(), release).await["supported"], false);
    }
    for horizon in [days(0), days(8)] {
        let ledger = Ledger::builder(MemoryStore::new()).webhooks(local().retry_horizon(horizon));
        assert!(
            ledger
                .build()
                .unwrap_err()
                .to_string()
                .starts_with("retry_horizon")
        );
    }
    let ledger = Ledger::builder(MemoryStore::new()).webhooks(Webhooks::new().key(key()));
    let unpublished = bare_seller().ledger(ledger.build().unwrap()).build();
    assert!(unpublished.unwrap_err().to_string().contains("`identity`"));
    WebhookWorker::new(&Ledger::new(MemoryStore::new())).unwrap_err();
}

#[tokio::test]
async fn a_retry_is_replayed_where_its_registration_would_be_refused() {
    let (store, desk, inbox) = scene().await;
    let keyless = Desk::new(store, Webhooks::new().allow_loopback());
    let config = json!({"push_notification_config": {"url": inbox.url}});
    let request = with(
        config.clone(),
        json!({"idempotency_key": idempotency_key()}),
    );
    let first = desk.buy_as("ann", V3_1, request.clone()).await;
    assert!(first["task_id"].is_string(), "{first}");
    for (desk, release) in [(&desk, V3_2), (&keyless, V3_1)] {
        let retry = desk.buy_as("ann", release, request.clone()).await;
        assert_eq!(retry["task_id"], first["task_id"], "{retry}");
        let new = desk.buy_as("ann", release, config.clone()).await;
        assert!(new["adcp_error"].is_object(), "{new}");
    }
}
