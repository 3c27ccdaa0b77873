//! A client writes a request once and parses its reply once, whatever frames the answer.
//!
//! The scripted sellers use `serde_json`, so the tally of a test's thread is its client's alone.

use std::panic::{RefUnwindSafe, UnwindSafe};

use adcp::v3_2::CreateMediaBuyResponse;
use adcp::{V3_0, V3_2};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{Answer, Call, CallOptions, Client, Outgoing, TaskResult, Transport};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::passes::tallied;
use crate::peer_faults::STREAM;
use crate::polling::task;
use crate::support::scripted::{Heard, Scripted};
use crate::support::*;

type Bought = TaskResult<CreateMediaBuyResponse>;

/// A client that has opened its session or fetched its card, at a seller that follows `script`.
async fn opened(transport: Transport, a2a: &'static str, script: fn(&Heard) -> Response) -> Client {
    let seller = Scripted::start(move |heard| {
        heard.handshake().unwrap_or_else(|| match heard.tool() {
            "" => {
                let card = json!({"supportedInterfaces": [{"url": "/", "protocolVersion": a2a}]});
                card.to_string().into_response()
            }
            _ => script(heard),
        })
    })
    .await;
    let client = builder(transport, &seller.origin).server_version(V3_2);
    let client = client.build().unwrap();
    drop(client.call(&buy()).await);
    client
}

fn a2a_task(state: &str) -> Value {
    json!({"id": "a-1", "status": {"state": state}, "artifacts": [{"parts": [{"data": confirmation()}]}]})
}

fn in_batch(heard: &Heard) -> Response {
    let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress"});
    let answer = heard.frame(json!({"structuredContent": confirmation()}));
    (STREAM, format!("data: [{progress},{answer}]\n\n")).into_response()
}

#[track_caller]
fn assert_bought(result: Bought) {
    assert_eq!(value(&result.into_data().unwrap())["media_buy_id"], "buy-1");
}

#[tokio::test]
async fn an_answer_is_a_subtree_of_its_frame() {
    type Script = fn(&Heard) -> Response;
    let cases: [(Transport, &str, Script); 4] = [
        (Mcp, "", |heard| heard.payload(confirmation())),
        (Mcp, "", in_batch),
        (A2a, "0.3", |heard| heard.result(a2a_task("completed"))),
        (A2a, "1.0", |heard| {
            heard.result(json!({"task": a2a_task("TASK_STATE_COMPLETED")}))
        }),
    ];
    for (transport, a2a, script) in cases {
        let client = opened(transport, a2a, script).await;
        let (result, passes) = tallied(client.call(&buy())).await;
        assert_eq!(passes, [1, 1], "{transport:?} {a2a}");
        assert_bought(result);
    }
}

#[tokio::test]
async fn a_pending_task_and_its_polled_result_are_each_parsed_once() {
    let client = opened(Mcp, "", |heard| match heard.tool() {
        "get_task_status" => heard.payload(task("completed", json!({"result": confirmation()}))),
        _ => heard.payload(json!({"status": "submitted", "task_id": "t-1"})),
    })
    .await;
    let (queued, passes) = tallied(client.call(&buy())).await;
    assert_eq!(passes, [1, 1]);
    let (result, [parses, _]) = tallied(client.poll(queued)).await;
    assert_eq!(parses, 1);
    assert_bought(result);
}

#[tokio::test]
async fn a_payload_in_a_text_item_is_parsed_on_its_own() {
    let client = opened(Mcp, "", |heard| {
        heard.result(json!({"content": [{"type": "text", "text": confirmation().to_string()}]}))
    })
    .await;
    let (result, passes) = tallied(client.call(&buy())).await;
    assert_eq!(passes, [2, 1]);
    assert_bought(result);
}

#[test]
fn a_reply_that_fails_half_converted_is_handed_back_as_it_came() {
    // The upgrade moves `status` and drops the null, before it misses `revision`.
    let flawed = json!({"media_buy_id": "b", "status": "active", "packages": [], "ext": null});
    let frame = json!({"result": {"structuredContent": flawed}});
    let request = value(&buy()).to_string();
    let call = Call::new("create_media_buy", request, CallOptions::new()).unwrap();
    let answer = Answer::from_mcp(frame.to_string()).unwrap();
    let result = call.prepare(V3_0.into()).unwrap().finish(answer);
    assert_eq!(details(&result)["seller_acted"], true);
    assert_eq!(result.metadata.identifiers["/media_buy_id"], "b");
    assert_eq!(value(&result.metadata.wire_response.unwrap()), flawed);
}

/// The compiler checks that what holds a tape can still cross threads.
const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    const fn is_unwind_safe<T: UnwindSafe + RefUnwindSafe>() {}
    is_shareable::<(Call, Outgoing, Answer, Client, Bought)>();
    is_unwind_safe::<Answer>();
};
