//! Which answers free an idempotency key, and which are kept for its repeats.

use adcp_agent::fallback::FallbackLoss::MutationIdempotencyNotGuaranteed;

use super::operations::assert_is_in_doubt;
use super::*;
use crate::polling::task;

const BUY: &str = "buy_products";

fn corrected() -> Value {
    with(purchase(), json!({"end_time": "2031-08-01T00:00:00Z"}))
}

fn queue_task(stage: &Stage, id: &str) {
    stage.reply(CREATE, json!({"status": "submitted", "task_id": id}));
}

fn end_task(stage: &Stage, status: &str, members: Value) {
    stage.reply("get_task_status", task(status, members));
}

fn failure(code: &str) -> Value {
    json!({"error": {"code": code, "message": "No"}})
}

/// An error whose code alone would say that nothing was bought.
fn uncertain() -> Value {
    json!({"code": "CONFLICT", "message": "No", "details": {"outcome_unknown": true}})
}

#[tokio::test]
async fn a_rejection_frees_the_key_unless_it_names_a_buy() {
    let errors = json!({"errors": [{"code": "CREATIVE_REJECTED", "message": "No"}]});
    let cases = [
        (json!({"status": "rejected"}), true),
        (json!({"status": "failed"}), true),
        (
            json!({"status": "failed", "media_buy_id": "buy-1", "packages": []}),
            false,
        ),
    ];
    for (members, is_freed) in cases {
        for stage in Stage::each(ALL).await {
            stage.reply(CREATE, with(errors.clone(), members.clone()));
            let _ = stage.call(BUY, purchase()).await;
            assert_eq!(
                stage.call(BUY, corrected()).await.is_failed(),
                !is_freed,
                "{members}"
            );
        }
    }
}

#[tokio::test]
async fn a_refusal_that_says_the_seller_may_have_acted_keeps_the_key() {
    for stage in Stage::each(ALL).await {
        stage.reply(CREATE, json!({"status": "failed", "errors": [uncertain()]}));
        assert_eq!(error(&stage.call(BUY, purchase()).await).code(), "CONFLICT");
        let other = stage.call(BUY, corrected()).await;
        assert_eq!(error(&other).code(), "IDEMPOTENCY_CONFLICT");
        assert_eq!(stage.wire(CREATE).len(), 1);
    }
}

#[tokio::test]
async fn a_task_that_ends_in_doubt_is_not_replayed_as_pending() {
    let endings = [
        ("failed", json!({})),
        ("failed", failure("SERVICE_UNAVAILABLE")),
        ("failed", json!({"error": uncertain()})),
        ("canceled", json!({"error": uncertain()})),
        ("canceled", json!({"result": {"media_buy_id": "buy-1"}})),
    ];
    for (status, members) in endings {
        for stage in Stage::each(ALL).await {
            queue_task(&stage, "t-1");
            end_task(&stage, status, members.clone());
            assert_is_in_doubt(&stage.wait(stage.call(BUY, purchase()).await).await);
            assert_is_in_doubt(&stage.call(BUY, purchase()).await);
            assert_eq!(stage.wire(CREATE).len(), 1);
        }
    }
}

#[tokio::test]
async fn a_late_poll_does_not_free_the_key_of_a_later_operation() {
    for stage in Stage::each(ALL).await {
        queue_task(&stage, "t-1");
        queue_task(&stage, "t-2");
        (0..2).for_each(|_| end_task(&stage, "failed", failure("PRODUCT_UNAVAILABLE")));
        let first = stage.call(BUY, purchase()).await;
        assert!(stage.wait(first.clone()).await.is_failed());
        assert!(stage.call(BUY, purchase()).await.is_pending());
        assert!(stage.wait(first).await.is_failed());
        let repeat = stage.call(BUY, purchase()).await;
        assert_eq!(
            (repeat.metadata.task_id.as_deref(), stage.wire(CREATE).len()),
            (Some("t-2"), 2)
        );
    }
}

#[tokio::test]
async fn work_with_no_task_is_asked_after_only_where_the_seller_replays() {
    for is_replayed in [true, false] {
        for stage in Stage::each(ALL).await {
            stage.script().idempotency["supported"] = is_replayed.into();
            stage.reply(CREATE, json!({"status": "working"}));
            let options = consent().accept([MutationIdempotencyNotGuaranteed]);
            assert!(stage.call_with(BUY, purchase(), options).await.is_pending());
            assert_eq!(stage.call(BUY, purchase()).await.is_pending(), !is_replayed);
            assert_eq!(stage.wire(CREATE).len(), 1 + usize::from(is_replayed));
        }
    }
}

#[tokio::test]
async fn a_task_is_polled_by_a_process_that_cannot_map_its_request() {
    for mut stage in Stage::each(&["3.0"]).await {
        let listed = data(&stage.call("list_products", json!({})).await);
        let id = &listed["products"][0]["format_options"][0]["format_option_id"];
        let mut request = purchase();
        request["purchases"][0]["format_option_refs"] =
            json!([{"scope": "product", "format_option_id": id}]);
        stage.task(CREATE, confirmation(stage.release));
        assert!(stage.call(BUY, request.clone()).await.is_pending());
        stage.restart();
        let ended = stage.wait(stage.call(BUY, request).await).await;
        assert_eq!(data(&ended)["media_buy_id"], "buy-1");
        assert_eq!(stage.wire("get_task_status")[0]["account"], account());
    }
}

#[tokio::test]
async fn input_may_be_given_to_an_a2a_task_under_the_same_key() {
    for stage in Stage::each(ALL).await {
        if stage.transport != adcp_agent::Transport::A2a {
            continue;
        }
        stage.queue(CREATE, Reply::Question);
        let asked = stage.call(BUY, purchase()).await;
        assert_eq!(stage.call(BUY, purchase()).await.status, asked.status);
        assert_eq!(
            error(&stage.call(BUY, corrected()).await).code(),
            "IDEMPOTENCY_CONFLICT"
        );
        let resuming = adcp_agent::CallOptions::new().resume(&asked).into();
        assert_eq!(
            data(&stage.call_with(BUY, corrected(), resuming).await)["media_buy_id"],
            "buy-1"
        );
        assert_eq!(data(&stage.call(BUY, corrected()).await)["replayed"], true);
        assert_eq!(stage.wire(CREATE).len(), 2);
    }
}
