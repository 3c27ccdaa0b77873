//! MCP over streamable HTTP.
//!
//! The few messages are framed here, because a buyer must know that a request is sent only once,
//! how far a failed one got, and that its numbers arrive unrounded.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use adcp::Release;
use adcp_runtime::__private::ValueRef;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::{Value, json};

use super::cache::Cache;
use super::connection::Request;
use super::rpc::Received;
use super::stream::{SESSION_HEADER, keep_session_id};
use crate::net::fault::{Fault, MISCONFIGURED, UNAVAILABLE, quote};
use crate::net::http::Http;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::wire::answer::{Answer, rpc_error};
use crate::wire::incoming::Incoming;
use crate::wire::outbound::Rpc;

/// The last revision that opens with `initialize`, and the first that does not.
const HANDSHAKE_REVISION: &str = "2025-11-25";
const STATELESS_REVISION: &str = "2026-07-28";

const REVISION_HEADER: &str = "mcp-protocol-version";

/// No release has this many tools, so a list with more pages is going round in circles.
const MAX_PAGES: usize = 200;

pub(super) struct Link {
    pub http: Http,
    session: Cache<Session>,
}

struct Session {
    /// The revision, and the session's id if the seller gave one.
    headers: HeaderMap,
    is_stateless: bool,
}

struct Attempt {
    received: Received,
    had_session_id: bool,
}

/// A JSON-RPC method, with the text of its parameters' members.
#[derive(Clone, Copy)]
struct Method<'a> {
    name: &'static str,
    tool: Option<&'a str>,
    members: &'a str,
    release: Option<Release>,
}

impl Link {
    pub fn new(http: Http) -> Self {
        Self {
            http,
            session: Cache::new(Duration::MAX),
        }
    }

