//! The client follows an event stream to its answer, and never posts the call again.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use adcp::{Recovery, V3_2};
use adcp_agent::Transport::{A2a, Mcp};
use adcp_agent::{ClientBuilder, Delivery};
use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::peer_faults::{STREAM, cut_off};
use crate::support::scripted::{Heard, Scripted, answer_to};
use crate::support::*;

const PRIMING: &str = "id: e1\nretry: 1\ndata:\n\n";

fn events(body: impl Into<Body>) -> Response {
    (STREAM, body.into()).into_response()
}

fn answer(call: &Heard) -> Value {
    call.frame(json!({"structuredContent": answer_to(call.tool())}))
}

fn buyer(origin: &str) -> ClientBuilder {
    builder(Mcp, origin).server_version(V3_2).bearer("token")
}

/// A seller with a session. The script gets the number of GETs so far, and the call's answer.
async fn seller(script: impl Fn(usize, Value) -> Response + Send + Sync + 'static) -> Scripted {
    let (withheld, gets) = (Mutex::new(Value::Null), AtomicUsize::new(0));
    Scripted::start(move |heard| {
        if let Some(response) = heard.handshake() {
            return ([("mcp-session-id", "s1")], response).into_response();
        }
        let mut withheld = withheld.lock().unwrap();
        if heard.verb == Method::GET {
            gets.fetch_add(1, SeqCst);
        } else {
            *withheld = answer(heard);
        }
        script(gets.load(SeqCst), withheld.clone())
    })
    .await
}

fn gets(seller: &Scripted) -> Vec<Heard> {
    let heard = seller.heard().into_iter();
    heard.filter(|heard| heard.verb == Method::GET).collect()
}

#[tokio::test]
async fn a_stream_is_resumed_from_its_last_whole_event() {
    let seller = seller(|gets, answer| match gets {
        0 => events(PRIMING),
        1 => events(": nothing yet\n\n"),
        2 => events(cut_off("id: e2\n\nid: e3\ndata: {\"jsonrpc")),
        3 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ => events(format!("id: e3\ndata: {answer}\n\n")),
    })
    .await;
    let result = buyer(&seller.origin).build().unwrap().call(&buy()).await;
    assert_eq!(value(&result.into_data().unwrap())["media_buy_id"], "buy-1");
    assert_eq!(seller.calls("create_media_buy").len(), 1);
    let gets = gets(&seller);
    assert_eq!(gets.len(), 4);
    for (get, id) in gets.iter().zip(["e1", "e1", "e2", "e2"]) {
        for (name, expected) in [
            ("last-event-id", id),
            ("accept", "text/event-stream"),
            ("authorization", "Bearer token"),
            ("mcp-session-id", "s1"),
            ("mcp-protocol-version", "2025-06-18"),
        ] {
            assert_eq!(get.header(name), Some(expected));
        }
    }
}

#[tokio::test]
async fn the_sellers_pause_is_kept_before_resuming() {
    let seller = seller(|gets, answer| match gets {
        0 => events("id: e1\nretry: 1200\nretry: soon\n\n"),
        _ => events(format!("data: {answer}\n\n")),
    })
    .await;
    let (client, started) = (buyer(&seller.origin).build().unwrap(), Instant::now());
    list_accounts(&client).await.into_data().unwrap();
    assert!(started.elapsed() >= Duration::from_millis(1200));
}

#[tokio::test]
async fn a_stream_that_cannot_be_resumed_leaves_the_call_unknown() {
    for (opening, status, asked) in [
        (PRIMING, 400, 1),
        (PRIMING, 404, 1),
        (PRIMING, 405, 1),
        (PRIMING, 200, 1),
        ("id: e1\nretry: 18446744073709551615\n\n", 200, 0),
        ("id: e1\n\nid\n\n", 200, 0),
        ("id: e\u{1}\n\n", 200, 0),
        ("id: e1\n", 200, 0),
    ] {
        for is_buy in [true, false] {
            let seller = seller(move |gets, _| match gets {
                0 => events(opening),
                _ => StatusCode::from_u16(status).unwrap().into_response(),
            })
            .await;
            let client = buyer(&seller.origin).build().unwrap();
            let (tool, delivery) = if is_buy {
                let result = client.call(&buy()).await;
                assert_eq!(error(&result).recovery(), Recovery::Terminal);
                ("create_media_buy", result.metadata.delivery)
            } else {
                (
                    "list_accounts",
                    list_accounts(&client).await.metadata.delivery,
                )
            };
            assert_eq!(
                (delivery, seller.calls(tool).len(), gets(&seller).len()),
                (Delivery::Unknown, 1, asked),
                "{opening:?} {status}"
            );
        }
    }
}

#[tokio::test]
async fn resuming_ends_at_the_calls_time_limit() {
    let seller = seller(|_, _| events(PRIMING)).await;
    let client = buyer(&seller.origin).timeout(Duration::from_secs(4));
    let result = client.build().unwrap().call(&buy()).await;
    assert_eq!(result.metadata.delivery, Delivery::Unknown);
    assert_eq!(seller.calls("create_media_buy").len(), 1);
    assert!((1..=80).contains(&gets(&seller).len()));
}

