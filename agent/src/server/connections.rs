//! A listener's open connections: how each is served, and which gives way to a new one.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::{poll_fn, ready};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::ConnectInfo;
use futures_util::TryFutureExt;
use http::StatusCode;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpStream;
use tokio::sync::{Notify, mpsc};
use tokio::task::{Id, JoinError, JoinSet};
use tokio::time::{Instant, timeout};
use tokio_io_timeout::TimeoutStream;

use super::activity::Activity;
use super::body::discard;
use crate::protocol::error::AdcpError;
use crate::wire::rpc::Refusal;

/// How often a full listener looks for a connection to close, while a new one waits.
const RECHECK: Duration = Duration::from_millis(10);

/// Turning a caller away takes a file descriptor too, so it is done briefly and for few at once.
const MAX_REFUSALS: usize = 8;
const REFUSAL_TIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub max_connections: usize,
    pub max_header_bytes: usize,
    pub min_idle: Duration,
    pub idle_timeout: Duration,
}

/// Held by a running handler. Shutdown waits until every clone is gone.
#[derive(Clone)]
pub(super) struct InFlight {
    _sender: mpsc::Sender<()>,
}

/// Dropping this closes them all.
pub(super) struct Connections {
    router: Router,
    limits: Limits,
    tasks: JoinSet<()>,
    open: HashMap<Id, Arc<Connection>>,
    refusals: JoinSet<()>,
    /// When new callers began to find no room.
    full_since: Option<Instant>,
    in_flight: InFlight,
    handlers: mpsc::Receiver<()>,
}

struct Connection {
    activity: Arc<Activity>,
    /// Asks it to close if it can. Its own task decides, since no call can start meanwhile.
    nudge: Notify,
    is_stopping: AtomicBool,
}

impl Connections {
    pub fn new(router: Router, limits: Limits) -> Self {
        let (sender, handlers) = mpsc::channel(1);
        Self {
            router,
            limits,
            tasks: JoinSet::new(),
            open: HashMap::new(),
            refusals: JoinSet::new(),
            full_since: None,
            in_flight: InFlight { _sender: sender },
            handlers,
        }
    }

    /// Serves a new connection, or turns it away if no room can be made.
    pub async fn admit(&mut self, stream: TcpStream, peer: SocketAddr) {
        if !self.make_room().await {
            return self.refuse(stream);
        }
        let connection = Arc::new(Connection {
            activity: Activity::new(),
            nudge: Notify::new(),
            is_stopping: AtomicBool::new(false),
        });
        let (router, in_flight) = (self.router.clone(), self.in_flight.clone());
        let serving = serve(
            connection.clone(),
            self.limits,
            router,
            in_flight,
            stream,
            peer,
        );
        self.open.insert(self.tasks.spawn(serving).id(), connection);
    }

    /// Closes the connection that has been idle longest. Says whether there was one.
    pub async fn close_idlest(&mut self) -> bool {
        self.forget_ended();
        let now = Instant::now();
        let idlest = (self.open.values())
            .filter_map(|each| Some((each.activity.idleness(self.limits.min_idle, now)?, each)))
            .min_by_key(|(idleness, _)| *idleness);
        let Some((_, connection)) = idlest else {
            return false;
        };
        connection.nudge.notify_one();
        self.await_an_end().await;
        true
    }

    /// Closes each connection as soon as it has no call, and waits for the handlers.
    pub async fn drain(mut self) {
        for connection in self.open.values() {
            connection.is_stopping.store(true, Ordering::Release);
            connection.nudge.notify_one();
        }
        while self.tasks.join_next().await.is_some() {}
        drop(self.in_flight);
        self.handlers.recv().await;
    }

    async fn make_room(&mut self) -> bool {
        self.forget_ended();
        while self.open.len() >= self.limits.max_connections {
            // Callers share one wait, or each in a queue would add its own to the next one's.
            let waited = self.full_since.get_or_insert_with(Instant::now).elapsed();
            if !self.close_idlest().await && self.open.len() >= self.limits.max_connections {
                if waited >= self.limits.min_idle {
                    return false;
                }
                self.await_an_end().await;
            }
        }
        self.full_since = None;
        true
    }

    async fn await_an_end(&mut self) {
        if let Ok(Some(ended)) = timeout(RECHECK, self.tasks.join_next_with_id()).await {
            self.forget(ended);
        }
    }

    fn forget_ended(&mut self) {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.forget(ended);
        }
    }

    fn forget(&mut self, ended: Result<(Id, ()), JoinError>) {
        let id = ended.map_or_else(|error| error.id(), |(id, ())| id);
        self.open.remove(&id);
    }

    fn refuse(&mut self, stream: TcpStream) {
        while self.refusals.try_join_next().is_some() {}
        if self.refusals.len() >= MAX_REFUSALS {
            return;
        }
        let limit = self.limits.max_connections as u64;
        let service = service_fn(move |request: http::Request<Incoming>| {
            discard(Body::new(request.into_body()));
            let message = "the seller has no connection free, and did nothing";
            let error = AdcpError::new("SERVICE_UNAVAILABLE", message)
                .with_retry_after(Duration::from_secs(1))
                .with_detail("max_connections", limit);
            let refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error);
            ready(Ok::<_, Infallible>(refusal.into_frame()))
        });
        let refusing = http1::Builder::new()
            .keep_alive(false)
            .max_buf_size(self.limits.max_header_bytes)
            .serve_connection(TokioIo::new(stream), service);
        self.refusals.spawn(async move {
            timeout(REFUSAL_TIME, refusing).await.ok();
        });
    }
}

async fn serve(
    connection: Arc<Connection>,
    limits: Limits,
    router: Router,
    in_flight: InFlight,
    stream: TcpStream,
    peer: SocketAddr,
) {
    let (activity, routes) = (
        connection.activity.clone(),
        TowerToHyperService::new(router),
    );
    let service = service_fn(move |request: http::Request<Incoming>| {
        let (mut head, body) = request.into_parts();
        head.extensions.insert(ConnectInfo(peer));
        head.extensions.insert(in_flight.clone());
        let (exchange, body) = activity.begin(body);
        (routes.call(http::Request::from_parts(head, body)))
            .map_ok(move |response| response.map(move |body| exchange.reply(body)))
    });
    let activity = &connection.activity;
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(limits.idle_timeout));
    let http = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.idle_timeout)
        .max_buf_size(limits.max_header_bytes)
        .serve_connection(TokioIo::new(activity.watch(Box::pin(stream))), service);
    let mut http = pin!(http);

    let mut is_stopping = false;
    let ended = loop {
        let served = poll_fn(|cx| match http.as_mut().poll(cx) {
            Poll::Pending if is_stopping && !activity.has_call() => Poll::Ready(Ok(())),
            poll => poll,
        });
        tokio::select! {
            // A request that has just come is read first, and then keeps the connection open.
            biased;
            ended = served => break ended,
            () = connection.nudge.notified() => {}
        }
        if connection.is_stopping.load(Ordering::Acquire) {
            is_stopping = true;
            http.as_mut().graceful_shutdown();
        } else if activity.idleness(limits.min_idle, Instant::now()).is_some() {
            tracing::debug!(target: "adcp::server", %peer, "closed an idle connection to make room");
            return;
        }
    };
    if let Err(error) = ended {
        tracing::debug!(target: "adcp::server", %peer, "a connection ended early: {error}");
    }
}
