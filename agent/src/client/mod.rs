//! A buyer's connection to one seller.

mod a2a;
mod builder;
mod cache;
mod continuity;
mod discovery;
mod mcp;
mod pins;
mod polling;
mod rpc;
mod stream;
mod tools;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adcp::{AccountKeys, Json, Map, Message, Model, Release};

pub use self::builder::ClientBuilder;
use self::cache::Cache;
use self::discovery::Discovery;
use self::pins::Pins;
use crate::accounts::AccountRegistry;
use crate::buyer::{Call, CallOptions, Metadata, Outgoing, TaskResult};
use crate::formats::Formats;
use crate::net::fault::Fault;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::negotiation::{Transport, WireVersion, assert_is_application_request};
use crate::protocol::payload::Object;
use crate::protocol::report::ConversionReport;
use crate::wire::answer::Answer;

/// A buyer's connection to one seller, of any release. Requests and responses are always 3.2.
///
/// A request is sent at most once. Clones share the connections and what has been discovered, and
/// may call at the same time.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    link: Link,
    ceiling: Release,
    server_version: Option<WireVersion>,
    timeout: Duration,
    poll_interval: Duration,
    discovery: Cache<Discovery>,
    tools: Cache<BTreeSet<String>>,
    pins: Pins,
    /// The name under which the seller last answered a poll.
    poll_tool: Mutex<Option<&'static str>>,
    accounts: AccountRegistry,
    account_keys: AccountKeys,
    /// With the name that this seller's routes are kept under.
    formats: (Formats, String),
}

enum Link {
    Mcp(mcp::Link),
    A2a(a2a::Link),
}

/// One tool call, as a transport sends it.
#[derive(Clone, Copy)]
struct Request<'a> {
    tool: &'a str,
    arguments: &'a str,
    is_mutating: bool,
    timeout: Duration,
    /// Holds the A2A task to resume. Discovery has none, and stays out of the A2A conversation.
    options: Option<&'a CallOptions>,
}

/// A result that has no type yet, and the answer to hand back if it does not fit one.
struct Outcome {
    result: TaskResult<Object>,
    answer: Option<Answer>,
}

impl Client {
    /// Starts a client of the seller at `url`. For MCP that is the endpoint, which usually ends in
    /// `/mcp`. For A2A it is the address that has the agent card under it.
    pub fn builder(transport: Transport, url: &str) -> ClientBuilder {
        ClientBuilder::new(transport, url)
    }

    /// Sends any request from [`adcp::v3_2`], in the best release that the seller has.
    pub async fn call<R: Message>(&self, request: &R) -> TaskResult<R::Response> {
        self.call_with(request, CallOptions::new()).await
    }

    /// As [`Self::call`], with options.
    pub async fn call_with<R: Message>(
        &self,
        request: &R,
        options: CallOptions,
    ) -> TaskResult<R::Response> {
        const { assert_is_application_request::<R>() };
        let json = (request.to_json())
            .map_err(|error| AdcpError::unreadable(R::TOOL, Side::Request, &error));
        let call = json.and_then(|json| Call::new(R::TOOL, json, options));
        self.run(call).await.typed(R::TOOL)
    }

    /// As [`Self::call_with`], from a tool's name and the JSON of its 3.2 request.
    pub async fn call_json(
        &self,
        tool: &str,
        request: impl AsRef<[u8]>,
        options: CallOptions,
    ) -> TaskResult<Map<Json>> {
        self.run(Call::new(tool, request, options)).await.result
    }

    /// Ends the MCP session, if the seller keeps one. A later call opens another.
    pub async fn close(&self) {
        if let Link::Mcp(link) = &self.0.link {
            link.close(self.0.timeout).await;
        }
    }

