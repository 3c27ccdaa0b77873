//! Large, slow and silent callers cost a bounded amount, and keep no small call waiting.

use std::future::pending;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use adcp::v3_2::{CreateMediaBuyRequest, ListAccountsRequest};
use adcp::{Json, Map};
use adcp_agent::{AdcpError, Identity, Listener, SellerBuilder, Server};
use axum::body::Body;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::server_faults::{assert_still_serves, held_seller, start_call, stoppable};
use crate::support::wire::*;
use crate::support::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

const NO_ROOM: (u16, i64, &str) = (503, -32603, "SERVICE_UNAVAILABLE");

fn padding(bytes: usize) -> Value {
    json!({"padding": "x".repeat(bytes)})
}

fn call_of(bytes: usize) -> Value {
    tool_call("list_accounts", json!({"ext": padding(bytes)}))
}

fn ping() -> Value {
    rpc("ping", json!({}))
}

/// Its `list_accounts` answers with this many bytes.
fn verbose_seller(bytes: usize) -> SellerBuilder {
    bare_seller().handle(move |_: ListAccountsRequest, _| async move {
        Ok(no_accounts().with_ext(model::<Map<Json>>(padding(bytes))))
    })
}

async fn listen(server: Server, settings: impl FnOnce(Listener) -> Listener) -> String {
    let listener = settings(Listener::loopback(0).await.unwrap());
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(listener.serve(server.into_router(), pending()));
    origin
}

async fn connect(origin: &str) -> TcpStream {
    let address = origin.trim_start_matches("http://");
    TcpStream::connect(address).await.unwrap()
}

