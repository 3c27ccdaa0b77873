//! A client's error says whether the request may have reached the seller, and nothing is resent.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};

use adcp::{Recovery, V3_2};
use adcp_agent::Transport::Mcp;
use adcp_agent::{CallOptions, Client, Delivery, Transport};
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::StatusCode;
use serde_json::json;

use crate::support::scripted::{Heard, Scripted, answer_to};
use crate::support::*;

pub const STREAM: [(&str, &str); 1] = [("content-type", "text/event-stream")];

pub fn cut_off(start: impl Into<String>) -> Body {
    let end = stream::once(async {
        tokio::task::yield_now().await;
        Err(io::Error::other("gone"))
    });
    Body::from_stream(stream::iter([Ok(start.into())]).chain(end))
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

/// A client whose seller takes MCP's handshake, has an agent card, and leaves calls to the script.
async fn behind(
    transport: Transport,
    script: impl Fn(&Heard) -> Response + Send + Sync + 'static,
) -> (Scripted, Client) {
    let seller = Scripted::start(move |heard| {
        if heard.path.starts_with("/.well-known") {
            return json!({"url": "/mcp"}).to_string().into_response();
        }
        heard.handshake().unwrap_or_else(|| script(heard))
    })
    .await;
    let client = builder(transport, &seller.origin).server_version(V3_2);
    (seller, client.bearer("hush").build().unwrap())
}

#[tokio::test]
async fn a_retry_after_date_becomes_a_bounded_delay() {
    let soon = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(900));
    for transport in TRANSPORTS {
        for (date, seconds) in [
            (soon.as_str(), 600..=900),
            ("Sat, 01 Jan 2000 00:00:00 GMT", 1..=1),
            ("Saturday, 01-Jan-00 00:00:00 GMT", 1..=1),
            ("Sat Jan  1 00:00:00 2000", 1..=1),
            ("Fri, 31 Dec 9999 23:59:59 GMT", 3600..=3600),
            ("after lunch", 0..=0),
        ] {
            let header = [("retry-after", date.to_owned())];
            let refuse =
                move |_: &Heard| (StatusCode::TOO_MANY_REQUESTS, header.clone()).into_response();
            let result = behind(transport, refuse).await.1.call(&buy()).await;
            let delay = error(&result).retry_after().unwrap_or_default();
            assert!(seconds.contains(&delay.as_secs()), "{date}: {delay:?}");
        }
    }
}

#[tokio::test]
async fn a_redirect_loop_posts_to_each_url_once() {
    for transport in TRANSPORTS {
        for (first, paths) in [
            ("/mcp", &["/mcp"][..]),
            ("/mcp#again", &["/mcp"]),
            ("/other", &["/mcp", "/other"]),
        ] {
            let (seller, client) = behind(transport, move |heard| {
                let location = if heard.path == "/mcp" { first } else { "/mcp" };
                (StatusCode::TEMPORARY_REDIRECT, [("location", location)]).into_response()
            })
            .await;
            let result = client.call(&buy()).await;
            assert_eq!(
                (error(&result).code(), result.metadata.delivery),
                ("CONFIGURATION_ERROR", Delivery::Answered)
            );
            assert!(error(&result).message().contains("redirect loop"));
            let posts = seller.calls("create_media_buy");
            assert_eq!(Vec::from_iter(posts.iter().map(|heard| &heard.path)), paths);
        }
    }
}

#[tokio::test]
async fn a_chain_of_redirects_ends() {
    let (seller, client) = behind(Mcp, |heard| {
        let location = format!("{}/on", heard.path);
        (StatusCode::PERMANENT_REDIRECT, [("location", location)]).into_response()
    })
    .await;
    assert_eq!(
        error(&client.call(&buy()).await).code(),
        "CONFIGURATION_ERROR"
    );
    assert_eq!(seller.calls("create_media_buy").len(), 6);
}

