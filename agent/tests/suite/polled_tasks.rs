//! Polls of sellers that use older names, leave things out, or answer for another task.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use adcp::v3_2::{CreateMediaBuyResponse, TaskStatus};
use adcp::{Recovery, V3_2};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{CallOptions, TaskResult, Transport};
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use http::StatusCode;
use serde_json::{Value, json};

use crate::polling::{eager, task};
use crate::support::scripted::{Heard, Scripted, capabilities};
use crate::support::*;

const NAMES: [&str; 3] = ["get_task_status", "tasks_get", "tasks/get"];
const BUY: &str = "create_media_buy";
/// Far longer than any of these tasks takes.
const LIMIT: Duration = Duration::from_secs(60);

fn a2a_task(state: Value, data: Value) -> Value {
    json!({"id": "a-1", "contextId": "c-1", "status": state, "artifacts": [{"parts": [{"data": data}]}]})
}

fn state(name: &str) -> Value {
    json!({"state": format!("TASK_STATE_{name}")})
}

/// A payload, on whichever transport asked.
fn answer(heard: &Heard, payload: Value) -> Response {
    match heard.method() {
        "SendMessage" => heard.result(json!({"task": a2a_task(state("COMPLETED"), payload)})),
        _ => heard.payload(payload),
    }
}

fn rpc_error(heard: &Heard, error: Value) -> String {
    json!({"jsonrpc": "2.0", "id": heard.body["id"], "error": error}).to_string()
}

fn unknown_tool(heard: &Heard) -> Response {
    let message = format!("No tool {}", heard.tool());
    rpc_error(heard, json!({"code": -32601, "message": message})).into_response()
}

/// A seller on both transports. The script answers what follows discovery.
async fn seller(
    versions: &'static [&str],
    listed: &'static str,
    script: impl Fn(&Heard) -> Response + Send + Sync + 'static,
) -> Scripted {
    Scripted::start(move |heard| {
        heard.handshake().unwrap_or_else(|| match heard.tool() {
            "" => {
                let interfaces = json!([{"url": "/", "protocolVersion": "1.0"}]);
                let card = json!({"supportedInterfaces": interfaces, "skills": [{"id": listed}]});
                card.to_string().into_response()
            }
            "tools/list" => heard.result(json!({"tools": [{"name": BUY}, {"name": listed}]})),
            "get_adcp_capabilities" => answer(heard, capabilities(versions)),
            _ => script(heard),
        })
    })
    .await
}

/// Queues every call, and serves the poll under one name.
fn queue(name: &'static str, task: Value) -> impl Fn(&Heard) -> Response {
    move |heard| match heard.tool() {
        tool if tool == name => answer(heard, task.clone()),
        tool if NAMES.contains(&tool) => unknown_tool(heard),
        _ => answer(heard, json!({"status": "submitted", "task_id": "t-1"})),
    }
}

fn bought() -> Value {
    task("completed", json!({"result": confirmation()}))
}

fn polls(seller: &Scripted) -> Vec<String> {
    let heard = seller.heard();
    let tools = heard.iter().map(Heard::tool);
    (tools.filter(|tool| NAMES.contains(tool)).map(str::to_owned)).collect()
}

async fn buy_and_wait(
    transport: Transport,
    seller: &Scripted,
) -> TaskResult<CreateMediaBuyResponse> {
    let client = eager(transport, &seller.origin);
    let result = client.wait(client.call(&buy()).await, LIMIT).await;
    assert_eq!(seller.calls(BUY).len(), 1);
    result
}

/// Over A2A, the first read that is refused is sent again without its context, which may have expired.
fn repeated_poll(transport: Transport) -> &'static [&'static str] {
    if transport == Mcp { &[] } else { &NAMES[..1] }
}