    pub async fn call(&self, request: Request<'_>) -> Result<Answer, Fault> {
        let Request {
            tool,
            arguments,
            timeout,
            ..
        } = request;
        let method = Method {
            name: "tools/call",
            tool: Some(tool),
            release: request.release,
            members: &format!(r#""name":"{tool}","arguments":{arguments}"#),
        };
        let reply = if request.is_mutating {
            self.mutate(method, timeout).await?
        } else {
            self.read(method, timeout).await?
        };
        Ok(Answer::of_mcp(reply))
    }

    pub async fn tools(&self, timeout: Duration) -> Result<BTreeSet<String>, AdcpError> {
        let (mut names, mut members) = (BTreeSet::new(), String::new());
        for _ in 0..MAX_PAGES {
            let method = Method {
                members: &members,
                ..Method::bare("tools/list")
            };
            let reply = self.read(method, timeout).await?;
            let page = result_of(&reply, method.name)?;
            let listed = page
                .items(&["tools"])
                .filter_map(|tool| tool.text(&["name"]));
            names.extend(listed.map(str::to_owned));
            match page.text(&["nextCursor"]) {
                Some(cursor) => members = format!(r#""cursor":{}"#, json!(cursor)),
                None => return Ok(names),
            }
        }
        Err(AdcpError::new(
            "INTERNAL_ERROR",
            format!("the seller's tool list has over {MAX_PAGES} pages"),
        ))
    }

    pub async fn close(&self, timeout: Duration) {
        if let Some(session) = self.session.forget(|session| session.has_id()) {
            let request = self
                .http
                .client
                .delete(self.http.url.clone())
                .headers(session.headers.clone());
            // A seller that does not hear this lets the session expire.
            self.http.exchange(request, timeout).await.ok();
        }
    }

    /// A read is asked again, once, if the seller may have dropped the session or the revision.
    async fn read(&self, method: Method<'_>, timeout: Duration) -> Result<Incoming, Fault> {
        let mut attempt = self.send(method, timeout).await?;
        if attempt.is_stale() {
            attempt = self.send(method, timeout).await?;
        }
        attempt.into_response()
    }

    /// A mutation is never sent twice, so a ping first finds out whether the session still stands.
    async fn mutate(&self, method: Method<'_>, timeout: Duration) -> Result<Incoming, Fault> {
        if self.session.peek().is_some_and(|session| session.has_id()) {
            let pinged = self.send(Method::bare("ping"), timeout).await;
            pinged.map_err(|fault| Fault::unsent(fault.error))?;
        }
        self.send(method, timeout).await?.into_response()
    }

    async fn send(&self, method: Method<'_>, timeout: Duration) -> Result<Attempt, Fault> {
        let session = self
            .session
            .get(self.open(timeout))
            .await
            .map_err(Fault::unsent)?;
        let attempt = Attempt {
            received: self.post(&session, method, timeout).await?,
            had_session_id: session.has_id(),
        };
        if attempt.is_stale() {
            self.session.forget(|kept| Arc::ptr_eq(kept, &session));
        }
        Ok(attempt)
    }

    async fn post(
        &self,
        session: &Session,
        method: Method<'_>,
        timeout: Duration,
    ) -> Result<Received, Fault> {
        let (mut headers, members) = (session.headers.clone(), method.members);
        let rpc = if session.is_stateless {
            headers.insert("mcp-method", HeaderValue::from_static(method.name));
            if let Some(name) = method.tool.and_then(|tool| tool.parse().ok()) {
                headers.insert("mcp-name", name);
            }
            let meta = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS_REVISION,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            let comma = if members.is_empty() { "" } else { "," };
            Rpc::request(
                method.name,
                &format!(r#"{{"_meta":{meta}{comma}{members}}}"#),
            )
        } else {
            Rpc::request(method.name, &format!("{{{members}}}")).in_session()
        };
        self.http
            .post(
                &self.http.url,
                headers,
                rpc.in_release(method.release),
                timeout,
            )
            .await
    }

    /// Most sellers take the handshake. One that refuses it may speak only the stateless revision.
    async fn open(&self, timeout: Duration) -> Result<Session, AdcpError> {
        let params = json!({"protocolVersion": HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": client_info()});
        let initialize = Rpc::request("initialize", &params.to_string()).in_session();
        let received = self
            .http
            .post(&self.http.url, HeaderMap::new(), initialize, timeout)
            .await?;
        let is_refused = (received.body.at(&["error"])).is_some_and(ValueRef::is_object)
            && matches!(received.status.as_u16(), 200 | 400 | 404);
        if is_refused && let Some(session) = self.open_stateless(timeout).await {
            return Ok(session);
        }

        let mut headers = HeaderMap::new();
        keep_session_id(&mut headers, &received.headers);
        let reply = received.into_response()?;
        let revision = result_of(&reply, "initialize")?.text(&["protocolVersion"]);
        let revision = (revision.and_then(|revision| revision.parse().ok())).ok_or_else(|| {
            AdcpError::new(
                MISCONFIGURED,
                "the seller's `initialize` names no MCP revision",
            )
        })?;
        headers.insert(REVISION_HEADER, revision);
        let initialized = Rpc::notification("notifications/initialized");
        let received = self
            .http
            .post(&self.http.url, headers.clone(), initialized, timeout)
            .await?;
        if !received.status.is_success() {
            return Err(received.into_fault().into());
        }
        Ok(Session {
            headers,
            is_stateless: false,
        })
    }

    async fn open_stateless(&self, timeout: Duration) -> Option<Session> {
        let mut headers = HeaderMap::new();
        headers.insert(
            REVISION_HEADER,
            HeaderValue::from_static(STATELESS_REVISION),
        );
        let session = Session {
            headers,
            is_stateless: true,
        };
        let received = self
            .post(&session, Method::bare("server/discover"), timeout)
            .await
            .ok()?;
        received
            .into_response()
            .ok()?
            .at(&["result"])
            .map(|_| session)
    }
}

impl Attempt {
    /// MCP prescribes 404 for a session that is gone, but some servers answer 400. That is also the
    /// answer to a revision that a seller has stopped speaking.
    fn is_stale(&self) -> bool {
        matches!(
            self.received.status,
            StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST
        )
    }

    fn into_response(self) -> Result<Incoming, Fault> {
        if self.had_session_id && self.received.status == StatusCode::NOT_FOUND {
            let error = AdcpError::new(
                UNAVAILABLE,
                "the seller has dropped the MCP session that it issued",
            );
            return Err(Fault::new(error, Delivery::Answered));
        }
        self.received.into_response()
    }
}

impl Session {
    fn has_id(&self) -> bool {
        self.headers.contains_key(SESSION_HEADER)
    }
}

impl Method<'_> {
    fn bare(name: &'static str) -> Self {
        Self {
            name,
            tool: None,
            members: "",
            release: None,
        }
    }
}

fn client_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

fn result_of<'a>(reply: &'a Incoming, method: &str) -> Result<ValueRef<'a>, AdcpError> {
    reply.at(&["result"]).ok_or_else(|| {
        let reply = reply.message();
        reply.and_then(rpc_error).unwrap_or_else(|| {
            let said = quote(reply.and_then(|reply| reply.text(&["error", "message"])));
            AdcpError::new(
                MISCONFIGURED,
                format!(
                    "the seller refused MCP's `{method}`; check the URL and the transport{said}"
                ),
            )
        })
    })
}
