//! Serves a [`Seller`] over HTTP, as MCP and as A2A.

mod a2a;
mod activity;
mod batch;
mod body;
mod budget;
mod card;
mod connections;
mod gate;
mod lane;
mod listener;
mod mcp;
pub(crate) mod receiver;
mod refusal;
mod signed;

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use adcp::{Json, MAX_MESSAGE_BYTES};
use axum::Router;
use axum::body::Bytes;
use axum::routing::{any, get};
use futures_util::FutureExt;

use self::gate::{Access, Gate, Limits};
pub use self::listener::Listener;
use crate::protocol::error::AdcpError;
use crate::protocol::identity::Identity;
use crate::protocol::tree::Object;
use crate::seller::Seller;

/// The HTTP settings of a [`Seller`], which become an axum router.
///
/// The server keeps no MCP session and no A2A task, so any replica can answer any request. A
/// handler that has started runs to its end, even if its buyer goes away.
#[must_use]
pub struct Server {
    seller: Seller,
    access: Access,
    limits: Limits,
    card: Object,
    a2a_url: Option<String>,
}

impl Server {
    /// Serves `seller` to anonymous callers, and to no web page.
    pub fn new(seller: Seller) -> Self {
        Self {
            seller,
            access: Access::default(),
            limits: Limits {
                max_body_bytes: 4 << 20,
                body_timeout: Duration::from_secs(30),
                max_buffered_bytes: 256 << 20,
                small_message_bytes: 16 << 10,
                large_message_threads: available_parallelism().map_or(1, NonZero::get),
                max_concurrent_calls: 1024,
                max_batch_requests: 100,
            },
            card: Object::new(),
            a2a_url: None,
        }
    }

    /// Decides who is calling, for every request but the agent card's. The hook sees the body too;
    /// if it needs none, prefer [`Self::authenticate_headers`]. `None`
    /// admits an anonymous caller.
    ///
    /// An error is sent with HTTP status 401, except that `PERMISSION_DENIED` is 403,
    /// `RATE_LIMITED` is 429, and any other transient one is 503. Without a hook, the caller is the
    /// [`Identity`] that a layer of yours has put in the request's extensions, if any.
    ///
    /// At a seller with [`request_signing`](crate::SellerBuilder::request_signing), a valid
    /// signature lifts either hook's 401, so the body is read before that is sent.
    pub fn authenticate<F>(
        mut self,
        hook: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<Identity>, AdcpError>> + Send + 'static,
    {
        self.access.with_body = Some(Box::new(move |request| hook(request).boxed()));
        self
    }

    /// Like [`Self::authenticate`], but decides before the body is read, so a caller that it
    /// refuses takes none of [`Self::max_buffered_bytes`].
    ///
    /// With both hooks, this one runs first. The other finds its [`Identity`] in the request's
    /// extensions, and keeps it by returning `None`.
    pub fn authenticate_headers<F>(
        mut self,
        hook: impl Fn(http::Request<()>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<Identity>, AdcpError>> + Send + 'static,
    {
        self.access.before_body = Some(Box::new(move |request| hook(request).boxed()));
        self
    }

    /// Admits requests from the web pages of this origin, such as `https://console.example`. A
    /// request with any other `Origin` is refused, which stops DNS rebinding. CORS is for a layer
    /// of yours to answer.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.access
            .origins
            .push(origin.trim_end_matches('/').to_owned());
        self
    }

    /// Limits a request's body. The default is 4 MiB, and the most is [`MAX_MESSAGE_BYTES`].
    pub fn max_body_bytes(mut self, limit: usize) -> Self {
        self.limits.max_body_bytes = limit.min(MAX_MESSAGE_BYTES);
        self
    }

    /// Limits the time that a request's body takes to arrive. The default is 30 seconds.
    pub fn body_timeout(mut self, limit: Duration) -> Self {
        self.limits.body_timeout = limit;
        self
    }

    /// Limits the bytes of all request bodies and unsent replies together. A call that does not fit
    /// gets HTTP 503 with `Retry-After`. The default is 256 MiB.
    ///
    /// An eighth is kept for small messages. The reply to a mutating call is sent even if it does
    /// not fit, and large calls are then refused until it has gone.
    pub fn max_buffered_bytes(mut self, limit: usize) -> Self {
        self.limits.max_buffered_bytes = limit;
        self
    }

    /// Sets the size up to which a message is small. A larger one is parsed and converted on a
    /// blocking thread, and its handler is polled there. The default is 16 KiB.
    pub fn small_message_bytes(mut self, limit: usize) -> Self {
        self.limits.small_message_bytes = limit;
        self
    }

    /// Limits the threads that work on large requests at once. As many again work on large replies
    /// to small requests. Further ones wait their turn. The default is the number of cores.
    pub fn large_message_threads(mut self, limit: usize) -> Self {
        self.limits.large_message_threads = limit;
        self
    }

    /// Limits the requests in an MCP batch. A longer one gets HTTP 400, and none of it is run. The
    /// default is 100.
    pub fn max_batch_requests(mut self, limit: usize) -> Self {
        self.limits.max_batch_requests = limit;
        self
    }

    /// Limits the handlers that run at once. Further calls get `SERVICE_UNAVAILABLE`. The default
    /// is 1,024.
    pub fn max_concurrent_calls(mut self, limit: usize) -> Self {
        self.limits.max_concurrent_calls = limit;
        self
    }

    /// Gives the A2A endpoint's public URL, for the agent card. The default is plain HTTP to the
    /// host that the card was asked from, so set this behind TLS or a proxy.
    pub fn a2a_url(mut self, url: impl Into<String>) -> Self {
        self.a2a_url = Some(url.into());
        self
    }

    /// Sets a member of the agent card, such as `description`, `version` or `securitySchemes`.
    pub fn card_member(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.card.insert(name, value);
        self
    }

    /// A router with MCP at `/mcp`, A2A at `/`, and the agent card under `/.well-known/`.
    pub fn into_router(self) -> Router {
        let card = card::Card::new(&self.seller, self.a2a_url, self.card);
        let card = get(card::serve).with_state(Arc::new(card));
        let gate = Arc::new(Gate::new(self.seller, self.access, self.limits));
        let mcp = any(mcp::serve).with_state(Arc::new(mcp::Endpoint::new(gate.clone())));
        Router::new()
            .route("/mcp", mcp.clone())
            .route("/mcp/", mcp)
            .route("/", any(a2a::serve).with_state(gate))
            .route("/.well-known/agent-card.json", card.clone())
            .route("/.well-known/agent.json", card)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("seller", &self.seller)
            .field("origins", &self.access.origins)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