#[tokio::test]
async fn each_name_is_tried_within_one_poll_and_the_one_that_works_is_kept() {
    for transport in TRANSPORTS {
        for versions in [&[][..], &["3.1"], &["3.2"]] {
            for (index, name) in NAMES.into_iter().enumerate() {
                let seller = seller(versions, BUY, queue(name, bought())).await;
                let client = eager(transport, &seller.origin);
                let queued = client.call(&buy()).await;
                assert!(!queued.metadata.completes_by_webhook);
                for _ in 0..2 {
                    let data = client.poll(queued.clone()).await.into_data().unwrap();
                    assert_eq!(value(&data)["media_buy_status"], "active");
                }
                let repeated = if index == 0 {
                    &[]
                } else {
                    repeated_poll(transport)
                };
                assert_eq!(
                    polls(&seller),
                    [repeated, &NAMES[..=index], &[name]].concat()
                );
            }
        }
    }
}

#[tokio::test]
async fn a_name_that_is_listed_goes_first() {
    for transport in TRANSPORTS {
        let seller = seller(&["3.1"], "tasks/get", queue("tasks/get", bought())).await;
        let client = eager(transport, &seller.origin);
        if transport == Mcp {
            client.tools().await.unwrap();
        }
        let done = client.poll(client.call(&buy()).await).await;
        assert_eq!(done.status, TaskStatus::Completed);
        assert_eq!(polls(&seller), ["tasks/get"]);
    }
}

#[tokio::test]
async fn only_a_refusal_of_the_name_moves_on() {
    type Script = fn(&Heard) -> Response;
    let cases: [(Script, usize); 6] = [
        (
            |heard| heard.failure(json!({"code": "UNSUPPORTED_FEATURE"})),
            2,
        ),
        (
            |heard| heard.failure(json!({"code": "VERSION_UNSUPPORTED"})),
            2,
        ),
        (
            |heard| heard.result(json!({"isError": true, "content": []})),
            2,
        ),
        (
            |heard| {
                (
                    StatusCode::BAD_REQUEST,
                    rpc_error(heard, json!({"code": -32602})),
                )
                    .into_response()
            },
            2,
        ),
        (
            |heard| heard.failure(json!({"code": "REFERENCE_NOT_FOUND"})),
            1,
        ),
        (|_| StatusCode::BAD_GATEWAY.into_response(), 1),
    ];
    for (refuse, asked) in cases {
        let otherwise = queue("tasks_get", bought());
        let seller = seller(&["3.1"], BUY, move |heard| match heard.tool() {
            "get_task_status" => refuse(heard),
            _ => otherwise(heard),
        })
        .await;
        let client = eager(Mcp, &seller.origin);
        let result = client.poll(client.call(&buy()).await).await;
        let mut names = polls(&seller);
        names.dedup();
        assert_eq!(names, NAMES[..asked]);
        assert_eq!(result.is_pending(), asked == 1, "{result:?}");
    }
}

#[tokio::test]
async fn a_seller_that_refuses_every_name_leaves_the_task_pending() {
    for transport in TRANSPORTS {
        for (versions, by_webhook) in [(&[][..], true), (&["3.1"][..], false)] {
            let seller = seller(versions, BUY, queue("none", Value::Null)).await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(polls(&seller), [repeated_poll(transport), &NAMES].concat());
            assert_eq!(
                (result.status, result.metadata.completes_by_webhook),
                (TaskStatus::Submitted, by_webhook)
            );
            let names_the_first = (result.metadata.poll_error)
                .map(|error| error.message().ends_with("No tool get_task_status"));
            assert_eq!(names_the_first, (!by_webhook).then_some(true));
        }
    }
}

#[tokio::test]
async fn a_3_0_task_fails_with_the_error_of_its_poll() {
    let failed = task(
        "failed",
        json!({"error": {"code": "BUDGET_TOO_LOW", "message": "More."}}),
    );
    for transport in TRANSPORTS {
        let seller = seller(&[], BUY, queue("tasks/get", failed.clone())).await;
        let result = buy_and_wait(transport, &seller).await;
        assert_eq!(
            (&result.status, error(&result).code()),
            (&TaskStatus::Failed, "BUDGET_TOO_LOW")
        );
    }
}

