//! MCP's framing, on each side.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use adcp::V3_2;
use adcp_agent::Transport::Mcp;
use adcp_agent::{Client, Delivery};
use axum::response::IntoResponse;
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::scripted::Scripted;
use crate::support::wire::{post, rpc, tool_call};
use crate::support::*;

fn undiscovering(seller: &Scripted) -> Client {
    builder(Mcp, &seller.origin)
        .server_version(V3_2)
        .build()
        .unwrap()
}

#[tokio::test]
async fn every_revision_with_a_handshake_is_served_without_a_session() {
    let origin = serve(observant_seller()).await;
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        let opened = post(&origin, "/mcp", &[], &rpc("initialize", params)).await;
        assert_eq!(opened.json["result"]["protocolVersion"], revision);
        assert!(!opened.head.contains("mcp-session-id"));

        let header = format!("mcp-protocol-version: {revision}");
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        assert_eq!(post(&origin, "/mcp", &[&header], &notice).await.status, 202);
        let called = post(
            &origin,
            "/mcp",
            &[&header],
            &tool_call("list_accounts", json!({})),
        )
        .await
        .json;
        assert_eq!(
            (&called["id"], &called["result"]["isError"]),
            (&json!(7), &json!(false))
        );
        assert_eq!(called["result"]["structuredContent"]["accounts"], json!([]));
    }
}

