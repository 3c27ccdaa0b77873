//! Tasks that do not end with their call.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use adcp::v3_2::*;
use adcp::{V3_0, V3_1, V3_2};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{CallOptions, Client, Context, Transport};
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::*;

const POLL: &str = "get_task_status";

pub fn task(status: &str, members: Value) -> Value {
    let task = json!({
        "task_id": "t-1", "task_type": "create_media_buy", "protocol": "media-buy", "status": status,
        "created_at": "2030-01-01T00:00:00Z", "updated_at": "2030-01-01T00:00:00Z",
    });
    with(task, members)
}

pub fn eager(transport: Transport, origin: &str) -> Client {
    builder(transport, origin)
        .poll_interval(Duration::ZERO)
        .build()
        .unwrap()
}

/// A seller that queues every buy, and answers polls from a list. An entry with a `code` fails.
async fn queueing(versions: &'static [&str], polls: Vec<Value>) -> Scripted {
    let polls = Mutex::new(VecDeque::from(polls));
    Scripted::mcp(versions, move |heard| match heard.tool() {
        POLL => match polls.lock().unwrap().pop_front().unwrap() {
            error if error.get("code").is_some() => heard.failure(error),
            task => heard.payload(task),
        },
        _ => heard.payload(json!({"status": "submitted", "task_id": "t-1"})),
    })
    .await
}

#[tokio::test]
async fn a_submitted_buy_is_followed_to_its_result_on_both_transports() {
    for (transport, release) in [V3_0, V3_1, V3_2]
        .into_iter()
        .flat_map(|release| [(Mcp, release), (A2a, release)])
    {
        let seller = bare_seller()
            .releases([release])
            .handle(async |_: CreateMediaBuyRequest, _| {
                Ok(CreateMediaBuyResponseSubmitted::new("t-1").into())
            })
            .handle(async |_: GetTaskStatusRequest, _| {
                Ok(model(task("completed", json!({"result": confirmation()}))))
            });
        let client = eager(transport, &serve(seller).await);
        let queued = client.call(&buy()).await;
        assert_eq!(
            (&queued.status, queued.metadata.task_id.as_deref()),
            (&TaskStatus::Submitted, Some("t-1"))
        );
        let done = client.wait(queued, Duration::MAX).await;
        assert_eq!(
            (&done.status, wire_version(&done)),
            (&TaskStatus::Completed, Some(release.name())),
            "{done:?}"
        );
        assert!(matches!(
            done.data,
            Some(CreateMediaBuyResponse::Success(_))
        ));
    }
}

#[tokio::test]
async fn polls_outlast_transient_errors_and_never_repeat_the_buy() {
    let polls = vec![
        task("working", json!({})),
        json!({"code": "SERVICE_UNAVAILABLE"}),
        task("completed", json!({"result": confirmation()})),
    ];
    let seller = queueing(&["3.1"], polls).await;
    let client = eager(Mcp, &seller.origin);
    let done = client
        .wait(client.call(&buy().with_name("Summer")).await, Duration::MAX)
        .await;
    assert_eq!(
        (lost(&done), &done.metadata.poll_error),
        (vec!["/name"], &None)
    );
    assert_eq!(value(&done.into_data().unwrap())["media_buy_id"], "buy-1");
    assert_eq!(
        (
            seller.calls("create_media_buy").len(),
            seller.calls(POLL).len()
        ),
        (1, 3)
    );
    let expected = json!({"task_id": "t-1", "include_result": true, "adcp_version": "3.1", "adcp_major_version": 3, "account": value(&buy().account)});
    assert_eq!(*seller.calls(POLL)[0].arguments(), expected);
}

#[tokio::test]
async fn a_wait_ends_as_the_task_or_its_poll_does() {
    let failure = json!({"error": {"code": "PRODUCT_UNAVAILABLE", "message": "Sold out."}});
    let cases = [
        (
            task("failed", failure.clone()),
            TaskStatus::Failed,
            Some("PRODUCT_UNAVAILABLE"),
            None,
        ),
        (
            task("rejected", failure),
            TaskStatus::Rejected,
            Some("PRODUCT_UNAVAILABLE"),
            None,
        ),
        (
            task("input-required", json!({})),
            TaskStatus::InputRequired,
            None,
            None,
        ),
        (
            task("completed", json!({"result": {"media_buy_id": 1}})),
            TaskStatus::Failed,
            Some("VALIDATION_ERROR"),
            None,
        ),
        (
            json!({"code": "AUTH_INVALID"}),
            TaskStatus::Submitted,
            None,
            Some("AUTH_INVALID"),
        ),
    ];
    for (poll, status, code, poll_code) in cases {
        let client = eager(Mcp, &queueing(&["3.2"], vec![poll]).await.origin);
        let ended = client.wait(client.call(&buy()).await, Duration::MAX).await;
        let codes = [&ended.adcp_error, &ended.metadata.poll_error]
            .map(|error| error.as_ref().map(|error| error.code()));
        assert_eq!((&ended.status, codes), (&status, [code, poll_code]));
        assert_eq!(ended.metadata.task_id.as_deref(), Some("t-1"));
    }
}

#[tokio::test]
async fn nothing_is_polled_after_the_limit() {
    let seller = queueing(&["3.2"], vec![]).await;
    let client = eager(Mcp, &seller.origin);
    let result = client.wait(client.call(&buy()).await, Duration::ZERO).await;
    assert_eq!(
        (result.status, result.metadata.completes_by_webhook),
        (TaskStatus::Submitted, false)
    );
    assert_eq!(seller.calls(POLL).len(), 0);
}

#[tokio::test]
async fn an_a2a_task_that_needs_input_is_resumed_under_its_own_id() {
    let seller = bare_seller().handle(async |request: CreateMediaBuyRequest, context: Context| {
        Ok(model(match request.po_number {
            None => json!({"status": "input-required", "reason": "APPROVAL_REQUIRED"}),
            Some(_) => with(
                confirmation(),
                json!({"media_buy_id": context.a2a_task_id()}),
            ),
        }))
    });
    let client = client(A2a, &serve(seller).await);
    let asked = client.call(&buy()).await;
    assert_eq!(asked.status, TaskStatus::InputRequired, "{asked:?}");
    client.refresh_capabilities().await.unwrap();
    let done = client
        .call_with(
            &buy().with_po_number("7"),
            CallOptions::new().resume(&asked),
        )
        .await;
    assert_eq!(done.metadata.a2a_task_id, None);
    assert_eq!(
        value(&done.into_data().unwrap())["media_buy_id"],
        asked.metadata.a2a_task_id.unwrap()
    );
}
