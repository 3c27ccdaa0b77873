//! MCP over streamable HTTP, on `rmcp` with no sessions.
//!
//! `rmcp` holds JSON as `serde_json::Value`, which rounds large numbers and sorts keys, and it logs
//! whole requests at trace level. So it speaks the protocol, while a call's arguments, its reply
//! and the caller's credentials go around it. It also starts a service for each request, which
//! costs as much as a small call, so a call that leaves it nothing to decide is not shown to it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use adcp::{Json, Model};
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::response::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::batch;
use super::gate::{Admitted, Gate};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::Transport;
use crate::protocol::text::printable;
use crate::protocol::tree::{Lookup, Object};
use crate::seller::{Invocation, Reply, Seller};
use crate::wire::rpc::{self, Envelope, Frame, Id, Refusal, quoted};
use crate::wire::skim::{Members, skim};

const CALL: &str = "tools/call";

/// The revisions in which a call needs no `_meta` and no header but this one, and its result has
/// only content.
const PLAIN_REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub(super) const REVISION_HEADER: &str = "mcp-protocol-version";

pub(super) struct Endpoint {
    pub gate: Arc<Gate>,
    protocol: StreamableHttpService<Protocol, NeverSessionManager>,
}

impl Endpoint {
    pub fn new(gate: Arc<Gate>) -> Self {
        let protocol = Protocol {
            seller: gate.seller.clone(),
            tools: Arc::default(),
        };
        // The gate has checked the origin and the size.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        let protocol =
            StreamableHttpService::new(move || Ok(protocol.clone()), Arc::default(), config);
        Self { gate, protocol }
    }

    async fn answer(self: Arc<Self>, admitted: Admitted) -> Result<Frame, Refusal> {
        if batch::is_batch(&admitted.headers, &admitted.body) {
            // Boxed, so that a single call does not carry a batch's state.
            return Box::pin(batch::answer(&self, &admitted)).await;
        }
        let envelope = Envelope::parse(&admitted.body, Envelope::PARAMS)?;
        self.answer_one(&admitted, envelope).await
    }

    pub async fn answer_one(
        &self,
        admitted: &Admitted,
        mut envelope: Envelope<'_>,
    ) -> Result<Frame, Refusal> {
        let arguments = envelope.params.given("arguments").unwrap_or("{}");
        envelope.params.take("arguments");
        let tool = envelope.params.read::<String>("name");
        let consulted;
        let mut empty_result = Members::default();
        if tool.is_none() || !is_plain_call(&admitted.headers, &envelope) {
            let head;
            (head, consulted) = self.consult(&admitted.headers, &envelope).await;
            if head.status == StatusCode::ACCEPTED {
                return Ok(rpc::accepted());
            }
            empty_result = result_of(&consulted)
                .ok_or_else(|| refusal(head.status, &consulted).id(&envelope.id))?;
            if envelope.method != CALL || envelope.id.is_none() {
                let text = String::from_utf8_lossy(&consulted).into_owned();
                return Ok(Frame::from_parts(head, text));
            }
        }

        let invocation = Invocation::new(Transport::Mcp, tool.unwrap_or_default(), arguments);
        let frame = |reply: &Reply| fill(&envelope.id, &empty_result, reply);
        (self.gate.dispatch(admitted, invocation, frame).await)
            .map_err(|refusal| refusal.id(&envelope.id))
    }

    /// What `rmcp` answers. It is boxed, so that a plain call does not carry its state.
    async fn consult(&self, headers: &HeaderMap, envelope: &Envelope<'_>) -> (Parts, Bytes) {
        let response = Box::pin(self.protocol.handle(bare(headers, envelope))).await;
        let (head, body) = response.into_parts();
        let body = to_bytes(Body::new(body), usize::MAX).await;
        (head, body.unwrap_or_default())
    }
}

pub(super) async fn serve(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let answer = |admitted| endpoint.clone().answer(admitted);
    endpoint.gate.serve(Transport::Mcp, request, answer).await
}

/// Whether it is a call that `rmcp` is known to accept, and to give a result with only content.
fn is_plain_call(headers: &HeaderMap, envelope: &Envelope) -> bool {
    let mut own = own_headers(headers);
    let is_plain_revision = own.next().is_none_or(|(name, value)| {
        name == REVISION_HEADER && PLAIN_REVISIONS.iter().any(|revision| value == revision)
    });
    envelope.method == CALL
        && envelope.id.as_ref().is_some_and(Id::is_plain)
        && envelope.params.has_only(&["name"])
        && is_plain_revision
        && own.next().is_none()
}

