//! Buying products that came with no feed version and no proposal.

use std::time::{Duration, SystemTime};

use adcp_agent::CallOptions;
use adcp_agent::store::Store;
use futures_util::future::join_all;

use super::*;

const REDEEMING: &str = "0b9f6f0e-redemption-1";
const OTHER: &str = "0b9f6f0e-redemption-2";

pub fn input(token: &Value, key: &str) -> Value {
    let create = json!({
        "idempotency_key": format!("{key}-create"), "account": account(), "brand": brand(),
        "start_time": "asap", "end_time": "2031-07-01T00:00:00Z", "packages": purchase()["purchases"],
    });
    json!({
        "idempotency_key": key, "continuation_token": token, "account": account(), "selected_product_ids": ["river"],
        "accepted_losses": ["pricing_version_not_atomic", "feed_version_not_atomic"], "legacy_create_request": create,
    })
}

pub async fn redeem(stage: &Stage, input: Value) -> Outcome {
    stage
        .client
        .redeem_json(input.to_string(), CallOptions::new())
        .await
}

async fn token(stage: &Stage) -> Value {
    stage.page(json!([product("river"), product("lake")]), json!({}));
    data(&stage.call("request_proposals", brief()).await)["purchase_continuation"]["continuation_token"].take()
}

fn edited(mut input: Value, pointer: &str, value: Value) -> Value {
    let (outer, name) = pointer.rsplit_once('/').unwrap();
    input.pointer_mut(outer).unwrap()[name] = value;
    input
}

#[tokio::test]
async fn it_lasts_five_minutes_and_a_repeat_gets_the_same_one() {
    for mut stage in Stage::each(OLDER).await {
        stage.script().idempotency = json!({"supported": false});
        let (before, first) = (
            SystemTime::now(),
            stage.call("request_proposals", brief()).await,
        );
        let issued = first
            .metadata
            .fallback
            .clone()
            .unwrap()
            .purchase_continuation
            .unwrap();
        let issued_at = issued.expires_at - Duration::from_secs(300);
        assert!(before <= issued_at && issued_at <= SystemTime::now());
        assert_eq!(
            (
                issued.token.len(),
                issued.losses.len(),
                &issued.product_ids[..]
            ),
            (32, 3, &["river".to_owned()][..])
        );

        stage.restart();
        let again = stage.call("request_proposals", brief()).await;
        assert_eq!(data(&again), with(data(&first), json!({"replayed": true})));
        let other = stage
            .call(
                "request_proposals",
                with(brief(), json!({"idempotency_key": OTHER})),
            )
            .await;
        assert_ne!(
            data(&other)["purchase_continuation"]["continuation_token"],
            issued.token
        );
    }
}

#[tokio::test]
async fn redeeming_sends_that_request_in_the_release_of_the_listing() {
    for mut stage in Stage::each(OLDER).await {
        let mut input = input(&token(&stage).await, REDEEMING);
        stage.upgrade("buy_products");
        stage.restart();
        let create = input["legacy_create_request"].clone();
        input["legacy_create_request"]["packages"][0]["bidding"] = json!({"bid_amount": 4});
        let result = redeem(&stage, input.clone()).await;
        assert_eq!(
            (&data(&result)["media_buy_id"], &report(&result)["tool"]),
            (&json!("buy-1"), &json!(CREATE))
        );
        assert_eq!(result.metadata.sent_version.unwrap().name(), stage.release);
        assert_eq!(
            stage.sent(CREATE),
            [edited(create, "/packages/0/bid_price", json!(4))]
        );

        // The token's row is gone by then, and the operation's is not.
        let later =
            (SystemTime::now() + Duration::from_secs(301)).duration_since(SystemTime::UNIX_EPOCH);
        assert_eq!(
            stage
                .store
                .purge(later.unwrap().as_millis() as i64, 9)
                .await
                .unwrap(),
            2
        );
        assert_eq!(data(&redeem(&stage, input).await)["replayed"], true);
        assert_eq!(stage.wire(CREATE).len(), 1);
    }
}

