//! The registry inside a client that talks to a seller.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use adcp::{AccountKeys, Json, Map, V3_0, V3_1};
use adcp_agent::Transport::Mcp;
use adcp_agent::accounts::AccountRegistry;
use adcp_agent::{CallOptions, Client, Delivery, TaskResult};
use serde_json::{Value, json};

use super::buyer::{Faulty, full, paying, plain, provisioning, row, with};
use super::stores::key;
use super::upgrading::UpgradingSeller;
use crate::polling::task;
use crate::support::scripted::{Scripted, capabilities};
use crate::support::{
    TRANSPORTS, builder, buy, client, confirmation, details, error, value, wire_version,
};

async fn call(client: &Client, tool: &str, request: Value) -> TaskResult<Map<Json>> {
    (client.call_json(tool, request.to_string(), CallOptions::new())).await
}

fn buy_for(account: Value) -> Value {
    with(value(&buy()), "account", account)
}

#[tokio::test]
async fn a_client_stays_on_its_account_when_the_seller_upgrades() {
    for (transport, release) in TRANSPORTS.into_iter().zip([V3_0, V3_1]) {
        let seller = UpgradingSeller::start(release).await;
        let client = client(transport, &seller.origin);
        let synced = call(&client, "sync_accounts", provisioning(&[full()])).await;
        assert!(!synced.is_failed(), "{synced:?}");
        // Users run calls as tasks, so the future must be one that can be sent.
        let buyer = client.clone();
        let bought =
            tokio::spawn(async move { call(&buyer, "create_media_buy", buy_for(full())).await });
        let bought = bought.await.unwrap();
        assert_eq!(wire_version(&bought), Some(release.name()));

        seller.upgrade();
        client.refresh_capabilities().await.unwrap();
        let found = call(&client, "get_media_buys", json!({"account": full()})).await;
        let [pending] = &found.metadata.conversion.account_identity_migration_pending[..] else {
            panic!("{found:?}");
        };
        assert_eq!(pending.provisioned_wire_version, release.name());
        assert_eq!(
            value(&found.into_data().unwrap())["media_buys"][0]["media_buy_id"],
            value(&bought.into_data().unwrap())["media_buy_id"]
        );
    }
}

#[tokio::test]
async fn a_broken_store_stops_a_call_before_it_is_sent_and_never_after() {
    let seller = Scripted::mcp(&["3.1"], |heard| heard.payload(confirmation())).await;
    let store = Arc::new(Faulty::default());
    let registry = AccountRegistry::new(Arc::clone(&store), "agency", "trails");
    let client = builder(Mcp, &seller.origin)
        .accounts(registry)
        .build()
        .unwrap();

    store.fails_reads.store(true, Ordering::Relaxed);
    let unsent = call(&client, "create_media_buy", buy_for(full())).await;
    assert_eq!(details(&unsent)["account_store"], "unavailable");
    assert!(seller.calls("create_media_buy").is_empty());

    store.fails_reads.store(false, Ordering::Relaxed);
    store.fails_writes.store(true, Ordering::Relaxed);
    let bought = call(&client, "create_media_buy", buy_for(full())).await;
    let fault = bought.metadata.account_store_error.clone().unwrap();
    assert!(fault.to_string().contains("faulty"), "{fault}");
    assert_eq!(value(&bought.into_data().unwrap())["media_buy_id"], "buy-1");
}

#[tokio::test]
async fn a_calls_policy_replaces_the_clients() {
    let seller = UpgradingSeller::start(V3_1).await;
    let client = builder(Mcp, &seller.origin).account_keys(AccountKeys::Refuse);
    let (client, request) = (client.build().unwrap(), provisioning(&[full()]));
    let refused = call(&client, "sync_accounts", request.clone()).await;
    assert_eq!(refused.metadata.delivery, Delivery::NotSent);
    let sharing = CallOptions::new().account_keys(AccountKeys::Share);
    let shared = client
        .call_json("sync_accounts", request.to_string(), sharing)
        .await;
    assert!(!shared.is_failed(), "{shared:?}");
}

#[tokio::test]
async fn a_call_that_the_client_itself_stops_gives_up_its_claim() {
    let seller = Scripted::mcp(&["3.0", "3.1"], |heard| heard.payload(confirmation())).await;
    let client = builder(Mcp, &seller.origin).account_keys(AccountKeys::Exclusive);
    let client = client.build().unwrap();
    assert!(
        !call(
            &client,
            "create_media_buy",
            buy_for(json!({"account_id": "a1"}))
        )
        .await
        .is_failed()
    );

    let (request, older) = (
        buy_for(paying("EUR")),
        CallOptions::new().wire_version(V3_0),
    );
    let stopped = client
        .call_json("create_media_buy", request.to_string(), older)
        .await;
    assert_eq!(error(&stopped).code(), "IDEMPOTENCY_CONFLICT");
    assert_eq!(
        client
            .accounts()
            .keys_sharing(&key(&plain()))
            .await
            .unwrap(),
        []
    );
}

#[tokio::test]
async fn the_result_of_a_polled_sync_is_recorded() {
    let seller = Scripted::mcp(&["3.1"], |heard| match heard.tool() {
        "get_task_status" => {
            let result = json!({"status": "completed", "accounts": [row(plain(), "acct-1")]});
            heard.payload(task(
                "completed",
                json!({"task_type": "sync_accounts", "result": result}),
            ))
        }
        _ => heard.payload(json!({"status": "submitted", "task_id": "t-1", "accounts": []})),
    })
    .await;
    let client = builder(Mcp, &seller.origin).poll_interval(Duration::ZERO);
    let client = client.build().unwrap();
    let queued = call(&client, "sync_accounts", provisioning(&[full()])).await;
    assert_eq!(
        queued.metadata.unrecorded_accounts,
        ["/accounts/0"],
        "{queued:?}"
    );
    let done = client.wait(queued, Duration::MAX).await;
    assert!(done.metadata.unrecorded_accounts.is_empty(), "{done:?}");
    let record = client.accounts().record(&key(&full())).await.unwrap();
    assert_eq!(record.unwrap().wire_key, Some(key(&plain())));
}

#[tokio::test]
async fn time_zones_tell_rows_apart_only_if_the_seller_lets_buyers_select_them() {
    let keys = ["Europe/Oslo", "Asia/Tokyo"].map(|zone| with(plain(), "timezone", zone));
    for (selection, recorded) in [("buyer_selected", 2), ("seller_assigned", 0)] {
        let rows = [row(keys[1].clone(), "tokyo"), row(keys[0].clone(), "oslo")];
        let account =
            json!({"timezone": {"mode": "account_fixed", "account_selection": selection}});
        let seller = Scripted::start(move |heard| {
            heard.handshake().unwrap_or_else(|| {
                heard.payload(match heard.tool() {
                    "sync_accounts" => json!({"status": "completed", "accounts": rows}),
                    _ => with(capabilities(&["3.2"]), "account", account.clone()),
                })
            })
        })
        .await;
        let client = client(Mcp, &seller.origin);
        let synced = call(&client, "sync_accounts", provisioning(&keys)).await;
        assert_eq!(
            synced.metadata.unrecorded_accounts.len(),
            2 - recorded,
            "{synced:?}"
        );
        assert_eq!(client.accounts().records().await.unwrap().len(), recorded);
    }
}
