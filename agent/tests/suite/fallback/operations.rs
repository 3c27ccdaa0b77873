//! Repeats of a call, in one process and in later ones.

use adcp::Recovery;
use adcp_agent::fallback::FallbackLoss::MutationIdempotencyNotGuaranteed;
use adcp_agent::store::{Change, Key, Row, Store};

use super::stage::PARTITION;
use super::*;

const BUY: &str = "buy_products";
const OPERATIONS: &str = "buyer_operations";

#[track_caller]
pub fn assert_is_in_doubt(result: &Outcome) {
    assert_eq!(result.metadata.delivery, Delivery::Unknown, "{result:?}");
    assert_eq!(error(result).recovery(), Recovery::Terminal);
    assert_eq!(details(result)["may_have_reached_seller"], true);
    assert!(
        error(result)
            .suggestion()
            .unwrap()
            .contains("get_media_buys")
    );
}

#[tokio::test]
async fn a_repeat_gets_the_stored_success_with_its_own_context() {
    for mut stage in Stage::each(ALL).await {
        stage.reply(
            CREATE,
            with(confirmation(stage.release), json!({"context": {"try": 1}})),
        );
        let first = stage
            .call(BUY, with(purchase(), json!({"context": {"try": 1}})))
            .await;
        stage.restart();
        stage.upgrade(BUY);
        let discoveries = stage.wire("get_adcp_capabilities").len();
        let again = stage
            .call_with(
                BUY,
                with(purchase(), json!({"context": {"try": 2}})),
                FallbackOptions::new(),
            )
            .await;
        assert_eq!(
            data(&again),
            with(
                data(&first),
                json!({"replayed": true, "context": {"try": 2}})
            )
        );
        assert_eq!(again.metadata, first.metadata);
        assert_eq!((stage.wire(CREATE).len(), stage.wire(BUY).len()), (1, 0));
        assert_eq!(stage.wire("get_adcp_capabilities").len(), discoveries);
    }
}

#[tokio::test]
async fn another_request_or_tool_under_the_key_is_a_conflict() {
    for stage in Stage::each(ALL).await {
        data(&stage.call(BUY, purchase()).await);
        for (tool, request) in [
            (BUY, with(purchase(), json!({"feed_version": "feed-2"}))),
            ("control_media_buy", pause()),
        ] {
            let result = stage.call(tool, request).await;
            assert_eq!(
                (error(&result).code(), result.metadata.delivery),
                ("IDEMPOTENCY_CONFLICT", Delivery::NotSent)
            );
        }
        assert_eq!((stage.wire(CREATE).len(), stage.wire(UPDATE).len()), (1, 0));
    }
}

#[tokio::test]
async fn a_key_is_one_buyers() {
    for mut stage in Stage::each(&["3.1"]).await {
        data(&stage.call(BUY, purchase()).await);
        stage.restart_as("another");
        assert_eq!(
            data(&stage.call(BUY, purchase()).await).get("replayed"),
            None
        );
        assert_eq!(stage.wire(CREATE).len(), 2);
    }
}

#[tokio::test]
async fn a_definite_refusal_frees_the_key_and_no_other_error_does() {
    let corrected = with(purchase(), json!({"end_time": "2031-08-01T00:00:00Z"}));
    let cases = [
        ("BUDGET_TOO_LOW", true),
        ("RATE_LIMITED", true),
        ("CONFLICT", true),
        ("SERVICE_UNAVAILABLE", false),
        ("INTERNAL_ERROR", false),
        ("IDEMPOTENCY_IN_FLIGHT", false),
        ("X_TIMEOUT", false),
    ];
    for (code, is_freed) in cases {
        for stage in Stage::each(ALL).await {
            stage.queue(CREATE, Reply::Error(code));
            assert_eq!(error(&stage.call(BUY, purchase()).await).code(), code);
            assert_eq!(
                stage.call(BUY, corrected.clone()).await.is_failed(),
                !is_freed,
                "{code}"
            );
        }
    }
}

