//! A retry reaches the handler as the request that it first saw.

use adcp_agent::store::SqliteStore;
use futures_util::future::join_all;
use tempfile::tempdir;

use super::*;

const CREATE: &str = "create_media_buy";
const UPDATE: &str = "update_media_buy";

#[tokio::test]
async fn a_buy_is_replayed_after_its_product_has_gone() {
    everywhere(async |visit| {
        let request = create(json!({"format_ids": [legacy_id("box-id")], "bid_price": 10}));
        let first = visit.ok(CREATE, request.clone()).await;
        visit.desk.papers().feed_version = 2;
        visit.desk.papers().products.clear();
        let retry = with(request, json!({"context": {"attempt": 2}}));
        let second = visit.at_replica().await.ok(CREATE, retry).await;
        assert_eq!(
            (&second["replayed"], &second["packages"]),
            (&json!(true), &first["packages"])
        );
        assert_eq!(visit.desk.papers().buys, 1);
        assert_eq!(visit.desk.requests("list_products").len(), 1);
    })
    .await;
}

#[tokio::test]
async fn racing_attempts_send_the_same_versions() {
    everywhere(async |visit| {
        for version in ["feed-1", "feed-2", "feed-3", "feed-4"] {
            let page = json!({"outcome": "listed", "products": [desk::product("p1")], "feed_version": version, "cache_scope": "public"});
            visit.desk.says("list_products", page);
        }
        join_all((0..4).map(|_| visit.ok(CREATE, create(json!({}))))).await;
        let sent = visit.desk.requests("buy_products");
        assert_eq!(sent, vec![sent[0].clone(); 4]);
        assert_eq!(visit.desk.papers().buys, 1);
    })
    .await;
}

#[tokio::test]
async fn an_uncertain_attempt_and_a_refused_retry_keep_their_versions() {
    everywhere(async |visit| {
        for code in [
            "SERVICE_UNAVAILABLE",
            "ACCOUNT_SETUP_REQUIRED",
            "INTERNAL_ERROR",
        ] {
            visit.desk.fails("buy_products", AdcpError::new(code, "no"));
            assert_eq!(visit.fails(CREATE, create(json!({}))).await[0], code);
            visit.desk.papers().feed_version += 1;
        }
        // The handler now says that it never bought at that version, so the next attempt looks again.
        assert_eq!(
            visit.fails(CREATE, create(json!({}))).await,
            ["PRODUCT_EXPIRED", ""]
        );
        visit.ok(CREATE, create(json!({}))).await;
        let versions = each(&visit.desk.requests("buy_products").into(), "feed_version");
        assert_eq!(
            versions,
            json!(["feed-1", "feed-1", "feed-1", "feed-1", "feed-4"])
        );
    })
    .await;
}

#[tokio::test]
async fn a_refused_buy_can_be_corrected_under_its_key() {
    everywhere(async |visit| {
        visit
            .desk
            .fails("buy_products", AdcpError::new("BUDGET_TOO_LOW", "no"));
        assert_eq!(
            visit.fails(CREATE, create(json!({"budget": 1}))).await[0],
            "BUDGET_TOO_LOW"
        );
        visit.desk.papers().feed_version = 2;
        visit.ok(CREATE, create(json!({}))).await;
    })
    .await;
}

#[tokio::test]
async fn a_key_serves_one_request_of_one_caller_and_account() {
    everywhere(async |visit| {
        visit.ok("get_products", brief(json!({}))).await;
        visit.ok(CREATE, create(json!({}))).await;
        for other in [create(json!({"budget": 101})), accept("d1")] {
            assert_eq!(visit.fails(CREATE, other).await[0], "IDEMPOTENCY_CONFLICT");
        }
        assert_eq!(visit.desk.mutations(), 2);

        let elsewhere = with(create(json!({})), json!({"account": {"account_id": "a"}}));
        for (visit, request) in [
            (visit.as_stranger(), create(json!({"budget": 101}))),
            (visit.clone(), elsewhere),
        ] {
            visit
                .desk
                .says("buy_products", desk::commitment(&request["packages"]));
            visit.ok(CREATE, request).await;
        }
    })
    .await;
}