#[tokio::test]
async fn a_typed_caller_gives_only_the_request_and_its_consent() {
    for stage in Stage::each(OLDER).await {
        let listed = stage.call("request_proposals", brief()).await;
        let continuation = listed
            .metadata
            .fallback
            .unwrap()
            .purchase_continuation
            .unwrap();
        let mut create = input(&Value::Null, REDEEMING)["legacy_create_request"].take();
        create["packages"] = json!([create["packages"][0], create["packages"][0]]);
        let request = crate::support::model(create.clone());
        let partial = continuation
            .input(&request, [FeedVersionNotAtomic])
            .unwrap();
        assert!(
            stage
                .client
                .redeem(&partial, CallOptions::new())
                .await
                .is_failed()
        );

        let needless = adcp_agent::fallback::FallbackLoss::MutationIdempotencyNotGuaranteed;
        let consent = [FeedVersionNotAtomic, PricingVersionNotAtomic, needless];
        let input = continuation.input(&request, consent).unwrap();
        let bought = stage.client.redeem(&input, CallOptions::new()).await;
        assert_eq!(bought.into_data().unwrap().media_buy_id(), Some("buy-1"));
        assert_eq!(stage.sent(CREATE), [create]);
    }
}

#[tokio::test]
async fn a_request_of_the_older_release_goes_as_it_is() {
    for stage in Stage::each(OLDER).await {
        let input = input(&token(&stage).await, REDEEMING);
        let input = edited(
            input,
            "/legacy_create_request/packages/0/format_ids",
            product("")["format_ids"].take(),
        );
        let input = edited(
            input,
            "/legacy_create_request/packages/0/bid_price",
            json!(4),
        );
        data(&redeem(&stage, input.clone()).await);
        assert_eq!(stage.sent(CREATE), [input["legacy_create_request"].clone()]);
    }
}

#[tokio::test]
async fn a_token_that_has_expired_or_is_another_buyers_is_unknown() {
    for mut stage in Stage::each(OLDER).await {
        let input = input(&token(&stage).await, REDEEMING);
        stage.restart_as("another");
        assert_eq!(
            error(&redeem(&stage, input.clone()).await).code(),
            "REFERENCE_NOT_FOUND"
        );

        stage.restart();
        let (key, row) = stage.rows("purchase_continuations").await.remove(0);
        let expired = adcp_agent::store::Change::new(
            key,
            Some(row.value.clone()),
            Some(row.with_expires_at(1)),
        );
        assert!(stage.store.commit(&[expired]).await.unwrap());
        assert_eq!(
            error(&redeem(&stage, input).await).code(),
            "REFERENCE_NOT_FOUND"
        );
        assert!(stage.wire(CREATE).is_empty());
    }
}

#[tokio::test]
async fn a_token_buys_only_what_it_is_bound_to() {
    let other = json!({"account_id": "acct-8"});
    let cases = [
        ("/account", other.clone(), "/account"),
        (
            "/legacy_create_request/account",
            other,
            "/legacy_create_request/account",
        ),
        (
            "/selected_product_ids",
            json!(["river", "sea"]),
            "/selected_product_ids/1",
        ),
        (
            "/selected_product_ids",
            json!(["river", "lake"]),
            "/legacy_create_request/packages",
        ),
        (
            "/selected_product_ids",
            json!(["lake"]),
            "/legacy_create_request/packages/0/product_id",
        ),
        (
            "/legacy_create_request/packages/0/pricing_option_id",
            json!("unseen"),
            "/legacy_create_request/packages/0/pricing_option_id",
        ),
        (
            "/legacy_create_request/packages",
            json!([]),
            "/legacy_create_request/packages",
        ),
        (
            "/legacy_create_request/proposal_id",
            json!("plan"),
            "/legacy_create_request/proposal_id",
        ),
        (
            "/legacy_create_request/end_time",
            json!(7),
            "/legacy_create_request/end_time",
        ),
        (
            "/legacy_create_request/daily_budget_cap",
            json!(9),
            "/legacy_create_request/daily_budget_cap",
        ),
        (
            "/legacy_create_request/total_budget",
            json!({"amount": 900, "currency": "EUR"}),
            "/legacy_create_request/total_budget",
        ),
        (
            "/accepted_losses",
            json!(["feed_version_not_atomic"]),
            "/accepted_losses",
        ),
    ];
    for stage in Stage::each(OLDER).await {
        let good = input(&token(&stage).await, REDEEMING);
        for (pointer, value, field) in cases.clone() {
            let result = redeem(&stage, edited(good.clone(), pointer, value)).await;
            assert_eq!(
                (error(&result).field(), result.metadata.delivery),
                (Some(field), Delivery::NotSent)
            );
        }
        assert!(stage.wire(CREATE).is_empty());
        data(&redeem(&stage, good).await);
    }
}

