//! Tasks that A2A itself holds, and its errors.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use adcp::Recovery;
use adcp::v3_2::TaskStatus;
use adcp_agent::Transport::A2a;
use http::StatusCode;

use super::*;

/// An agent that holds a buy as an A2A task, and gives these in turn: first at once, then to polls.
async fn holding(tasks: Vec<Value>) -> Scripted {
    let turn = AtomicUsize::new(0);
    seller(&["3.2"], BUY, move |heard| {
        heard.result(tasks[turn.fetch_add(1, SeqCst)].clone())
    })
    .await
}

#[tokio::test]
async fn an_unknown_a2a_state_settles_nothing() {
    for unknown in [
        state("UNSPECIFIED"),
        state("PAUSED"),
        json!({"state": "unknown"}),
        json!({}),
        Value::Null,
    ] {
        let unknown = a2a_task(unknown, confirmation());
        let done = a2a_task(state("COMPLETED"), confirmation());
        let agent = holding(vec![
            json!({"task": unknown}),
            unknown.clone(),
            unknown,
            done,
        ])
        .await;
        let client = eager(A2a, &agent.origin);
        let first = client.call(&buy()).await;
        let polled = client.poll(first.clone()).await;
        for result in [&first, &polled] {
            assert!(
                result.is_pending() && !result.is_failed() && result.data.is_none(),
                "{result:?}"
            );
            let ids = [
                &result.metadata.a2a_task_id,
                &result.metadata.a2a_context_id,
            ];
            assert_eq!(ids.map(Option::as_deref), [Some("a-1"), Some("c-1")]);
        }
        let data = client.wait(polled, LIMIT).await.into_data().unwrap();
        assert_eq!(
            (&value(&data)["media_buy_id"], agent.calls(BUY).len()),
            (&json!("buy-1"), 1)
        );
    }
}

#[tokio::test]
async fn a_task_that_a2a_holds_is_polled_by_the_same_rules() {
    let working = json!({"task": a2a_task(state("WORKING"), Value::Null)});
    let other = with(
        a2a_task(state("COMPLETED"), confirmation()),
        json!({"id": "a-2"}),
    );
    let result = buy_and_wait(A2a, &holding(vec![working.clone(), other]).await).await;
    assert_eq!((result.status, result.data), (TaskStatus::Working, None));
    assert_eq!(
        result.metadata.poll_error.unwrap().recovery(),
        Recovery::Terminal
    );

    let empty = a2a_task(state("COMPLETED"), Value::Null);
    let result = buy_and_wait(A2a, &holding(vec![working, empty]).await).await;
    assert_eq!(
        (
            result.status,
            result.adcp_error,
            result.metadata.completes_by_webhook
        ),
        (TaskStatus::Completed, None, true)
    );
}

#[tokio::test]
async fn an_a2a_error_is_found_among_typed_details_under_any_http_status() {
    let details = json!([
        {"@type": "type.googleapis.com/google.rpc.ErrorInfo", "value": {"adcp_error": {"code": "DECOY"}}},
        {"@type": "type.googleapis.com/google.protobuf.Struct", "value": {"adcp_error": {"code": "BUDGET_TOO_LOW"}}},
    ]);
    for status in [StatusCode::OK, StatusCode::BAD_REQUEST] {
        let refusal = json!({"code": -32602, "message": "No.", "data": details});
        let refuse =
            move |heard: &Heard| (status, rpc_error(heard, refusal.clone())).into_response();
        let result = buy_and_wait(A2a, &seller(&["3.2"], BUY, refuse).await).await;
        assert_eq!(error(&result).code(), "BUDGET_TOO_LOW");
    }
}