#[tokio::test]
async fn an_acceptance_is_replayed_after_its_draft_is_finalized_again() {
    everywhere(async |visit| {
        visit.ok("get_products", brief(json!({}))).await;
        visit.ok(CREATE, accept("d1")).await;
        visit.ok("get_products", finalize("d1")).await;
        assert_eq!(visit.ok(CREATE, accept("d1")).await["replayed"], true);
        assert_eq!(visit.desk.papers().buys, 1);
    })
    .await;
}

#[tokio::test]
async fn an_update_is_replayed_at_its_first_revision() {
    everywhere(async |visit| {
        visit.ok(UPDATE, update(json!({"paused": true}))).await;
        let again = visit
            .at_replica()
            .await
            .ok(UPDATE, update(json!({"paused": true})))
            .await;
        assert_eq!(
            (&again["replayed"], &again["revision"]),
            (&json!(true), &json!(8))
        );
    })
    .await;
}

#[tokio::test]
async fn an_update_that_lost_a_race_succeeds_when_it_is_retried() {
    everywhere(async |visit| {
        visit.desk.fails(
            "control_media_buy",
            AdcpError::new("CONFLICT", "stale").with_field("revision"),
        );
        let error = visit.call(UPDATE, update(json!({"paused": true}))).await["adcp_error"].take();
        assert_eq!(
            (&error["recovery"], error.get("field")),
            (&json!("transient"), None)
        );
        visit.desk.papers().revision = 8;
        assert_eq!(
            visit.ok(UPDATE, update(json!({"paused": true}))).await["revision"],
            9
        );
    })
    .await;
}

#[tokio::test]
async fn nothing_is_bought_that_a_retry_could_not_repeat() {
    everywhere(async |visit| {
        visit.desk.store.refuse_writes(true);
        let error = visit.call(CREATE, create(json!({}))).await["adcp_error"].take();
        assert_eq!(
            [&error["code"], &error["recovery"]],
            ["SERVICE_UNAVAILABLE", "transient"]
        );
        assert!(!error.to_string().contains("inner.example"));
        assert_eq!(visit.desk.mutations(), 0);

        // A proposal that was not stored could not be bought.
        let error = visit.call("get_products", brief(json!({}))).await["adcp_error"].take();
        assert_eq!(error["details"]["handler_completed"], true);
    })
    .await;
}

#[tokio::test]
async fn sellers_that_share_a_sqlite_file_buy_once() {
    everywhere(async |visit| {
        let (folder, desk) = (tempdir().unwrap(), &visit.desk);
        desk.store.refuse_writes(true);
        let open = async || {
            let store = SqliteStore::open(folder.path().join("adcp.db"))
                .await
                .unwrap();
            Visit::new(
                visit.release,
                visit.transport,
                desk,
                desk.seller().facades(store),
            )
            .await
        };
        let (one, other) = (open().await, open().await);
        one.ok("get_products", brief(json!({}))).await;
        other.ok("get_products", finalize("d1")).await;
        let acceptance = with(accept("d1"), json!({"idempotency_key": KEY.repeat(2)}));
        for (buys, request) in [(1, create(json!({}))), (2, acceptance)] {
            let first = one.ok(CREATE, request.clone()).await;
            desk.papers().feed_version += 1;
            let second = other.ok(CREATE, request).await;
            assert_eq!(
                (&second["replayed"], &second["packages"]),
                (&json!(true), &first["packages"])
            );
            assert_eq!(desk.papers().buys, buys);
        }
        assert_eq!(desk.heard("accept_proposal")["proposal_id"], "d1-held");
    })
    .await;
}
