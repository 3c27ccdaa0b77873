//! The seller's answers to JSON-RPC batches.

use std::sync::{Arc, Mutex};

use adcp::v3_2::ListAccountsRequest;
use adcp_agent::Server;
use serde_json::{Value, json};

use crate::support::wire::{message, post, rpc, tool_call};
use crate::support::*;

/// A server, and the `ext.n` of each call that it has finished.
fn recording() -> (Server, Arc<Mutex<Vec<Value>>>) {
    let finished = Arc::<Mutex<Vec<Value>>>::default();
    let log = finished.clone();
    let seller = bare_seller().handle(move |request: ListAccountsRequest, _| {
        let (log, number) = (log.clone(), value(&request)["ext"]["n"].take());
        async move {
            // The first is the slowest, so calls that ran together would end out of order.
            for _ in 0..if number == 1 { 100 } else { 0 } {
                tokio::task::yield_now().await;
            }
            log.lock().unwrap().push(number);
            Ok(no_accounts())
        }
    });
    (server(seller), finished)
}

fn call(number: u32) -> Value {
    let call = tool_call("list_accounts", json!({"ext": {"n": number}}));
    with(call, json!({"id": number}))
}

fn notice() -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
}

#[tokio::test]
async fn a_batch_runs_in_order_and_each_request_fails_alone() {
    let hello = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let batch = json!([
        call(1),
        notice(),
        5,
        rpc("fly", json!({})),
        rpc("initialize", hello),
        [call(3)],
        rpc("ping", json!({})),
        call(2)
    ]);
    for headers in [&[][..], &["mcp-protocol-version: 2025-03-26"]] {
        let (server, finished) = recording();
        let origin = serve_router(server.into_router()).await;
        let reply = post(&origin, "/mcp", headers, &batch).await;
        let entries: Vec<_> = (reply.json.as_array().unwrap().iter())
            .map(|entry| json!([entry["id"], entry["error"]["code"]]))
            .collect();
        assert_eq!(
            json!([reply.status, entries]),
            json!([
                200,
                [
                    [1, null],
                    [null, -32600],
                    [7, -32601],
                    [7, -32600],
                    [null, -32600],
                    [7, null],
                    [2, null]
                ]
            ])
        );
        assert_eq!(
            reply.json[6]["result"]["structuredContent"]["accounts"],
            json!([])
        );
        assert_eq!(*finished.lock().unwrap(), [1, 2]);

        let notices = post(&origin, "/mcp", headers, &json!([notice(), notice()])).await;
        assert_eq!((notices.status, &*notices.text), (202, ""));
    }
}

#[tokio::test]
async fn a_refused_batch_runs_nothing() {
    let (server, finished) = recording();
    let origin = serve_router(server.into_router()).await;
    let calls = |count| Value::from_iter((1..=count).map(call));
    let send = message(
        "message/send",
        json!([{"data": {"skill": "list_accounts"}}]),
    );
    for (path, headers, batch) in [
        ("/mcp", &[][..], calls(101)),
        ("/mcp", &["mcp-protocol-version: 2025-06-18"], calls(1)),
        ("/mcp", &["mcp-protocol-version: 2026-07-28"], calls(1)),
        ("/", &[], json!([send])),
    ] {
        let refused = post(&origin, path, headers, &batch).await;
        assert_eq!(refused.refusal(), (400, -32600, "INVALID_REQUEST"));
    }
    assert!(finished.lock().unwrap().is_empty());
    post(&origin, "/mcp", &[], &calls(100)).await;
    assert_eq!(finished.lock().unwrap().len(), 100);
}

#[tokio::test]
async fn the_replies_of_a_batch_count_against_the_budget() {
    let server = recording().0.max_buffered_bytes(120_000);
    let origin = serve_router(server.into_router()).await;
    let echoed = tool_call(
        "list_accounts",
        json!({"context": {"a": "x".repeat(20_000)}}),
    );
    let reply = post(&origin, "/mcp", &[], &json!([echoed, echoed, call(2)]))
        .await
        .json;
    assert_eq!(reply[0]["result"]["isError"], false);
    assert_eq!(
        (
            &reply[1]["id"],
            &reply[1]["error"]["data"]["adcp_error"]["code"]
        ),
        (&json!(7), &json!("SERVICE_UNAVAILABLE"))
    );
    assert_eq!(reply[2]["result"]["isError"], false);
}
