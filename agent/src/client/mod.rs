//! A buyer's connection to one seller.

mod a2a;
mod builder;
mod cache;
mod call;
mod connection;
mod continuity;
mod discovery;
mod fallback;
mod keys;
mod mcp;
mod pins;
mod polling;
mod rpc;
mod signer;
mod stream;
mod tools;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use adcp::{App3_2, Application, Json, Map, Model, Speaks};

pub use self::builder::ClientBuilder;
use self::connection::{Connection, Link};
pub use self::keys::KeyFetcher;
use crate::buyer::{Call, CallOptions, Metadata, TaskResult};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::{Transport, assert_is_request_of};

/// A buyer's connection to one seller, of any release. Requests and responses are always in the
/// release of `A`, which is 3.2 unless the client is made by [`Client::builder_for`].
///
/// A request is sent at most once. Clones share the connections and what has been discovered, and
/// may call at the same time.
pub struct Client<A = App3_2> {
    connection: Arc<Connection>,
    application: PhantomData<fn() -> A>,
}

impl Client {
    /// Starts a client of the seller at `url`. For MCP that is the endpoint, which usually ends in
    /// `/mcp`. For A2A it is the address that has the agent card under it.
    pub fn builder(transport: Transport, url: &str) -> ClientBuilder {
        Self::builder_for(transport, url)
    }

    /// As [`Self::builder`], for the types of another release, or those from your own build script.
    /// `A` is the marker that was generated with them, such as `App3_1`.
    pub fn builder_for<A: Application>(transport: Transport, url: &str) -> ClientBuilder<A> {
        ClientBuilder::new(transport, url)
    }
}

impl<A: Application> Client<A> {
    /// Sends any request of the application's release, such as those in [`adcp::v3_2`], in the best
    /// release that the seller has.
    pub async fn call<R: Model>(&self, request: &R) -> TaskResult<A::Response>
    where
        A: Speaks<R>,
    {
        self.call_with(request, CallOptions::new()).await
    }

    /// As [`Self::call`], with options.
    pub async fn call_with<R: Model>(
        &self,
        request: &R,
        options: CallOptions,
    ) -> TaskResult<A::Response>
    where
        A: Speaks<R>,
    {
        const { assert_is_request_of::<A, R>() };
        let call = Call::of_model(self.connection.application, A::TOOL, request, options);
        self.run(call).await
    }

    /// As [`Self::call_with`], from a tool's name and the JSON of its request.
    pub async fn call_json(
        &self,
        tool: &str,
        request: impl AsRef<[u8]>,
        options: CallOptions,
    ) -> TaskResult<Map<Json>> {
        let call = Call::of_json(self.connection.application, tool, request.as_ref(), options);
        self.run(call).await
    }

    /// Ends the MCP session, if the seller keeps one. A later call opens another.
    pub async fn close(&self) {
        if let Link::Mcp(link) = &self.connection.link {
            link.close(self.connection.timeout).await;
        }
    }

    async fn run<T: Model>(&self, call: Result<Call, AdcpError>) -> TaskResult<T> {
        match call {
            Ok(call) => self.connection.call(call).await.typed(),
            Err(error) => TaskResult::failed_locally(error, Metadata::default()),
        }
    }
}

impl<A> Clone for Client<A> {
    fn clone(&self) -> Self {
        Self {
            connection: self.connection.clone(),
            application: PhantomData,
        }
    }
}

/// It leaves out the headers, and the URL's path and query, which may hold credentials.
impl<A> fmt::Debug for Client<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (transport, http) = match &self.connection.link {
            Link::Mcp(link) => (Transport::Mcp, &link.http),
            Link::A2a(link) => (Transport::A2a, &link.http),
        };
        f.debug_struct("Client")
            .field("transport", &transport)
            .field("origin", &http.url.origin().ascii_serialization())
            .field("ceiling", &self.connection.ceiling)
            .field("server_version", &self.connection.server_version)
            .finish_non_exhaustive()
    }
}