#[tokio::test]
async fn a_seller_that_is_gone_when_resumed_may_have_acted() {
    // A bound socket that does not listen refuses connections, and keeps the port ours.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let target = format!("http://{}", socket.local_addr().unwrap());
    let location = [("location", target.clone())];
    let seller = seller(move |gets, _| match gets {
        0 => events(PRIMING),
        _ => (StatusCode::TEMPORARY_REDIRECT, location.clone()).into_response(),
    })
    .await;
    let client = buyer(&seller.origin).trust_origin(&target);
    let client = client.timeout(Duration::from_secs(4)).build().unwrap();
    let result = client.call(&buy()).await;
    assert!(
        error(&result)
            .message()
            .contains("not resumed: could not connect"),
        "{result:?}"
    );
    assert_eq!(result.metadata.delivery, Delivery::Unknown);
}

#[tokio::test]
async fn the_handshake_is_resumed_in_the_session_that_it_opens() {
    let withheld = Mutex::new(Value::Null);
    let seller = Scripted::start(move |heard| match heard.method() {
        "initialize" => {
            *withheld.lock().unwrap() = heard.frame(json!({"protocolVersion": "2025-11-25"}));
            ([("mcp-session-id", "s1")], events(PRIMING)).into_response()
        }
        "" => events(format!("data: {}\n\n", withheld.lock().unwrap())),
        _ => answer(heard).to_string().into_response(),
    })
    .await;
    let client = buyer(&seller.origin).build().unwrap();
    list_accounts(&client).await.into_data().unwrap();
    for heard in &seller.heard()[1..] {
        assert_eq!(heard.header("mcp-session-id"), Some("s1"));
    }
}

#[tokio::test]
async fn a2a_has_no_session_to_resume() {
    let agent = Scripted::start(|heard| match heard.method() {
        "" => json!({"url": "/rpc"}).to_string().into_response(),
        _ => events(PRIMING),
    })
    .await;
    let client = builder(A2a, &agent.origin).server_version(V3_2);
    let result = client.build().unwrap().call(&buy()).await;
    assert_eq!(result.metadata.delivery, Delivery::Unknown);
    assert_eq!(agent.heard().len(), 2);
}

#[tokio::test]
async fn requests_in_a_stream_are_answered_while_it_is_open() {
    const ASKED: &str = r#"data: {"jsonrpc":"2.0","id":7,"method":"ping"}

data: {"jsonrpc":"2.0","method":"notifications/message"}

data: [{"jsonrpc":"2.0","id":"a\"b","method":"roots/list"}]

"#;
    let replies = Arc::new(Semaphore::new(0));
    let seller = Scripted::start(move |heard| {
        if let Some(response) = heard.handshake() {
            return ([("mcp-session-id", "s1")], response).into_response();
        }
        if heard.method().is_empty() {
            replies.add_permits(1);
            return StatusCode::ACCEPTED.into_response();
        }
        let (replies, answer) = (replies.clone(), answer(heard));
        let end = stream::once(async move {
            replies.acquire_many(2).await.unwrap().forget();
            io::Result::Ok(format!("data: {answer}\n\n"))
        });
        events(Body::from_stream(
            stream::iter([Ok(ASKED.to_owned())]).chain(end),
        ))
    })
    .await;
    let client = buyer(&seller.origin).build().unwrap();
    client.call(&buy()).await.into_data().unwrap();

    let mut replies = seller.calls("");
    replies.sort_by_key(|reply| reply.body["id"].is_string());
    let [pong, refusal] = &replies[..] else {
        panic!("{replies:?}");
    };
    assert_eq!(pong.body, json!({"jsonrpc": "2.0", "id": 7, "result": {}}));
    assert_eq!(pong.header("mcp-session-id"), Some("s1"));
    assert_eq!(
        (&refusal.body["id"], &refusal.body["error"]["code"]),
        (&json!("a\"b"), &json!(-32601))
    );
}

#[tokio::test]
async fn a_reply_that_the_seller_never_takes_does_not_hold_up_the_answer() {
    let script = async |text: String| {
        let heard = Heard {
            verb: Method::POST,
            path: String::new(),
            headers: http::HeaderMap::new(),
            body: serde_json::from_str(&text).unwrap(),
        };
        if heard.method().is_empty() {
            std::future::pending::<()>().await;
        }
        let (ping, answer) = (json!({"id": 1, "method": "ping"}), answer(&heard));
        (heard.handshake()).unwrap_or_else(|| events(format!("data: {ping}\n\ndata: {answer}\n\n")))
    };
    let origin = serve_router(Router::new().fallback(script)).await;
    let client = buyer(&origin).build().unwrap();
    client.call(&buy()).await.into_data().unwrap();
}

#[tokio::test]
async fn every_lawful_line_is_read() {
    for opening in [
        "data\n\n",
        "id\nevent\nretry\n\n",
        "trace: 1\nunheard of\n",
        "retry: soon\nretry: -1\nretry: 99999999999999999999999\n",
        "id: 1\nid: 2\nevent: message\nevent: message\nretry: 1\nretry: 2\n",
        "\u{feff}",
        "data\r",
    ] {
        let seller = seller(move |_, answer| events(format!("{opening}data: {answer}\n\n"))).await;
        let result = buyer(&seller.origin).build().unwrap().call(&buy()).await;
        assert!(result.data.is_some(), "{opening:?}: {result:?}");
    }
}