#[tokio::test]
async fn a_lost_answer_is_asked_for_again_in_the_same_tool_and_release() {
    for mut stage in Stage::each(ALL).await {
        stage.queue(CREATE, Reply::Lost);
        assert_eq!(
            stage.call(BUY, purchase()).await.metadata.delivery,
            Delivery::Unknown
        );
        stage.restart();
        stage.upgrade(BUY);
        assert_eq!(
            data(&stage.call(BUY, purchase()).await)["media_buy_id"],
            "buy-1"
        );
        let sent = stage.wire(CREATE);
        assert_eq!(
            (sent.len(), &sent[0], stage.wire(BUY).len()),
            (2, &sent[1], 0)
        );
    }
}

#[tokio::test]
async fn a_native_call_keeps_its_tool_too() {
    for mut stage in Stage::each(&["3.2"]).await {
        stage.upgrade("control_media_buy");
        stage.queue("control_media_buy", Reply::Lost);
        assert!(stage.call("control_media_buy", pause()).await.is_failed());
        stage.script().media_buy = json!({});
        stage.script().tools.pop();
        stage.restart();
        for _ in 0..2 {
            data(&stage.call("control_media_buy", pause()).await);
        }
        assert_eq!(stage.wire("control_media_buy").len(), 2);
        assert!(stage.has_sent_nothing());
    }
}

#[tokio::test]
async fn a_lost_answer_is_not_asked_for_without_a_promise_to_replay() {
    let window = |seconds| json!({"supported": true, "replay_ttl_seconds": seconds});
    let none = json!({"supported": false});
    for (then, now) in [
        (none.clone(), window(3600)),
        (window(3600), none),
        (window(60), window(3600)),
    ] {
        for mut stage in Stage::each(ALL).await {
            let options = consent().accept([MutationIdempotencyNotGuaranteed]);
            stage.script().idempotency = then.clone();
            stage.queue(CREATE, Reply::Lost);
            assert!(
                stage
                    .call_with(BUY, purchase(), options.clone())
                    .await
                    .is_failed()
            );
            stage.script().idempotency = now.clone();
            stage.restart();
            assert_is_in_doubt(&stage.call_with(BUY, purchase(), options).await);
            assert_eq!(stage.wire(CREATE).len(), 1);
        }
    }
}

#[tokio::test]
async fn the_refusal_of_a_repeat_does_not_free_the_key() {
    for mut stage in Stage::each(OLDER).await {
        stage.queue(CREATE, Reply::Lost);
        stage.queue(CREATE, Reply::Error("VERSION_UNSUPPORTED"));
        assert!(stage.call(BUY, purchase()).await.is_failed());
        assert_is_in_doubt(&stage.call(BUY, purchase()).await);
        stage.restart();
        stage.upgrade(BUY);
        data(&stage.call(BUY, purchase()).await);
        assert_eq!((stage.wire(CREATE).len(), stage.wire(BUY).len()), (3, 0));
    }
}