    async fn run(&self, call: Result<Call, AdcpError>) -> Outcome {
        let mut call = match call {
            Ok(call) => call,
            Err(error) => return TaskResult::failed_locally(error, Metadata::default()).into(),
        };
        call.options.ceiling = self.0.ceiling;
        let mut outcome = match self.prepare(&mut call).await {
            Ok(outgoing) => self.send(&outgoing).await,
            Err(refused) => refused.into(),
        };
        self.name_alternatives(call.tool, &mut outcome).await;
        outcome
    }

    /// Chooses the version and converts the request. Only discovery is sent.
    async fn prepare(&self, call: &mut Call) -> Result<Outgoing, TaskResult<Object>> {
        let refuse = |error| call.refuse(error, ConversionReport::default());
        let pinned = call.idempotency_key().and_then(|key| self.0.pins.get(key));
        let version = match call.options.wire_version.or(pinned) {
            Some(version) => version,
            None => {
                let offered = self.offered_versions().await.map_err(refuse)?;
                call.negotiate(&offered).map_err(refuse)?
            }
        };
        call.options.seller_lacks_3_1 = self.is_known_to_lack_3_1();
        let informed = self.inform(call, version).await;
        let refuse = |error| call.refuse(error, ConversionReport::new(version));
        informed.map_err(refuse)?;
        self.check_listed(call.tool).map_err(refuse)?;
        let outgoing = self.0.accounts.prepare(call, version).await?;
        if let Some(key) = call.idempotency_key()
            && let Err(error) = self.0.pins.hold(key, version)
        {
            return Err(self.settled(&outgoing, refuse(error)).await);
        }
        Ok(outgoing)
    }

    async fn send(&self, outgoing: &Outgoing) -> Outcome {
        let options = &outgoing.call.options;
        let request = Request {
            tool: outgoing.tool(),
            arguments: outgoing.json(),
            is_mutating: outgoing.call.tool.is_mutating(),
            timeout: options.timeout.unwrap_or(self.0.timeout),
            options: Some(options),
        };
        match self.exchange(request).await {
            Ok(answer) => self.read(outgoing, answer).await,
            Err(fault) => (self.settled(outgoing, fault.into_result(outgoing)).await).into(),
        }
    }

    /// Every answer comes through here, whether at once or from a poll.
    async fn read(&self, outgoing: &Outgoing, mut answer: Answer) -> Outcome {
        Outcome {
            result: self.settled(outgoing, outgoing.read(&mut answer)).await,
            answer: Some(answer),
        }
    }

    async fn settled(
        &self,
        outgoing: &Outgoing,
        mut result: TaskResult<Object>,
    ) -> TaskResult<Object> {
        self.0.accounts.settle(outgoing, &mut result).await;
        result
    }

    async fn exchange(&self, request: Request<'_>) -> Result<Answer, Fault> {
        match &self.0.link {
            Link::Mcp(link) => link.call(request).await,
            Link::A2a(link) => link.call(request).await,
        }
    }
}

impl Fault {
    fn into_result<T>(self, outgoing: &Outgoing) -> TaskResult<T> {
        let mut result = outgoing.fail(self.error, self.delivery);
        result.metadata.wire_response = self.body;
        result
    }
}

impl Outcome {
    fn typed<T: Model>(self, tool: &str) -> TaskResult<T> {
        self.result.typed(tool, self.answer)
    }
}

impl From<TaskResult<Object>> for Outcome {
    fn from(result: TaskResult<Object>) -> Self {
        Self {
            result,
            answer: None,
        }
    }
}

/// It leaves out the headers, and the URL's path and query, which may hold credentials.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (transport, http) = match &self.0.link {
            Link::Mcp(link) => (Transport::Mcp, &link.http),
            Link::A2a(link) => (Transport::A2a, &link.http),
        };
        f.debug_struct("Client")
            .field("transport", &transport)
            .field("origin", &http.url.origin().ascii_serialization())
            .field("ceiling", &self.0.ceiling)
            .field("server_version", &self.0.server_version)
            .finish_non_exhaustive()
    }
}