#[tokio::test]
async fn the_losses_must_match_exactly() {
    let all = json!([
        "feed_version_not_atomic",
        "pricing_version_not_atomic",
        "mutation_idempotency_not_guaranteed"
    ]);
    for stage in Stage::each(OLDER).await {
        let needless = edited(
            input(&token(&stage).await, REDEEMING),
            "/accepted_losses",
            all.clone(),
        );
        assert_eq!(
            faults(&redeem(&stage, needless).await),
            ["/accepted_losses/2"]
        );
    }
    for stage in Stage::each(OLDER).await {
        stage.script().idempotency = json!({"supported": false});
        let input = input(&token(&stage).await, REDEEMING);
        assert_eq!(
            details(&redeem(&stage, input.clone()).await)["unaccepted_losses"],
            json!([all[2]])
        );
        data(&redeem(&stage, edited(input, "/accepted_losses", all.clone())).await);
    }
}

#[tokio::test]
async fn a_token_that_is_claimed_many_times_at_once_buys_once() {
    for mut stage in Stage::each(OLDER).await {
        let token = token(&stage).await;
        // Each then reads the token before discovery lets any of them claim it.
        stage.restart();
        let keys: Vec<_> = (0..8)
            .map(|number| format!("{REDEEMING}-{number}"))
            .collect();
        let results = join_all(keys.iter().map(|key| redeem(&stage, input(&token, key)))).await;
        let refusals = results
            .iter()
            .filter_map(|result| result.adcp_error.as_ref());
        assert_eq!(
            refusals.map(|it| it.code()).collect::<Vec<_>>(),
            ["INVALID_STATE"; 7]
        );
        assert_eq!(stage.wire(CREATE).len(), 1);
    }
}

#[tokio::test]
async fn the_key_on_the_wire_serves_one_operation_too() {
    let inner = json!(format!("{REDEEMING}-create"));
    for stage in Stage::each(OLDER).await {
        let token = token(&stage).await;
        stage.queue(CREATE, Reply::Lost);
        let first = with(purchase(), json!({"idempotency_key": inner}));
        assert!(stage.call("buy_products", first).await.is_failed());
        let result = redeem(&stage, input(&token, REDEEMING)).await;
        let error = (error(&result).code(), error(&result).field().unwrap());
        assert_eq!(
            error,
            (
                "IDEMPOTENCY_CONFLICT",
                "/legacy_create_request/idempotency_key"
            )
        );

        data(&redeem(&stage, input(&token, OTHER)).await);
        let last = with(
            purchase(),
            json!({"idempotency_key": format!("{OTHER}-create")}),
        );
        assert!(stage.call("buy_products", last).await.is_failed());
        assert_eq!(stage.wire(CREATE).len(), 2);
    }
}

#[tokio::test]
async fn a_refused_redemption_may_be_repeated_and_not_changed() {
    for stage in Stage::each(OLDER).await {
        let token = token(&stage).await;
        stage.queue(CREATE, Reply::Error("RATE_LIMITED"));
        assert_eq!(
            error(&redeem(&stage, input(&token, REDEEMING)).await).code(),
            "RATE_LIMITED"
        );
        let changed = edited(
            input(&token, REDEEMING),
            "/legacy_create_request/packages/0/budget",
            json!(9000),
        );
        for other in [changed, input(&token, OTHER)] {
            assert_eq!(error(&redeem(&stage, other).await).code(), "INVALID_STATE");
        }
        data(&redeem(&stage, input(&token, REDEEMING)).await);
    }
}
