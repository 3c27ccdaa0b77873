//! What the clones of a client share. It knows the application's release, and none of its types.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use adcp::{AccountKeys, Release};

use super::cache::Cache;
use super::discovery::Discovery;
use super::pins::Pins;
use super::signer::RequestSigner;
use super::{a2a, mcp};
use crate::accounts::AccountRegistry;
use crate::buyer::{CallOptions, Outgoing};
use crate::fallback::OperationLog;
use crate::formats::Formats;
use crate::net::fault::Fault;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::WireVersion;
use crate::wire::answer::Answer;

pub(super) struct Connection {
    pub link: Link,
    /// The release that the application is written against.
    pub application: Release,
    pub ceiling: Release,
    pub server_version: Option<WireVersion>,
    pub timeout: Duration,
    pub poll_interval: Duration,
    pub discovery: Cache<Discovery>,
    pub tools: Cache<BTreeSet<String>>,
    pub pins: Pins,
    pub signer: Option<Arc<RequestSigner>>,
    /// The name under which the seller last answered a poll.
    pub poll_tool: Mutex<Option<&'static str>>,
    pub accounts: AccountRegistry,
    pub account_keys: AccountKeys,
    pub operations: OperationLog,
    /// With the name that this seller's routes are kept under.
    pub formats: (Formats, String),
    pub before_send: Option<BeforeSend>,
}

pub(super) type BeforeSend = Box<dyn Fn(&Outgoing) -> Result<(), AdcpError> + Send + Sync>;

pub(super) enum Link {
    Mcp(mcp::Link),
    A2a(a2a::Link),
}

/// One tool call, as a transport sends it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub tool: &'a str,
    pub arguments: &'a str,
    pub is_mutating: bool,
    /// Discovery has none.
    pub release: Option<Release>,
    pub timeout: Duration,
    /// Holds the A2A task to resume. Discovery has none, and stays out of the A2A conversation.
    pub options: Option<&'a CallOptions>,
}

impl Connection {
    /// Sends a call or a poll. A client that signs must first know what the seller wants signed.
    pub async fn call_tool(&self, request: Request<'_>) -> Result<Answer, Fault> {
        self.prepare_signer().await.map_err(Fault::unsent)?;
        self.link.call(request).await
    }

    pub async fn prepare_signer(&self) -> Result<(), AdcpError> {
        if self.signer.as_ref().is_some_and(|it| it.needs_discovery()) {
            Box::pin(self.discovery()).await?;
        }
        Ok(())
    }
}

impl Link {
    pub async fn call(&self, request: Request<'_>) -> Result<Answer, Fault> {
        match self {
            Self::Mcp(link) => link.call(request).await,
            Self::A2a(link) => link.call(request).await,
        }
    }
}