fn own_headers(headers: &HeaderMap) -> impl Iterator<Item = (&HeaderName, &HeaderValue)> {
    (headers.iter()).filter(|(name, _)| name.as_str().starts_with("mcp-"))
}

/// The request as `rmcp` sees it: with no arguments, and with only MCP's own headers.
fn bare(headers: &HeaderMap, envelope: &Envelope) -> http::Request<Body> {
    let id = match envelope.id {
        Some(_) => format!(r#""id":{},"#, Id::json(&envelope.id)),
        None => String::new(),
    };
    let method = quoted(&envelope.method);
    let params = (envelope.params.iter()).map(|(name, value)| (name, value.text()));
    let params = serde_json::to_string(&BTreeMap::from_iter(params)).unwrap_or_default();
    let body = format!(r#"{{"jsonrpc":"2.0",{id}"method":{method},"params":{params}}}"#);

    let mut request = http::Request::new(Body::from(body));
    *request.method_mut() = Method::POST;
    let kept = request.headers_mut();
    kept.extend(own_headers(headers).map(|(name, value)| (name.clone(), value.clone())));
    // Every reply is JSON, so a client need not offer to take a stream.
    kept.insert(
        ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    kept.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    kept.insert(HOST, HeaderValue::from_static("localhost"));
    request
}

/// The members of the `result` in a reply of `rmcp`.
fn result_of(reply: &[u8]) -> Option<Members<'_>> {
    let mut frame = skim(reply, &["result"]).ok()?.into_members()?;
    frame.take("result")?.into_members()
}

/// Puts a reply in the empty result that `rmcp` made for the call's protocol revision, if it made
/// one. The text is the same JSON, for clients that read no structured content.
fn fill(id: &Option<Id>, empty_result: &Members, reply: &Reply) -> Frame {
    let others = empty_result
        .iter()
        .filter(|(name, _)| !["content", "isError"].contains(name));
    let others: String = others
        .filter_map(|(name, value)| Some(format!("{}:{},", quoted(name), value.text()?)))
        .collect();
    let (is_error, text, payload) = (reply.error.is_some(), quoted(&reply.json), &reply.json);
    rpc::success(
        id,
        text.len() + payload.len(),
        format_args!(
            r#"{{{others}"isError":{is_error},"content":[{{"type":"text","text":{text}}}],"structuredContent":{payload}}}"#
        ),
    )
}

/// Gives an AdCP error to a refusal of `rmcp`, which is a JSON-RPC error or plain text.
fn refusal(status: StatusCode, body: &[u8]) -> Refusal {
    let frame = Object::from_json(body).unwrap_or_default();
    let code = match frame.at(&["error", "code"]) {
        Some(Json::Number(code)) => code.to_i64().and_then(|code| code.try_into().ok()),
        _ => None,
    };
    let text = String::from_utf8_lossy(body);
    let message = printable(frame.text(&["error", "message"]).unwrap_or(&text));
    let error = match code {
        Some(rpc::METHOD_NOT_FOUND) => {
            AdcpError::new("UNSUPPORTED_FEATURE", format!("no such method: {message}"))
        }
        _ if status.is_server_error() => AdcpError::new("INTERNAL_ERROR", message),
        _ => AdcpError::new("INVALID_REQUEST", message),
    };
    let data = frame
        .object(&["error", "data"])
        .cloned()
        .unwrap_or_default();
    let refusal = Refusal::new(status, error).data(data);
    match code {
        Some(code) => refusal.code(code),
        None => refusal,
    }
}

#[derive(Clone)]
struct Protocol {
    seller: Seller,
    /// The schemas are large and few buyers ask for them, so they are derived on first use.
    tools: Arc<OnceLock<Vec<Tool>>>,
}

impl ServerHandler for Protocol {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(
            Implementation::new(self.seller.name(), env!("CARGO_PKG_VERSION")),
        )
    }

    /// There is no `outputSchema`, because clients would hold a 3.0 response to the 3.2 one.
    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |(tool, description): (adcp::Tool, &str)| {
            Tool::new(tool.name(), description.to_owned(), tool.input_schema())
        };
        let tools = self
            .tools
            .get_or_init(|| self.seller.tools().map(describe).collect());
        Ok(ListToolsResult::with_all_items(tools.clone()))
    }

    /// Reaching this shows that the call is well framed. The endpoint then runs it.
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(Vec::new()).into())
    }
}
