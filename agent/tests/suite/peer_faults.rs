//! A client's error says whether the request may have reached the seller, and nothing is resent.

use std::io;
use std::time::Duration;

use adcp::Recovery;
use adcp_agent::Transport::Mcp;
use adcp_agent::{CallOptions, Delivery};
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::StatusCode;
use serde_json::json;

use crate::support::scripted::{Heard, Scripted};
use crate::support::*;

const STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

fn cut_off(start: &'static str) -> Body {
    let end = stream::once(async {
        tokio::task::yield_now().await;
        Err(io::Error::other("gone"))
    });
    Body::from_stream(stream::iter([Ok(start)]).chain(end))
}

#[tokio::test]
async fn a_seller_that_is_not_there_was_sent_nothing() {
    // A bound socket that does not listen refuses connections, and keeps the port ours.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for transport in TRANSPORTS {
        let result = client(
            transport,
            &format!("http://{}", socket.local_addr().unwrap()),
        )
        .call(&buy())
        .await;
        assert_eq!(
            (error(&result).recovery(), result.metadata.delivery),
            (Recovery::Transient, Delivery::NotSent)
        );
        assert_eq!(details(&result)["may_have_reached_seller"], false);
    }
}

#[tokio::test]
async fn a_buy_with_no_answer_may_have_happened() {
    type Script = fn(&Heard) -> Response;
    let scripts: [(Script, &str); 9] = [
        (|_| cut_off("{").into_response(), "cut off"),
        (|_| (STREAM, cut_off("data: {")).into_response(), "cut off"),
        (|_| (STREAM, ": bye\n\n").into_response(), "ended before"),
        (|_| " ".repeat(5000).into_response(), "over the limit"),
        (
            |_| {
                (
                    STREAM,
                    Body::from_stream(stream::repeat_with(|| io::Result::Ok("data: x"))),
                )
                    .into_response()
            },
            "over the limit",
        ),
        (|_| "<html>".into_response(), "not the JSON-RPC response"),
        (
            |_| {
                json!({"id": "another", "result": {}})
                    .to_string()
                    .into_response()
            },
            "not the JSON-RPC response",
        ),
        (|_| StatusCode::BAD_GATEWAY.into_response(), "502"),
        (
            |_| (StatusCode::SEE_OTHER, [("location", "/mcp")]).into_response(),
            "303",
        ),
    ];
    for (script, cause) in scripts {
        let seller = Scripted::mcp(&["3.2"], script).await;
        let result = builder(Mcp, &seller.origin)
            .max_response_bytes(4096)
            .build()
            .unwrap()
            .call(&buy())
            .await;
        assert!(
            error(&result).message().contains(cause),
            "{cause}: {result:?}"
        );
        assert_eq!(
            (result.metadata.delivery, error(&result).recovery()),
            (Delivery::Unknown, Recovery::Terminal)
        );
        assert_eq!(
            (
                &details(&result)["may_have_reached_seller"],
                seller.calls("create_media_buy").len()
            ),
            (&json!(true), 1)
        );
    }
}

#[tokio::test]
async fn a_read_that_times_out_may_be_asked_again() {
    let seller = Scripted::mcp(&["3.2"], |_| {
        Body::from_stream(stream::pending::<io::Result<Bytes>>()).into_response()
    })
    .await;
    let options = CallOptions::new().timeout(Duration::from_millis(20));
    let result = client(Mcp, &seller.origin)
        .call_with(&brief(), options)
        .await;
    assert_eq!(
        (result.metadata.delivery, error(&result).recovery()),
        (Delivery::Unknown, Recovery::Transient)
    );
}

#[tokio::test]
async fn an_http_refusal_becomes_an_adcp_error() {
    for (status, code) in [
        (401, "AUTH_MISSING"),
        (403, "PERMISSION_DENIED"),
        (404, "CONFIGURATION_ERROR"),
        (429, "RATE_LIMITED"),
    ] {
        let refuse = move |_: &Heard| {
            (
                StatusCode::from_u16(status).unwrap(),
                [("retry-after", "7")],
                "No.",
            )
                .into_response()
        };
        let result = client(Mcp, &Scripted::mcp(&["3.2"], refuse).await.origin)
            .call(&buy())
            .await;
        assert_eq!(
            (error(&result).code(), result.metadata.delivery),
            (code, Delivery::Answered)
        );
        assert_eq!(
            error(&result).retry_after(),
            (status == 429).then_some(Duration::from_secs(7))
        );
        assert_eq!(result.metadata.wire_response, Some("No.".into()));
    }
}

#[tokio::test]
async fn a_peers_error_is_kept_whole_and_printed_on_one_line() {
    let stated = json!({"code": "X_VENDOR", "message": "one\n\u{1b}[2Jtwo", "vendor": [1]});
    let sent = stated.clone();
    let seller = Scripted::mcp(&["3.2"], move |heard| heard.failure(sent.clone())).await;
    let result = client(Mcp, &seller.origin).call(&buy()).await;
    assert_eq!(
        (value(error(&result).members()), error(&result).recovery()),
        (stated, Recovery::Terminal)
    );
    assert_eq!(error(&result).to_string(), r"X_VENDOR: one\n\u{1b}[2Jtwo");
}