#[tokio::test]
async fn a_polled_result_is_read_in_its_own_release() {
    let plain = json!({"media_buy_id": "b", "packages": [], "revision": 1, "confirmed_at": "2030-01-01T00:00:00Z"});
    let cases = [
        (json!({"result": plain}), "3.0", vec![]),
        (
            json!({"result": plain, "adcp_version": "3.1"}),
            "3.1",
            vec![],
        ),
        (
            json!({"result": with(plain, json!({"currency": "EUR"}))}),
            "3.1",
            vec!["/result/currency"],
        ),
    ];
    for (members, version, warned) in cases {
        let seller = seller(&[], BUY, queue("tasks_get", task("completed", members))).await;
        let result = buy_and_wait(Mcp, &seller).await;
        let warnings = result.metadata.warnings.iter();
        let pointers: Vec<_> = warnings.map(|warning| warning.pointer.as_str()).collect();
        assert_eq!((wire_version(&result), pointers), (Some(version), warned));
        // That the task has completed does not mean that the buy has.
        assert_eq!(
            value(&result.into_data().unwrap()).get("media_buy_status"),
            None
        );
    }
}

#[tokio::test]
async fn another_tasks_result_is_never_taken() {
    for transport in TRANSPORTS {
        for other in [
            json!({"task_id": "t-2"}),
            json!({"task_type": "update_media_buy"}),
        ] {
            let seller = seller(&["3.2"], BUY, queue(NAMES[0], with(bought(), other))).await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(
                (&result.status, result.metadata.task_id.as_deref()),
                (&TaskStatus::Submitted, Some("t-1"))
            );
            assert_eq!(
                result.metadata.poll_error.unwrap().recovery(),
                Recovery::Terminal
            );
            assert_eq!(value(&result.data.unwrap()).get("media_buy_id"), None);
        }
    }
}

#[tokio::test]
async fn a_rejection_is_data() {
    let reason = json!({"reason": "No alcohol."});
    let polled = task(
        "rejected",
        json!({"task_type": "get_products", "result": reason}),
    );
    let at_once = a2a_task(state("REJECTED"), reason);
    let sellers = [
        (
            Mcp,
            seller(&["3.2"], BUY, queue(NAMES[0], polled.clone())).await,
        ),
        (A2a, seller(&["3.2"], BUY, queue(NAMES[0], polled)).await),
        (
            A2a,
            seller(&["3.2"], BUY, move |heard| {
                heard.result(json!({"task": at_once}))
            })
            .await,
        ),
    ];
    for (transport, seller) in sellers {
        let client = eager(transport, &seller.origin);
        let result = client.wait(client.call(&brief()).await, LIMIT).await;
        assert_eq!(result.status, TaskStatus::Rejected);
        assert_eq!(value(&result.into_data().unwrap())["reason"], "No alcohol.");
    }
}

#[tokio::test]
async fn a_rejection_that_cannot_be_read_does_not_say_that_the_seller_acted() {
    let rejected = task("rejected", json!({"result": {"reason": "No alcohol."}}));
    let seller = seller(&["3.2"], BUY, queue(NAMES[0], rejected)).await;
    let result = buy_and_wait(Mcp, &seller).await;
    assert_eq!(result.status, TaskStatus::Rejected);
    assert!(
        error(&result).message().ends_with("No alcohol."),
        "{result:?}"
    );
    assert_eq!(error(&result).detail("seller_acted"), None);
}

#[tokio::test]
async fn a_task_that_completes_without_a_result_has_not_failed() {
    for transport in TRANSPORTS {
        for versions in [&[][..], &["3.2"]] {
            let seller = seller(
                versions,
                BUY,
                queue("tasks_get", task("completed", json!({}))),
            )
            .await;
            let result = buy_and_wait(transport, &seller).await;
            assert_eq!(
                (result.status, result.data, result.adcp_error),
                (TaskStatus::Completed, None, None)
            );
            assert_eq!(
                (
                    result.metadata.task_id.as_deref(),
                    result.metadata.completes_by_webhook
                ),
                (Some("t-1"), true)
            );
        }
    }
}

