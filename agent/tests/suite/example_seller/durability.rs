//! Replicas, restarts, and calls that end at any moment.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, SystemTime};

use adcp_agent::store::{Change, Key, Row, Store};
use futures_util::future::join_all;

use super::*;
use crate::shop::REVIEW_TIME;
use crate::shop::book::digest;

async fn sqlite(folder: &tempfile::TempDir) -> Database {
    let address = format!("sqlite:{}", folder.path().join("shop.db").display());
    Database::open(&address).await.unwrap()
}

fn large_buy() -> Value {
    let package =
        json!({"product_id": "gear-reviews", "pricing_option_id": "cpm-usd", "budget": 10001});
    new_buy(json!({"packages": [package]}))
}

/// Drops a call when it has waited so many times. It gives `false` if the call ended before that.
async fn cut_off(call: impl Future, mut waits: usize) -> bool {
    let mut call = pin!(call);
    poll_fn(|context| match call.as_mut().poll(context) {
        Poll::Ready(_) => Poll::Ready(false),
        Poll::Pending if waits == 0 => Poll::Ready(true),
        Poll::Pending => {
            waits -= 1;
            Poll::Pending
        }
    })
    .await
}

async fn until_answered(seller: &Seller, tool: &str, request: &Value) -> Value {
    for _ in 0..600 {
        let reply = call(seller, tool, request.clone()).await;
        if code(&reply) != "IDEMPOTENCY_IN_FLIGHT" {
            assert_eq!(*code(&reply), Value::Null, "{reply}");
            return reply;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the claim was never settled");
}

#[tokio::test]
async fn a_call_that_is_cut_off_anywhere_acts_once_when_another_replica_gets_its_retry() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        let (database, lease) = (sqlite(&folder).await, Duration::from_secs(1));
        let shop = open_shop(Settings {
            database,
            lease,
            ..Settings::default()
        });
        (shop.seller().unwrap().build().unwrap(), shop)
    };
    let ((first, _), (second, shop)) = (open().await, open().await);
    let id = call(&first, "create_media_buy", new_buy(json!({}))).await["media_buy_id"].take();
    let update =
        || json!({"idempotency_key": idempotency_key(), "media_buy_id": id, "paused": true});
    let mut sent = Vec::new();
    for waits in 0..12 {
        for (tool, request) in [
            ("create_media_buy", new_buy(json!({}))),
            ("create_media_buy", large_buy()),
            ("update_media_buy", update()),
        ] {
            cut_off(call(&first, tool, request.clone()), waits).await;
            sent.push((tool, request));
        }
    }

    let mut replies = Vec::new();
    for (tool, request) in &sent {
        replies.push(until_answered(&second, tool, request).await);
    }
    assert!(replies.iter().any(|reply| reply["replayed"] != true));
    shop.review(SystemTime::now() + REVIEW_TIME).await.unwrap();
    let mut bought = Vec::new();
    for mut reply in replies {
        if reply["status"] == "submitted" {
            let poll = json!({"task_id": reply["task_id"], "include_result": true});
            reply = call(&first, "get_task_status", poll).await["result"].take();
        }
        bought.push(reply["media_buy_id"].as_str().unwrap().to_owned());
    }
    bought.sort();
    bought.dedup();
    assert_eq!(bought.len(), 25);
    assert_eq!(
        all_pages(&first, "get_media_buys", "media_buys", "media_buy_id").await,
        bought
    );
    let updated = call(&first, "get_media_buys", json!({"media_buy_ids": [id]})).await;
    assert_eq!(updated["media_buys"][0]["revision"], 13);
}

#[tokio::test]
async fn racing_replicas_open_one_account_and_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let sellers = [
        seller_on(&sqlite(&folder).await),
        seller_on(&sqlite(&folder).await),
    ];
    let each = || sellers.iter().cycle().take(8);
    let buys =
        join_all(each().map(|seller| call(seller, "create_media_buy", new_buy(json!({}))))).await;
    assert!(
        buys.iter().all(|buy| buy["media_buy_status"] == "active"),
        "{buys:?}"
    );
    assert_eq!(
        all_pages(&sellers[0], "list_accounts", "accounts", "account_id")
            .await
            .len(),
        1
    );

    let update = json!({"media_buy_id": buys[0]["media_buy_id"], "paused": true});
    let updates =
        join_all(each().map(|seller| call(seller, "update_media_buy", update.clone()))).await;
    let mut revisions = Vec::from_iter(
        updates
            .iter()
            .map(|reply| reply["revision"].as_u64().unwrap()),
    );
    revisions.sort_unstable();
    assert_eq!(revisions, Vec::from_iter(2..10));
}

#[tokio::test]
async fn a_key_that_the_ledger_has_forgotten_still_buys_once() {
    let database = Database::in_memory();
    let (seller, request) = (seller_on(&database), new_buy(json!({})));
    let forget = async || {
        // Only the ledger's rows expire here.
        assert!(database.purge(i64::MAX, 1).await.unwrap() > 0);
    };
    let first = call(&seller, "create_media_buy", request.clone()).await;
    forget().await;
    let again = call(&seller, "create_media_buy", request.clone()).await;
    assert_eq!(again["media_buy_id"], first["media_buy_id"], "{again}");
    forget().await;
    let other = with(request, json!({"end_time": "2036-01-01T00:00:00Z"}));
    assert_eq!(
        code(&call(&seller, "create_media_buy", other).await),
        "IDEMPOTENCY_CONFLICT"
    );
}

#[tokio::test]
async fn the_first_format_is_read_and_a_newer_one_is_refused() {
    let database = Database::in_memory();
    let seller = seller_on(&database);
    for line in include_str!("first-format.tsv").lines() {
        let [table, name, text] = Vec::from_iter(line.split('\t'))[..] else {
            panic!("{line}")
        };
        let change = Change::new(
            Key::new(table, "anonymous", name),
            None,
            Some(Row::new(text)),
        );
        assert!(database.commit(&[change]).await.unwrap());
    }
    let accounts = call(&seller, "list_accounts", json!({})).await;
    assert_eq!(accounts["accounts"][0]["operator"], "agency.example");
    let buys = call(&seller, "get_media_buys", json!({})).await;
    assert_eq!(
        buys["media_buys"][0]["packages"][0]["budget"], 2500,
        "{buys}"
    );
    assert_eq!(
        call(&seller, "sync_creatives", creatives()).await["creatives"][0]["action"],
        "unchanged"
    );

    let (key, newer) = (
        Key::new("shop_buys", "anonymous", digest(&["b"])),
        Row::new(r#"{"version":2,"record":{}}"#),
    );
    database
        .commit(&[Change::new(key, None, Some(newer))])
        .await
        .unwrap();
    let refused = call(&seller, "get_media_buys", json!({"media_buy_ids": ["b"]})).await;
    assert_eq!(refused["adcp_error"]["details"]["store"], "newer_format");
}