#[tokio::test]
async fn the_stateless_revision_is_served_and_its_headers_are_checked() {
    let origin = serve(observant_seller()).await;
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "t", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let revision = "mcp-protocol-version: 2026-07-28";
    let found = post(
        &origin,
        "/mcp",
        &[revision, "mcp-method: server/discover"],
        &rpc("server/discover", json!({"_meta": meta})),
    )
    .await;
    assert!(
        found.json["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&json!("2026-07-28"))
    );

    let call = rpc(
        "tools/call",
        json!({"name": "list_accounts", "_meta": meta}),
    );
    let headers = |name| [revision, "mcp-method: tools/call", name];
    let result = &post(&origin, "/mcp", &headers("mcp-name: list_accounts"), &call)
        .await
        .json["result"];
    assert_eq!(
        (
            &result["resultType"],
            &result["structuredContent"]["accounts"]
        ),
        (&json!("complete"), &json!([]))
    );
    assert_eq!(
        post(&origin, "/mcp", &headers("mcp-name: another"), &call)
            .await
            .refusal()
            .0,
        400
    );
}

#[tokio::test]
async fn a_failure_is_structured_and_its_text_is_the_same_json() {
    let origin = serve(shop()).await;
    for (tool, arguments, code) in [
        ("get_products", json!({}), "VALIDATION_ERROR"),
        ("get_products", json!([]), "VALIDATION_ERROR"),
        ("fly", json!({}), "UNSUPPORTED_FEATURE"),
    ] {
        let response = post(&origin, "/mcp", &[], &tool_call(tool, arguments)).await;
        let result = &response.json["result"];
        assert_eq!(
            (
                response.status,
                &result["isError"],
                &result["structuredContent"]["adcp_error"]["code"]
            ),
            (200, &json!(true), &json!(code))
        );
        let text: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(text, result["structuredContent"]);
    }
}

#[tokio::test]
async fn a_name_that_is_not_listed_reaches_the_seller() {
    let origin = serve(bare_seller()).await;
    for tool in ["tasks_get", "tasks/get"] {
        let call = tool_call(tool, json!({"context": {"trace": tool}}));
        let reply = post(&origin, "/mcp", &[], &call).await.json;
        // Only the seller echoes a context.
        assert_eq!(
            reply["result"]["structuredContent"]["context"]["trace"],
            tool
        );
    }
}

#[tokio::test]
async fn the_client_reads_a_stream_past_its_notifications() {
    let seller = Scripted::mcp(&["3.2"], |heard| {
        let text = value(&no_accounts()).to_string();
        let answer = heard.frame(json!({"content": [{"type": "text", "text": text}]}));
        let progress = json!({"jsonrpc": "2.0", "method": "notifications/progress"});
        let events = format!(": hello\r\nid: 0\r\ndata:\r\n\r\ndata: {progress}\n\nevent: message\ndata: {answer}\n\n");
        ([("content-type", "text/event-stream")], events).into_response()
    })
    .await;
    assert_eq!(
        value(
            &list_accounts(&client(Mcp, &seller.origin))
                .await
                .into_data()
                .unwrap()
        )["accounts"],
        json!([])
    );
}

/// Each session lasts for this many requests.
async fn forgetful(lifetime: usize) -> Scripted {
    let (sessions, uses) = (AtomicUsize::new(0), AtomicUsize::new(0));
    Scripted::start(move |heard| {
        if heard.method() == "initialize" {
            uses.store(0, SeqCst);
            let id = (sessions.fetch_add(1, SeqCst) + 1).to_string();
            return ([("mcp-session-id", id)], heard.handshake().unwrap()).into_response();
        }
        assert_eq!(heard.header("mcp-protocol-version"), Some("2025-06-18"));
        heard.handshake().unwrap_or_else(|| {
            let is_current =
                heard.header("mcp-session-id") == Some(&sessions.load(SeqCst).to_string());
            match heard.tool() {
                _ if !is_current || uses.fetch_add(1, SeqCst) >= lifetime => {
                    StatusCode::NOT_FOUND.into_response()
                }
                "create_media_buy" => heard.payload(confirmation()),
                _ => heard.payload(value(&no_accounts())),
            }
        })
    })
    .await
}

#[tokio::test]
async fn an_expired_session_is_reopened_and_a_buy_is_still_sent_once() {
    let seller = forgetful(1).await;
    let client = undiscovering(&seller);
    for _ in 0..2 {
        list_accounts(&client).await.into_data().unwrap();
    }
    client.call(&buy()).await.into_data().unwrap();
    assert_eq!(
        (
            seller.calls("initialize").len(),
            seller.calls("create_media_buy").len()
        ),
        (3, 1)
    );
    client.close().await;
    let last = seller.heard().pop().unwrap();
    assert_eq!(
        (&last.verb, last.header("mcp-session-id")),
        (&Method::DELETE, Some("3"))
    );

    let seller = forgetful(0).await;
    let refused = undiscovering(&seller).call(&buy()).await;
    assert_eq!(
        (error(&refused).code(), refused.metadata.delivery),
        ("SERVICE_UNAVAILABLE", Delivery::Answered)
    );
    assert_eq!(seller.calls("create_media_buy").len(), 1);
}

#[tokio::test]
async fn a_seller_that_refuses_the_handshake_is_called_statelessly() {
    let refuse_handshake = async |request: axum::extract::Request, next: axum::middleware::Next| {
        if request.headers().contains_key("mcp-method") {
            return next.run(request).await;
        }
        (
            StatusCode::BAD_REQUEST,
            json!({"id": null, "error": {"code": -32601}}).to_string(),
        )
            .into_response()
    };
    let router = server(shop())
        .into_router()
        .layer(axum::middleware::from_fn(refuse_handshake));
    let client = client(Mcp, &serve_router(router).await);
    client.call(&buy()).await.into_data().unwrap();
    assert_eq!(client.tools().await.unwrap().len(), 13);
}

/// `_meta` sends a call through `rmcp`, which a plain one goes around.
#[tokio::test]
async fn a_plain_call_is_framed_as_rmcp_frames_it() {
    let origin = serve(observant_seller()).await;
    let revisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
    let headers = revisions.map(|revision| format!("mcp-protocol-version: {revision}"));
    let headers = headers.iter().map(|header| vec![header.as_str()]);
    for headers in headers.chain([vec![]]) {
        for (tool, id) in [("list_accounts", json!(7)), ("unknown", json!("a\"b"))] {
            let mut call = with(tool_call(tool, json!({})), json!({"id": id}));
            let plain = post(&origin, "/mcp", &headers, &call).await;
            call["params"]["_meta"] = json!({"progressToken": 1});
            let framed = post(&origin, "/mcp", &headers, &call).await;
            assert_eq!((plain.status, &plain.text), (200, &framed.text));
            assert_eq!(plain.json["id"], id);
            assert_eq!(plain.json["result"]["isError"], tool == "unknown");
        }
    }
}
