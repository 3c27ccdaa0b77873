//! Serves a [`Seller`] over HTTP, as MCP and as A2A.

mod a2a;
mod card;
mod gate;
mod listener;
mod mcp;
mod message;
mod rpc;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use adcp::{Json, MAX_MESSAGE_BYTES};
use axum::Router;
use axum::body::Bytes;
use axum::routing::{any, get};
use futures_util::FutureExt;
use tokio::sync::Semaphore;

use self::gate::{Authenticate, Gate};
pub use self::listener::Listener;
use crate::payload::Object;
use crate::{AdcpError, Identity, Seller};

/// The HTTP settings of a [`Seller`], which become an axum router.
///
/// The server keeps no MCP session and no A2A task, so any replica can answer any request. A
/// handler that has started runs to its end, even if its buyer goes away.
#[must_use]
pub struct Server {
    gate: Gate,
    card: Object,
    a2a_url: Option<String>,
}

impl Server {
    /// Serves `seller` to anonymous callers, and to no web page.
    pub fn new(seller: Seller) -> Self {
        let gate = Gate {
            seller,
            authenticate: None,
            origins: Vec::new(),
            max_body_bytes: 4 << 20,
            body_timeout: Duration::from_secs(30),
            calls: Arc::new(Semaphore::new(1024)),
        };
        Self {
            gate,
            card: Object::new(),
            a2a_url: None,
        }
    }

    /// Decides who is calling, for every request but the agent card's. The hook sees the body too,
    /// for checking a signature. `None` admits an anonymous caller.
    ///
    /// An error is sent with HTTP status 401, except that `PERMISSION_DENIED` is 403,
    /// `RATE_LIMITED` is 429, and any other transient one is 503. Without a hook, the caller is the
    /// [`Identity`] that a layer of yours has put in the request's extensions, if any.
    pub fn authenticate<F>(
        mut self,
        hook: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<Identity>, AdcpError>> + Send + 'static,
    {
        let boxed: Authenticate = Box::new(move |request| hook(request).boxed());
        self.gate.authenticate = Some(boxed);
        self
    }

    /// Admits requests from the web pages of this origin, such as `https://console.example`. A
    /// request with any other `Origin` is refused, which stops DNS rebinding. CORS is for a layer
    /// of yours to answer.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.gate
            .origins
            .push(origin.trim_end_matches('/').to_owned());
        self
    }

    /// Limits a request's body. The default is 4 MiB, and the most is [`MAX_MESSAGE_BYTES`].
    pub fn max_body_bytes(mut self, limit: usize) -> Self {
        self.gate.max_body_bytes = limit.min(MAX_MESSAGE_BYTES);
        self
    }

    /// Limits the time that a request's body takes to arrive. The default is 30 seconds.
    pub fn body_timeout(mut self, limit: Duration) -> Self {
        self.gate.body_timeout = limit;
        self
    }

    /// Limits the handlers that run at once. Further calls get `SERVICE_UNAVAILABLE`. The default
    /// is 1,024.
    pub fn max_concurrent_calls(mut self, limit: usize) -> Self {
        self.gate.calls = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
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
        let card = card::Card::new(&self.gate.seller, self.a2a_url, self.card);
        let card = get(card::serve).with_state(Arc::new(card));
        let gate = Arc::new(self.gate);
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
            .field("seller", &self.gate.seller)
            .field("origins", &self.gate.origins)
            .field("max_body_bytes", &self.gate.max_body_bytes)
            .finish_non_exhaustive()
    }
}