#[tokio::test]
async fn a_repeat_takes_up_the_recorded_task() {
    for mut stage in Stage::each(ALL).await {
        stage.task(CREATE, confirmation(stage.release));
        assert!(stage.call(BUY, purchase()).await.is_pending());
        stage.restart();
        let pending = stage.call(BUY, purchase()).await;
        assert_eq!(pending.metadata.task_id.as_deref(), Some("task-1"));
        let ended = stage.wait(pending).await;
        assert_eq!(
            (&data(&ended)["media_buy_id"], &report(&ended)["view"]),
            (&json!("buy-1"), &json!(true))
        );
        assert_eq!(
            data(&stage.call(BUY, purchase()).await)["media_buy_id"],
            "buy-1"
        );
        assert_eq!(
            (
                stage.wire(CREATE).len(),
                stage.wire("get_task_status").len()
            ),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn a_task_that_fails_for_certain_frees_its_key() {
    for stage in Stage::each(ALL).await {
        stage.reply(CREATE, json!({"status": "submitted", "task_id": "task-1"}));
        let failure =
            json!({"task_id": "task-1", "error": {"code": "BUDGET_TOO_LOW", "message": "No"}});
        stage.reply("get_task_status", crate::polling::task("failed", failure));
        let ended = stage.wait(stage.call(BUY, purchase()).await).await;
        assert_eq!(error(&ended).code(), "BUDGET_TOO_LOW");
        assert!(
            stage
                .client
                .operations()
                .operation(KEY)
                .await
                .unwrap()
                .is_none()
        );
    }
}

#[tokio::test]
async fn the_record_is_the_snapshot_and_holds_no_credential() {
    const SECRET: &str = "a-secret-of-at-least-thirty-two-bytes";
    let targeting = json!({"property_list": {"agent_url": "https://lists.example", "list_id": "safe", "auth_token": SECRET}});
    let hook = json!({"url": format!("https://hooks.example/{SECRET}"), "operation_id": "op-1", "authentication": {"schemes": ["Bearer"], "credentials": SECRET}});
    let mut request = with(purchase(), json!({"push_notification_config": hook}));
    request["purchases"][0]["targeting_overlay"] = targeting.clone();
    for stage in Stage::each(ALL).await {
        let echo = json!({"packages": [{"package_id": "pkg-1", "targeting_overlay": targeting}]});
        stage.reply(CREATE, with(confirmation(stage.release), echo));
        assert!(
            data(&stage.call(BUY, request.clone()).await)
                .to_string()
                .contains(SECRET)
        );
        let rows = stage.rows(OPERATIONS).await;
        assert!(
            rows.len() == 1 && !rows[0].1.value.contains(SECRET),
            "{rows:?}"
        );

        let operation = stage
            .client
            .operations()
            .operation(KEY)
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            (&*operation.sent_tool, &*operation.sent_version),
            (CREATE, stage.release)
        );
        assert_eq!(value(&operation.request)["purchases"][0]["budget"], 900);
        assert_eq!(data(&operation.result.unwrap())["media_buy_id"], "buy-1");
    }
}

#[tokio::test]
async fn a_record_that_cannot_be_read_stops_the_call() {
    for stage in Stage::each(&["3.1"]).await {
        data(&stage.call(BUY, purchase()).await);
        let (key, row) = stage.rows(OPERATIONS).await.remove(0);
        let newer = Row::new(row.value.replacen(r#""version":1"#, r#""version":2"#, 1));
        assert!(
            stage
                .store
                .commit(&[Change::new(key, Some(row.value), Some(newer))])
                .await
                .unwrap()
        );
        let result = stage.call(BUY, purchase()).await;
        assert_eq!(
            (error(&result).code(), stage.wire(CREATE).len()),
            ("CONFIGURATION_ERROR", 1)
        );
    }
}

/// A finished purchase, an unanswered one from long ago, and a continuation.
#[tokio::test]
async fn the_first_format_of_the_records_is_read() {
    let stage = &Stage::each(&["3.1"]).await[0];
    for line in include_str!("first-format.tsv").lines() {
        let [table, name, text] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let change = Change::new(Key::new(table, PARTITION, name), None, Some(Row::new(text)));
        assert!(stage.store.commit(&[change]).await.unwrap());
    }
    assert_eq!(data(&stage.call(BUY, purchase()).await)["replayed"], true);
    let unanswered = with(
        purchase(),
        json!({"idempotency_key": "0b9f6f0e-operation-2"}),
    );
    assert_is_in_doubt(&stage.call(BUY, unanswered).await);
    assert!(stage.has_sent_nothing());

    let input = super::continuations::input(
        &json!("15e11cddee8b6bf3b3849e2427521c9a"),
        "0b9f6f0e-operation-3",
    );
    data(&super::continuations::redeem(stage, input).await);
}

#[tokio::test]
async fn the_second_format_of_a_saved_result_is_read() {
    let stage = &Stage::each(&["3.1"]).await[0];
    stage.task(UPDATE, json!({"status": "completed", "media_buy_id": "buy-1", "revision": 2, "affected_packages": []}));
    let saved: Outcome = serde_json::from_str(include_str!("second-format.json")).unwrap();
    assert_eq!(report(&saved)["tool"], UPDATE);
    assert_eq!(
        data(&stage.wait(saved).await)["affected_package_ids"],
        json!([])
    );
}