async fn status(stream: &mut TcpStream) -> u16 {
    let mut start = [0; 12];
    let read = timeout(PATIENCE, stream.read_exact(&mut start)).await;
    read.unwrap().unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

async fn assert_closed(stream: &mut TcpStream) {
    let read = timeout(PATIENCE, stream.read(&mut [0])).await.unwrap();
    assert!(matches!(read, Ok(0) | Err(_)), "{read:?}");
}

/// Calls `list_accounts`, and reads only the start of the reply, through a small window.
async fn leave_unread(origin: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(64 << 10).unwrap();
    let address = origin.trim_start_matches("http://").parse().unwrap();
    let mut stream = socket.connect(address).await.unwrap();
    let body = call_of(0).to_string();
    let head = format!("POST /mcp HTTP/1.1\r\nhost: a\r\nconnection: close\r\n{JSON}");
    let request = format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    stream.write_all(request.as_bytes()).await.unwrap();
    assert_eq!(status(&mut stream).await, 200);
    stream
}

#[tokio::test]
async fn unfinished_bodies_share_one_budget_and_leave_room_for_small_calls() {
    for line in ["POST /mcp", "POST /"] {
        let server = server(observant_seller()).max_buffered_bytes(800_000);
        let origin = serve_router(server.into_router()).await;
        let unfinished = async || {
            let mut stream = begin(&origin, line, &[JSON, "content-length: 500000"]).await;
            stream.write_all(&vec![b' '; 499_999]).await.unwrap();
            stream
        };
        let (mut first, mut second) = (unfinished().await, unfinished().await);
        let (refused, mut kept) = tokio::select! {
            code = status(&mut first) => (code, second),
            code = status(&mut second) => (code, first),
        };
        assert_eq!(refused, 503);
        assert_still_serves(&origin).await;

        kept.write_all(b" ").await.unwrap();
        assert_eq!(finish(kept).await.refusal().1, -32700);
        let again = post(&origin, "/mcp", &[], &call_of(500_000)).await;
        assert_eq!(again.json["result"]["isError"], false);
    }
}

#[tokio::test]
async fn a_body_counts_until_its_handler_ends_even_if_its_buyer_has_gone() {
    let (seller, held) = held_seller();
    let origin = serve_router(server(seller).max_buffered_bytes(80_000).into_router()).await;
    let call = call_of(50_000).to_string();
    let mut vanishing = write(&origin, "POST /mcp", &[JSON], call.as_bytes()).await;
    held.started.notified().await;
    vanishing.shutdown().await.unwrap();
    assert_closed(&mut vanishing).await;

    let declared = send(&origin, "POST /mcp", &[JSON], &call).await;
    let mut chunked = begin(&origin, "POST /", &[JSON, "transfer-encoding: chunked"]).await;
    let chunks = format!("{:x}\r\n{call}\r\n0\r\n\r\n", call.len());
    chunked.write_all(chunks.as_bytes()).await.unwrap();
    for refused in [declared, finish(chunked).await] {
        assert_eq!(refused.refusal(), NO_ROOM);
        assert!(refused.head.contains("retry-after: 1"));
        let details = &refused.json["error"]["data"]["adcp_error"]["details"];
        assert_eq!(details["max_buffered_bytes"], 80_000);
    }
}

#[tokio::test]
async fn an_unread_reply_counts_until_it_is_sent() {
    let server = server(verbose_seller(4 << 20)).max_buffered_bytes(12 << 20);
    let origin = serve_router(server.into_router()).await;
    let mut unread = leave_unread(&origin).await;
    assert_eq!(
        post(&origin, "/mcp", &[], &call_of(0)).await.refusal(),
        NO_ROOM
    );
    assert_eq!(post(&origin, "/mcp", &[], &ping()).await.status, 200);
    unread.read_to_end(&mut Vec::new()).await.unwrap();
    leave_unread(&origin).await;
}

#[tokio::test]
async fn a_buy_is_refused_for_memory_before_it_runs_and_never_after() {
    let buys = Arc::new(AtomicUsize::new(0));
    let counter = buys.clone();
    let seller = bare_seller().handle(move |_: CreateMediaBuyRequest, _| {
        counter.fetch_add(1, SeqCst);
        async { Ok(model(with(confirmation(), json!({"ext": padding(30_000)})))) }
    });
    let router = server(seller).max_buffered_bytes(80_000).into_router();
    let service = TowerToHyperService::new(router);
    let request = with(value(&buy()), json!({"adcp_version": "3.2"}));
    let call = async || {
        let body = Body::from(tool_call("create_media_buy", request.clone()).to_string());
        let request = http::Request::post("/mcp").header("content-type", "application/json");
        service.call(request.body(body).unwrap()).await.unwrap()
    };
    // Each reply holds its payload twice, so the second does not fit.
    let unsent = [call().await, call().await];
    assert!(unsent.iter().all(|reply| reply.status() == 200));
    assert_eq!(
        (call().await.status().as_u16(), buys.load(SeqCst)),
        (503, 2)
    );
    drop(unsent);
    assert_eq!(
        (call().await.status().as_u16(), buys.load(SeqCst)),
        (200, 3)
    );
}

#[tokio::test]
async fn a_caller_is_refused_by_its_headers_before_its_body_is_read() {
    let by_token = || {
        server(observant_seller()).authenticate_headers(async |request| {
            match request.headers().get("authorization") {
                Some(token) if token == "Bearer good" => Ok(Some(Identity::new("boots"))),
                _ => Err(AdcpError::new("AUTH_INVALID", "Unknown token.")),
            }
        })
    };
    let by_both = by_token().authenticate(async |request| {
        assert_eq!(
            request.extensions().get::<Identity>().unwrap().id(),
            "boots"
        );
        Ok(None)
    });
    for server in [by_token(), by_both] {
        let origin = serve_router(server.into_router()).await;
        for line in ["POST /mcp", "POST /"] {
            let mut unsent = begin(&origin, line, &[JSON, "content-length: 9"]).await;
            assert_eq!(status(&mut unsent).await, 401);
        }
        for transport in TRANSPORTS {
            let client = |token| builder(transport, &origin).bearer(token).build().unwrap();
            let refused = list_accounts(&client("bad")).await;
            assert_eq!(error(&refused).message(), "Unknown token.");
            let served = list_accounts(&client("good")).await.into_data().unwrap();
            assert_eq!(value(&served)["ext"]["caller"], "boots");
        }
    }
}

/// The test's runtime has one worker, which a handler that blocked there would stop.
#[tokio::test]
async fn large_calls_take_turns_off_the_workers() {
    let (release, released) = mpsc::channel();
    let shared = Arc::new((Notify::new(), AtomicUsize::new(0), Mutex::new(released)));
    let seen = shared.clone();
    let seller = bare_seller().handle(move |request: ListAccountsRequest, _| {
        let (started, count, released) = &*seen;
        if request.ext.is_some() {
            count.fetch_add(1, SeqCst);
            started.notify_one();
            released.lock().unwrap().recv_timeout(PATIENCE).unwrap();
        }
        async { Ok(no_accounts()) }
    });
    let origin = serve_router(server(seller).large_message_threads(1).into_router()).await;
    let (started, count, _) = &*shared;

    let data = json!({"skill": "list_accounts", "input": {"ext": padding(20_000)}});
    let by_a2a = message("message/send", json!([{"data": data}])).to_string();
    let by_mcp = call_of(20_000).to_string();
    let first = write(&origin, "POST /", &[JSON], by_a2a.as_bytes()).await;
    started.notified().await;
    let second = write(&origin, "POST /mcp", &[JSON], by_mcp.as_bytes()).await;
    assert_still_serves(&origin).await;
    assert_eq!(count.load(SeqCst), 1);

    release.send(()).and(release.send(())).unwrap();
    assert_eq!(
        finish(first).await.json["result"]["status"]["state"],
        "completed"
    );
    assert_eq!(finish(second).await.json["result"]["isError"], false);
}

#[tokio::test]
async fn a_large_call_that_awaits_holds_no_thread() {
    let (seller, held) = held_seller();
    let origin = serve_router(server(seller).large_message_threads(1).into_router()).await;
    let (call, mut streams) = (call_of(20_000).to_string(), Vec::new());
    for _ in 0..2 {
        streams.push(write(&origin, "POST /mcp", &[JSON], call.as_bytes()).await);
        timeout(PATIENCE, held.started.notified()).await.unwrap();
    }
    held.release.notify_one();
    held.release.notify_one();
    for stream in streams {
        assert_eq!(finish(stream).await.json["result"]["isError"], false);
    }
}

#[tokio::test]
async fn a_tool_runs_off_the_workers_while_its_replies_are_large() {
    let (worker, on_worker) = (
        std::thread::current().id(),
        Arc::new(Mutex::new(Vec::new())),
    );
    let log = on_worker.clone();
    let seller = bare_seller().handle(move |_: ListAccountsRequest, _| {
        let mut log = log.lock().unwrap();
        log.push(std::thread::current().id() == worker);
        let bytes = if log.len() < 3 { 20_000 } else { 0 };
        async move { Ok(no_accounts().with_ext(model::<Map<Json>>(padding(bytes)))) }
    });
    let origin = serve(seller).await;
    for _ in 0..4 {
        post(&origin, "/mcp", &[], &call_of(0)).await;
    }
    assert_eq!(*on_worker.lock().unwrap(), [true, false, false, true]);
}

#[tokio::test]
async fn the_connection_idle_longest_gives_way_and_a_call_never_does() {
    let (seller, held) = held_seller();
    let origin = listen(server(seller), |listener| listener.max_connections(3)).await;
    let call = start_call(&origin, &held).await;
    let mut older = connect(&origin).await;
    let mut newer = connect(&origin).await;
    assert_eq!(post(&origin, "/mcp", &[], &ping()).await.status, 200);
    assert_closed(&mut older).await;

    let request = b"GET /.well-known/agent.json HTTP/1.1\r\nhost: a\r\n\r\n";
    newer.write_all(request).await.unwrap();
    assert_eq!(status(&mut newer).await, 200);
    held.release.notify_one();
    assert_eq!(finish(call).await.json["result"]["isError"], false);
}

#[tokio::test]
async fn a_stalled_body_or_an_unread_reply_gives_way_too() {
    let origin = listen(server(verbose_seller(4 << 20)), |listener| {
        listener
            .max_connections(1)
            .min_idle(Duration::from_millis(100))
    })
    .await;
    let mut stalled = begin(&origin, "POST /mcp", &[JSON, "content-length: 9"]).await;
    let admitted = async || while post(&origin, "/mcp", &[], &ping()).await.status != 200 {};
    timeout(PATIENCE, admitted()).await.unwrap();
    assert_closed(&mut stalled).await;

    let _unread = leave_unread(&origin).await;
    timeout(PATIENCE, admitted()).await.unwrap();
}

#[tokio::test]
async fn a_caller_is_told_when_every_connection_has_a_call() {
    let (seller, held) = held_seller();
    let origin = listen(server(seller), |listener| listener.max_connections(1)).await;
    let call = start_call(&origin, &held).await;
    let refused = post(&origin, "/mcp", &[], &ping()).await;
    assert_eq!(refused.refusal(), NO_ROOM);
    assert!(refused.head.contains("retry-after: 1"));
    held.release.notify_one();
    assert_eq!(finish(call).await.json["result"]["isError"], false);
    assert_eq!(post(&origin, "/mcp", &[], &ping()).await.status, 200);
}

#[tokio::test]
async fn headers_over_the_limit_are_refused() {
    let origin = listen(server(bare_seller()), |listener| {
        listener.max_header_bytes(0)
    })
    .await;
    let header = |bytes| format!("x-padding: {}", "x".repeat(bytes));
    assert_eq!(
        post(&origin, "/mcp", &[&header(7000)], &ping())
            .await
            .status,
        200
    );
    let mut long = begin(&origin, "POST /mcp", &[&header(9000)]).await;
    assert_eq!(status(&mut long).await, 431);
}

#[tokio::test]
async fn shutdown_does_not_wait_for_a_connection_without_a_call() {
    let (origin, stop, serving) = stoppable(observant_seller(), Duration::MAX).await;
    let mut one_byte = connect(&origin).await;
    one_byte.write_all(b"P").await.unwrap();
    let mut refused = begin(&origin, "POST /", &["content-length: 9"]).await;
    assert_eq!(status(&mut refused).await, 415);
    let stalled = begin(&origin, "POST /mcp", &[JSON, "content-length: 9"]).await;
    let silent = connect(&origin).await;
    assert_still_serves(&origin).await;

    stop.send(()).unwrap();
    timeout(PATIENCE, serving).await.unwrap().unwrap().unwrap();
    for mut stream in [one_byte, stalled, silent] {
        assert_closed(&mut stream).await;
    }
}

#[tokio::test]
async fn shutdown_sends_the_rest_of_a_reply() {
    let (origin, stop, serving) = stoppable(verbose_seller(4 << 20), Duration::MAX).await;
    let (mut silent, mut unread) = (connect(&origin).await, leave_unread(&origin).await);
    stop.send(()).unwrap();
    assert_closed(&mut silent).await;
    let mut rest = Vec::new();
    unread.read_to_end(&mut rest).await.unwrap();
    assert!(rest.len() > 8 << 20 && rest.ends_with(b"}}"));
    serving.await.unwrap().unwrap();
}