#[tokio::test]
async fn the_text_of_an_http_error_is_cut_and_its_status_stands() {
    type Make = fn() -> Body;
    let bodies: [(Make, usize); 5] = [
        (|| "€".repeat(5000).into(), 4095),
        (|| vec![0xff_u8; 2000].into(), 4095),
        (|| json!(vec![0; 5000]).to_string().into(), 4096),
        (
            || Body::from_stream(stream::repeat_with(|| io::Result::Ok("endless "))),
            4096,
        ),
        (|| cut_off("half"), 4),
    ];
    for transport in TRANSPORTS {
        for (body, kept) in bodies {
            let refuse = move |_: &Heard| (StatusCode::TOO_MANY_REQUESTS, body()).into_response();
            let result = behind(transport, refuse).await.1.call(&buy()).await;
            assert_eq!(
                (error(&result).code(), result.metadata.delivery),
                ("RATE_LIMITED", Delivery::Answered)
            );
            assert!(error(&result).message().len() < 4096);
            let text = result.metadata.wire_response.unwrap();
            assert_eq!(text.as_str().map(str::len), Some(kept));
        }
    }
}

#[tokio::test]
async fn an_adcp_error_is_found_past_the_cut() {
    let (_, client) = behind(Mcp, |_| {
        let padding = " ".repeat(5000);
        let body = json!({"adcp_error": {"code": "ACCOUNT_SUSPENDED", "message": "Unpaid."}});
        (StatusCode::FORBIDDEN, format!("{padding}{body}")).into_response()
    })
    .await;
    assert_eq!(
        error(&client.call(&buy()).await).code(),
        "ACCOUNT_SUSPENDED"
    );
}

#[tokio::test]
async fn an_http_error_quotes_the_seller_unless_it_refuses_credentials() {
    for (status, body, ending) in [
        (502, "no\nupstream\n", r"(it said: no\nupstream)"),
        (
            422,
            r#"{"error":{"message":"Too odd"}}"#,
            "(it said: Too odd)",
        ),
        (401, "hush is no token", "401 Unauthorized"),
    ] {
        let refuse = move |_: &Heard| (StatusCode::from_u16(status).unwrap(), body).into_response();
        let result = behind(Mcp, refuse).await.1.call(&buy()).await;
        assert!(error(&result).message().ends_with(ending), "{result:?}");
    }
}

#[tokio::test]
async fn a_seller_that_changes_revision_is_opened_anew_though_it_gave_no_session() {
    const REVISIONS: [&str; 3] = ["2025-06-18", "2026-07-28", "2025-11-25"];
    for status in [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND] {
        // Each answered call is followed by a deployment that speaks only the next revision.
        let answered = AtomicUsize::new(0);
        let seller = Scripted::start(move |heard| {
            let revision = REVISIONS[answered.load(SeqCst) % REVISIONS.len()];
            match heard.tool() {
                "initialize" if revision != "2026-07-28" => {
                    heard.result(json!({"protocolVersion": revision}))
                }
                _ if heard.header("mcp-protocol-version") != Some(revision) => {
                    (status, heard.rpc_error(-32600)).into_response()
                }
                "notifications/initialized" => StatusCode::ACCEPTED.into_response(),
                "server/discover" => heard.result(json!({})),
                tool => {
                    answered.fetch_add(1, SeqCst);
                    heard.payload(answer_to(tool))
                }
            }
        })
        .await;
        let client = builder(Mcp, &seller.origin).server_version(V3_2);
        let client = client.build().unwrap();
        for sent in [1, 3] {
            list_accounts(&client).await.into_data().unwrap();
            assert_eq!(seller.calls("list_accounts").len(), sent);
        }

        let refused = client.call(&buy()).await;
        assert_eq!(details(&refused)["http_status"], status.as_u16());
        assert_eq!(seller.calls("create_media_buy").len(), 1);
        client.call(&buy()).await.into_data().unwrap();
        assert_eq!(seller.calls("create_media_buy").len(), 2);
    }
}

#[tokio::test]
async fn a_read_that_is_always_refused_is_sent_twice() {
    let (seller, client) = behind(Mcp, |_| StatusCode::NOT_FOUND.into_response()).await;
    assert_eq!(
        error(&list_accounts(&client).await).code(),
        "CONFIGURATION_ERROR"
    );
    assert_eq!(seller.calls("list_accounts").len(), 2);
}
