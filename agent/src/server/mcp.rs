//! MCP over streamable HTTP, on `rmcp` with no sessions.
//!
//! `rmcp` holds JSON as `serde_json::Value`, which rounds large numbers and sorts keys, and it logs
//! whole requests at trace level. So it speaks the protocol, while a call's arguments, its reply
//! and the caller's credentials go around it.

use std::sync::{Arc, OnceLock};

use adcp::{Json, Model};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::batch;
use super::gate::{Admitted, Gate};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::Transport;
use crate::protocol::payload::{Lookup, Object, printable};
use crate::seller::{Invocation, Reply, Seller};
use crate::wire::rpc::{self, Envelope, Frame, Refusal};

const CALL: &str = "tools/call";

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
        let envelope = Envelope::parse(&admitted.body)?;
        self.answer_one(&admitted, envelope).await
    }

    pub async fn answer_one(
        &self,
        admitted: &Admitted,
        mut envelope: Envelope<'_>,
    ) -> Result<Frame, Refusal> {
        let is_call = envelope.method == CALL && envelope.id.is_some();
        let arguments = envelope.params.remove("arguments");

        let (head, reply) = self
            .protocol
            .handle(bare(&admitted.headers, &envelope))
            .await
            .into_parts();
        if head.status == StatusCode::ACCEPTED {
            return Ok(rpc::accepted());
        }
        let reply = to_bytes(Body::new(reply), usize::MAX)
            .await
            .unwrap_or_default();
        let frame = Object::from_json(&reply).unwrap_or_default();
        let Some(result) = frame.object(&["result"]) else {
            return Err(refusal(head.status, &frame, &reply).id(&envelope.id));
        };
        if !is_call {
            let text = String::from_utf8_lossy(&reply).into_owned();
            return Ok(Frame::from_parts(head, text));
        }

        let tool: String = rpc::read(envelope.params.get("name")).unwrap_or_default();
        let arguments = arguments
            .map(|raw| raw.get())
            .filter(|text| *text != "null");
        let invocation = Invocation::new(Transport::Mcp, tool, arguments.unwrap_or("{}"));
        let frame = |reply: &Reply| fill(&envelope.id, result.clone(), reply);
        (self.gate.dispatch(admitted, invocation, frame).await)
            .map_err(|refusal| refusal.id(&envelope.id))
    }
}

pub(super) async fn serve(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let answer = |admitted| endpoint.clone().answer(admitted);
    endpoint.gate.serve(request, answer).await
}

/// The request as `rmcp` sees it: with no arguments, and with only MCP's own headers.
fn bare(headers: &HeaderMap, envelope: &Envelope) -> http::Request<Body> {
    let id = (envelope.id.as_ref())
        .map_or_else(String::new, |id| format!(r#""id":{},"#, rpc::write(id)));
    let method = json!(envelope.method);
    let params = serde_json::to_string(&envelope.params).unwrap_or_default();
    let body = format!(r#"{{"jsonrpc":"2.0",{id}"method":{method},"params":{params}}}"#);

    let mut request = http::Request::new(Body::from(body));
    *request.method_mut() = Method::POST;
    let own = headers
        .iter()
        .filter(|(name, _)| name.as_str().starts_with("mcp-"));
    let kept = request.headers_mut();
    kept.extend(own.map(|(name, value)| (name.clone(), value.clone())));
    // Every reply is JSON, so a client need not offer to take a stream.
    kept.insert(
        ACCEPT,
        HeaderValue::from_static("application/json, text/event-stream"),
    );
    kept.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    kept.insert(HOST, HeaderValue::from_static("localhost"));
    request
}

/// Puts a reply in the empty result that `rmcp` made for the call's protocol revision. The text is
/// the same JSON, for clients that read no structured content.
fn fill(id: &Option<Json>, mut result: Object, reply: &Reply) -> Frame {
    result.remove("content");
    result.insert("isError", reply.error.is_some());
    let result = rpc::write(&result);
    let members = result.strip_suffix('}').unwrap_or(&result);
    let (text, payload) = (
        serde_json::to_string(&reply.json).unwrap_or_default(),
        &reply.json,
    );
    rpc::success(
        id,
        format_args!(
            r#"{members},"content":[{{"type":"text","text":{text}}}],"structuredContent":{payload}}}"#
        ),
    )
}

/// Gives an AdCP error to a refusal of `rmcp`, which is a JSON-RPC error or plain text.
fn refusal(status: StatusCode, frame: &Object, body: &[u8]) -> Refusal {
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
