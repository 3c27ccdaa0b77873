//! Calls that may go through an older tool.

use std::collections::BTreeSet;
use std::sync::Arc;

use adcp::v3_2::{CreateMediaBuyResponse, LegacyPurchaseContinuationInput};
use adcp::{App3_2, Application, Json, Map, Model};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Client;
use super::connection::Connection;
use super::discovery::Discovery;
use crate::accounts::AccountRegistry;
use crate::buyer::{Call, CallOptions, Metadata, Outcome, Outgoing, TaskData, TaskResult};
use crate::fallback::buyer::{self, Declared, Line};
use crate::fallback::{FallbackOptions, FallsBack, OperationLog, Response};
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;

impl Client {
    /// Calls one of 3.2's buying tools, or the older tool that it replaces if the seller lacks it.
    ///
    /// What the older tool cannot say is refused before anything is sent, and so is a purchase whose
    /// weaker guarantees the options do not accept. Each call with an `idempotency_key` is recorded
    /// in the client's [`OperationLog`], so repeating it resumes it. The [`fallback`](crate::fallback)
    /// module has an example.
    pub async fn call_or_fall_back<R: FallsBack>(
        &self,
        request: &R,
        options: FallbackOptions,
    ) -> TaskResult<Response<R::Response, R::View>> {
        let call = Call::of_model(App3_2::RELEASE, R::TOOL, request, options.call.clone());
        self.run_or_fall_back(call, &options).await
    }

    /// Buys with a [`PurchaseContinuation`](crate::fallback::PurchaseContinuation), by sending the
    /// input's `legacy_create_request` in the release that the products were seen in.
    ///
    /// That request may be written in 3.2. A token serves one operation, and repeating the same input
    /// resumes that, even once the token has expired.
    pub async fn redeem(
        &self,
        input: &LegacyPurchaseContinuationInput,
        options: CallOptions,
    ) -> TaskResult<CreateMediaBuyResponse> {
        let connection = &*self.connection;
        buyer::redeem(connection, App3_2::RELEASE, input.cast(), options).await
    }
}

impl<A: Application> Client<A> {
    /// As [`Client::call_or_fall_back`], from a tool's name and the JSON of its request.
    /// [`Metadata::fallback`] says which tool's response the data is.
    ///
    /// Any other tool than the new buying tools is called as by [`Self::call_json`].
    pub async fn call_json_or_fall_back(
        &self,
        tool: &str,
        request: impl AsRef<[u8]>,
        options: FallbackOptions,
    ) -> TaskResult<Map<Json>> {
        let call = Call::of_json(A::RELEASE, tool, request.as_ref(), options.call.clone());
        self.run_or_fall_back(call, &options).await
    }

    /// As [`Client::redeem`], from the JSON of the input.
    pub async fn redeem_json(
        &self,
        input: impl AsRef<[u8]>,
        options: CallOptions,
    ) -> TaskResult<Map<Json>> {
        let input = Map::from_json(input);
        buyer::redeem(&*self.connection, A::RELEASE, input, options).await
    }

    /// What the client has sent to this seller in calls that may fall back.
    pub fn operations(&self) -> &OperationLog {
        &self.connection.operations
    }

    async fn run_or_fall_back<T: TaskData>(
        &self,
        call: Result<Call, AdcpError>,
        options: &FallbackOptions,
    ) -> TaskResult<T> {
        let connection = &*self.connection;
        match call {
            Ok(call) if buyer::is_new_tool(call.tool) => {
                buyer::call(connection, call, options).await.typed()
            }
            Ok(call) => connection.call(call).boxed().await.typed(),
            Err(error) => TaskResult::failed_locally(error, Metadata::default()),
        }
    }
}

impl Line for Connection {
    fn log(&self) -> &OperationLog {
        &self.operations
    }

    fn registry(&self) -> &AccountRegistry {
        &self.accounts
    }

    fn version_for<'a>(
        &'a self,
        call: &'a mut Call,
    ) -> BoxFuture<'a, Result<WireVersion, AdcpError>> {
        self.negotiate(call).boxed()
    }

    fn declared(&self) -> BoxFuture<'_, Result<Declared, AdcpError>> {
        let declared = |discovered: Result<Arc<Discovery>, _>| match discovered {
            Ok(discovery) => Ok(Declared::by(&discovery.capabilities)),
            // Such a seller need not answer discovery. It has then promised nothing.
            Err(_) if self.server_version.is_some() => Ok(Declared::default()),
            Err(error) => Err(error),
        };
        self.discovery().map(declared).boxed()
    }

    fn tools(&self) -> BoxFuture<'_, Result<Arc<BTreeSet<String>>, AdcpError>> {
        self.live_tools().boxed()
    }

    fn fill_in<'a>(
        &'a self,
        call: &'a mut Call,
        version: WireVersion,
    ) -> BoxFuture<'a, Result<(), AdcpError>> {
        self.inform(call, version).boxed()
    }

    fn transmit<'a>(&'a self, outgoing: &'a Outgoing) -> BoxFuture<'a, Outcome> {
        (self
            .exchange(outgoing)
            .map(|(Ok(outcome) | Err(outcome))| outcome))
        .boxed()
    }
}
