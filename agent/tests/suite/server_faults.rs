//! Each fault gets a structured error, and the server goes on serving.

use std::future::pending;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use adcp::v3_2::{GetMediaBuysRequest, ListAccountsRequest};
use adcp_agent::Transport::Mcp;
use adcp_agent::{Listener, SellerBuilder};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;

use crate::support::wire::*;
use crate::support::*;

const ENDPOINTS: [&str; 2] = ["POST /mcp", "POST /"];

pub async fn assert_still_serves(origin: &str) {
    for transport in TRANSPORTS {
        list_accounts(&client(transport, origin))
            .await
            .into_data()
            .unwrap();
    }
}

#[tokio::test]
async fn malformed_json_rpc_is_refused() {
    let origin = serve(observant_seller()).await;
    let deep = "[".repeat(100_000);
    let cases: [(&[u8], i64); 9] = [
        (b"", -32700),
        (b"{\"jsonrpc\":", -32700),
        (b"\"\xff\"", -32700),
        (deep.as_bytes(), -32700),
        (b"[]", -32600),
        (br#"{"jsonrpc":"1.0","id":1,"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"ping","params":7}"#,
            -32600,
        ),
    ];
    for endpoint in ENDPOINTS {
        for (body, code) in cases {
            assert_eq!(
                send(&origin, endpoint, &[JSON], body).await.refusal(),
                (400, code, "INVALID_REQUEST")
            );
        }
        assert_eq!(
            send(&origin, endpoint, &["content-type: text/plain"], "{}")
                .await
                .refusal()
                .0,
            415
        );
        assert_eq!(
            send(&origin, &endpoint.replace("POST", "GET"), &[], "")
                .await
                .refusal()
                .0,
            405
        );
    }
    let unknown = post(&origin, "/mcp", &[], &rpc("fly", json!({}))).await;
    assert_eq!(
        (unknown.refusal().1, &unknown.json["id"]),
        (-32601, &json!(7))
    );
    assert_eq!(
        post(&origin, "/mcp", &[], &rpc("tools/call", json!({})))
            .await
            .refusal()
            .2,
        "INVALID_REQUEST"
    );
    let revision = post(
        &origin,
        "/mcp",
        &["mcp-protocol-version: 1999"],
        &rpc("ping", json!({})),
    )
    .await;
    assert_eq!(revision.refusal().0, 400);
    assert_still_serves(&origin).await;
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_however_it_is_sent() {
    let origin = serve_router(
        server(observant_seller())
            .max_body_bytes(1000)
            .into_router(),
    )
    .await;
    for endpoint in ENDPOINTS {
        let declared = begin(&origin, endpoint, &[JSON, "content-length: 1001"]).await;
        let mut chunked = begin(&origin, endpoint, &[JSON, "transfer-encoding: chunked"]).await;
        chunked
            .write_all(format!("3e9\r\n{}\r\n0\r\n\r\n", " ".repeat(1001)).as_bytes())
            .await
            .unwrap();
        for mut stream in [declared, chunked] {
            let mut start = [0; 12];
            stream.read_exact(&mut start).await.unwrap();
            assert_eq!(&start, b"HTTP/1.1 413");
        }
        assert_eq!(
            send(&origin, endpoint, &[JSON], " ".repeat(1000))
                .await
                .refusal()
                .1,
            -32700
        );
    }
    for transport in TRANSPORTS {
        let result = client(transport, &origin)
            .call(&brief().with_brief("x".repeat(8 << 20)))
            .await;
        assert_eq!(details(&result)["max_body_bytes"], 1000, "{result:?}");
    }
    assert_still_serves(&origin).await;
}

#[tokio::test]
async fn a_stalled_or_cut_off_body_is_refused() {
    let impatient = server(observant_seller()).body_timeout(Duration::from_millis(20));
    let (impatient, origin) = (
        serve_router(impatient.into_router()).await,
        serve(observant_seller()).await,
    );
    for endpoint in ENDPOINTS {
        let stalled = begin(&impatient, endpoint, &[JSON, "content-length: 9"]).await;
        assert_eq!(finish(stalled).await.refusal().0, 408);
        let mut cut = begin(&origin, endpoint, &[JSON, "content-length: 9"]).await;
        cut.shutdown().await.unwrap();
        assert_eq!(
            finish(cut).await.refusal(),
            (400, -32600, "INVALID_REQUEST")
        );
    }
    assert_still_serves(&origin).await;
}

#[tokio::test]
async fn a_panic_is_an_error_that_hides_its_text() {
    let origin =
        serve(observant_seller().handle(async |_: GetMediaBuysRequest, _| panic!("the secret")))
            .await;
    for transport in TRANSPORTS {
        let result = client(transport, &origin)
            .call(&GetMediaBuysRequest::new())
            .await;
        assert_eq!(error(&result).code(), "INTERNAL_ERROR");
        assert!(!format!("{result:?}").contains("secret"));
    }
    assert_still_serves(&origin).await;
}

#[tokio::test]
async fn only_listed_origins_are_served() {
    let server = server(observant_seller()).allow_origin("https://console.example/");
    let origin = serve_router(server.into_router()).await;
    for path in ["/mcp", "/"] {
        for header in [
            "origin: https://console.example.net",
            "origin: http://console.example",
            "origin: null",
        ] {
            let refused = post(&origin, path, &[header], &rpc("ping", json!({}))).await;
            assert_eq!(refused.refusal(), (403, -32600, "PERMISSION_DENIED"));
        }
        assert_eq!(
            post(
                &origin,
                path,
                &["origin: https://console.example"],
                &rpc("ping", json!({}))
            )
            .await
            .status,
            200
        );
    }
}

/// A handler that waits to be let go.
#[derive(Default)]
pub struct Held {
    pub started: Notify,
    pub release: Notify,
    finished: Notify,
}

pub fn held_seller() -> (SellerBuilder, Arc<Held>) {
    let held = Arc::<Held>::default();
    let shared = held.clone();
    let seller = bare_seller().handle(move |_: ListAccountsRequest, _| {
        let held = shared.clone();
        async move {
            held.started.notify_one();
            held.release.notified().await;
            held.finished.notify_one();
            Ok(no_accounts())
        }
    });
    (seller, held)
}

pub async fn start_call(origin: &str, held: &Held) -> TcpStream {
    let call = tool_call("list_accounts", json!({})).to_string();
    let stream = write(origin, "POST /mcp", &[JSON], call.as_bytes()).await;
    held.started.notified().await;
    stream
}

#[tokio::test]
async fn calls_beyond_the_bound_are_turned_away() {
    let (seller, held) = held_seller();
    let origin = serve_router(server(seller).max_concurrent_calls(1).into_router()).await;
    let first = start_call(&origin, &held).await;
    let refused = list_accounts(&client(Mcp, &origin)).await;
    assert_eq!(
        (error(&refused).code(), error(&refused).retry_after()),
        ("SERVICE_UNAVAILABLE", Some(Duration::from_secs(1)))
    );
    held.release.notify_one();
    assert_eq!(finish(first).await.json["result"]["isError"], false);
    client(Mcp, &origin).capabilities().await.unwrap();
}

#[tokio::test]
async fn a_silent_connection_is_closed_and_frees_its_slot() {
    let listener = Listener::loopback(0)
        .await
        .unwrap()
        .max_connections(1)
        .min_idle(Duration::MAX)
        .idle_timeout(Duration::from_millis(300));
    let address = listener.local_addr().unwrap();
    assert!(address.ip().is_loopback());
    tokio::spawn(listener.serve(server(bare_seller()).into_router(), pending()));
    let mut silent = TcpStream::connect(address).await.unwrap();
    assert_eq!(
        post(
            &format!("http://{address}"),
            "/mcp",
            &[],
            &rpc("ping", json!({}))
        )
        .await
        .status,
        200
    );
    // The second was served only after the first had been closed.
    let closed = futures_util::FutureExt::now_or_never(silent.read(&mut [0]));
    assert!(matches!(closed, Some(Ok(0))), "{closed:?}");
}

pub async fn stoppable(
    seller: SellerBuilder,
    grace: Duration,
) -> (String, oneshot::Sender<()>, JoinHandle<std::io::Result<()>>) {
    let listener = Listener::loopback(0).await.unwrap().grace(grace);
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let (stop, stopped) = oneshot::channel();
    let serving = listener.serve(server(seller).into_router(), async {
        stopped.await.unwrap()
    });
    (origin, stop, tokio::spawn(serving))
}

#[tokio::test]
async fn shutdown_lets_a_call_in_progress_end() {
    let (seller, held) = held_seller();
    let (origin, stop, serving) = stoppable(seller, Duration::MAX).await;
    let call = start_call(&origin, &held).await;
    stop.send(()).unwrap();
    tokio::task::yield_now().await;
    held.release.notify_one();
    assert_eq!(finish(call).await.json["result"]["isError"], false);
    serving.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_handler_outlives_its_buyer_and_shutdown_waits_for_it() {
    let (seller, held) = held_seller();
    let (origin, stop, serving) = stoppable(seller, Duration::from_millis(20)).await;
    let mut vanishing = start_call(&origin, &held).await;
    vanishing.shutdown().await.unwrap();
    assert_eq!(vanishing.read(&mut [0]).await.unwrap(), 0);
    stop.send(()).unwrap();
    assert_eq!(
        serving.await.unwrap().unwrap_err().kind(),
        ErrorKind::TimedOut
    );
    held.release.notify_one();
    held.finished.notified().await;
}