#[tokio::test]
async fn a_polled_buy_that_cannot_be_read_says_that_the_seller_acted() {
    let flawed = json!({"media_buy_id": "buy-1", "packages": 7});
    let seller = seller(
        &["3.2"],
        BUY,
        queue(NAMES[0], task("completed", json!({"result": flawed}))),
    )
    .await;
    let result = buy_and_wait(Mcp, &seller).await;
    assert_eq!(details(&result)["seller_acted"], true);
    assert_eq!(result.metadata.identifiers["/media_buy_id"], "buy-1");
    assert_eq!(value(&result.metadata.wire_response.unwrap()), flawed);
}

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
async fn a_poll_made_by_hand_has_its_tasks_status_and_is_not_followed() {
    for transport in TRANSPORTS {
        for status in [
            "submitted",
            "working",
            "completed",
            "failed",
            "rejected",
            "unknown",
        ] {
            let polled = task(
                status,
                json!({"error": {"code": "BUDGET_TOO_LOW", "message": "More."}}),
            );
            let seller = seller(&["3.1"], BUY, queue(NAMES[0], polled)).await;
            let client = eager(transport, &seller.origin);
            let asked = client.call_json(NAMES[0], r#"{"task_id":"t-1"}"#, CallOptions::new());
            let result = client.wait(asked.await, LIMIT).await;
            assert_eq!((result.status.as_str(), polls(&seller).len()), (status, 1));
            assert_eq!(value(&result.into_data().unwrap())["status"], status);
        }
    }
}

#[tokio::test]
async fn a_poll_that_is_unanswered_at_the_limit_is_abandoned() {
    for transport in TRANSPORTS {
        let otherwise = queue("none", Value::Null);
        let seller = seller(&["3.2"], BUY, move |heard| match heard.tool() {
            BUY => otherwise(heard),
            _ => Body::from_stream(stream::pending::<io::Result<Bytes>>()).into_response(),
        })
        .await;
        let client = eager(transport, &seller.origin);
        let options = CallOptions::new().timeout(Duration::from_secs(3600));
        let queued = client.call_with(&buy(), options).await;
        let waiting = client.wait(queued, Duration::from_millis(100));
        let result = tokio::time::timeout(LIMIT, waiting).await.unwrap();
        assert_eq!(
            (result.status, result.metadata.task_id.as_deref()),
            (TaskStatus::Submitted, Some("t-1"))
        );
    }
}

#[tokio::test]
async fn a_wait_that_is_shorter_than_the_pause_still_polls_and_can_be_spawned() {
    let seller = seller(&["3.2"], BUY, queue(NAMES[0], bought())).await;
    let client = builder(Mcp, &seller.origin).server_version(V3_2);
    let client = client.poll_interval(Duration::MAX).build().unwrap();
    let queued = client.call(&buy()).await;
    let waiting = tokio::spawn(async move { client.wait(queued, Duration::from_secs(6)).await });
    assert_eq!(waiting.await.unwrap().status, TaskStatus::Completed);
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

#[tokio::test]
async fn a_completed_task_hides_neither_an_error_nor_an_unreadable_result() {
    let refusal = json!({"error": {"code": "POLICY_VIOLATION", "message": "No."}});
    let refusing = seller(&["3.2"], BUY, queue(NAMES[0], task("completed", refusal))).await;
    let result = buy_and_wait(Mcp, &refusing).await;
    assert_eq!(error(&result).code(), "POLICY_VIOLATION");

    let garbled = task("completed", json!({"result": "bought"}));
    let result = buy_and_wait(Mcp, &seller(&["3.2"], BUY, queue(NAMES[0], garbled)).await).await;
    assert!(error(&result).detail("seller_acted").is_some());
}
