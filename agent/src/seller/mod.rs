//! The seller's side of a call, with no I/O: resolve the version, convert, run a handler, and
//! convert back.

mod builder;
mod call;
mod capabilities;
mod context;
pub(crate) mod controller;
mod echo;
pub(crate) mod facade;
mod formats;
pub(crate) mod ledger;
mod origin;
mod posture;
mod reply;
mod request;
mod response;
mod state;
mod subscribers;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use adcp::{Application, Tool};
use adcp_runtime::__private::{Payload, ValueRef};
use futures_util::future::BoxFuture;

pub use self::builder::SellerBuilder;
pub use self::context::{Context, Invocation};
use self::facade::Installed;
use self::formats::SellerFormats;
use self::ledger::Ledger;
pub use self::origin::TaskOrigin;
use self::posture::Posture;
pub use self::reply::Reply;
pub use self::state::State;
use crate::convert::validation::Validation;
use crate::protocol::error::AdcpError;
use crate::protocol::negotiation::Served;
use crate::protocol::text::printable;
use crate::protocol::tools::{LIST_TASKS, unaliased};
use crate::verifier::RequestSigning;

/// A typed handler behind payloads, which are both in the application's release.
type Handler =
    Arc<dyn Fn(ValueRef, Context) -> BoxFuture<'static, Result<Payload, AdcpError>> + Send + Sync>;

/// What answers a tool.
#[derive(Clone, Copy)]
enum Callee<'a> {
    Handler(&'a Handler),
    Facade(&'a Installed),
    Ledger(&'a Ledger),
}

/// An agent's handlers, written against one release and served to buyers of that or an older one.
///
/// It does no I/O and needs no particular async runtime. Put it behind a transport of your own
/// with [`Self::dispatch`], or serve it with this crate's `Server`. Clones share the handlers.
#[derive(Clone)]
pub struct Seller(Arc<SellerState>);

#[derive(Clone)]
struct SellerState {
    name: String,
    served: Served,
    formats: SellerFormats,
    posture: Posture,
    handlers: BTreeMap<&'static str, Handler>,
    facades: Option<Installed>,
    /// Whether the handler of `comply_test_controller` is the library's.
    has_controller: bool,
    ledger: Option<Ledger>,
    /// Those of `get_task_status` and `list_tasks` that the ledger answers.
    polls: Vec<&'static str>,
    /// The tools in scope, by name, each with its description.
    listed: Vec<(Tool, String)>,
    request_validation: Validation,
    response_validation: Validation,
    /// The version of a frozen reporting feed that no served version can read.
    unreadable_feed: Option<String>,
}

impl Seller {
    /// Starts a seller with this name, which peers see. Its handlers take the types of
    /// [`adcp::v3_2`].
    pub fn builder(name: impl Into<String>) -> SellerBuilder {
        SellerBuilder::new(name.into())
    }

    /// As [`Self::builder`], for handlers that take the types of another release, or types from
    /// your own build script. `A` is the marker that was generated with them, such as `App3_1`.
    ///
    /// The seller serves that release and the older ones that were generated with it. A buyer that
    /// names a later release is answered in the newest of those.
    pub fn builder_for<A: Application>(name: impl Into<String>) -> SellerBuilder<A> {
        SellerBuilder::new(name.into())
    }

    /// The name that peers see.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The tools to list, sorted by name, each with its one-line description.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = (Tool, &str)> {
        (self.0.listed.iter()).map(|(tool, description)| (*tool, description.as_str()))
    }

    /// Answers one call in the buyer's release. Every failure is a structured reply, even a
    /// handler's panic.
    ///
    /// Dropping the future cancels the handler, so run a mutation to its end even if its buyer has
    /// gone.
    pub async fn dispatch(&self, invocation: Invocation) -> Reply {
        self.0.dispatch(invocation).await
    }

    /// The rules on signed requests, which a transport of your own must apply before it dispatches.
    pub fn request_signing(&self) -> Option<&RequestSigning> {
        self.0.posture.requests.as_ref()
    }

    /// The tool of this name, as the application's release describes it.
    #[cfg(feature = "server")]
    pub(crate) fn manifest_entry(&self, tool: &str) -> Option<Tool> {
        self.0.served.application().tool(tool)
    }
}

impl SellerState {
    fn find(&self, name: &str) -> Result<(&'static str, Callee<'_>), AdcpError> {
        let tool = match unaliased(name) {
            LIST_TASKS if self.ledger.is_none() => name,
            tool => tool,
        };
        if let Some(ledger) = &self.ledger
            && let Some(tool) = self.polls.iter().find(|own| **own == tool)
        {
            return Ok((tool, Callee::Ledger(ledger)));
        }
        if let Some(facades) = &self.facades
            && let Some(tool) = facades.tools.iter().find(|own| **own == tool)
        {
            return Ok((tool, Callee::Facade(facades)));
        }
        let (tool, handler) =
            (self.handlers.get_key_value(tool)).ok_or_else(|| no_such_tool(name))?;
        Ok((tool, Callee::Handler(handler)))
    }
}

fn no_such_tool(name: &str) -> AdcpError {
    let name = printable(name);
    AdcpError::new(
        "UNSUPPORTED_FEATURE",
        format!("this agent has no tool `{name}`"),
    )
    .with_detail("tool", name)
}

impl fmt::Debug for Seller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Seller")
            .field("name", &self.0.name)
            .field("releases", &self.0.served.releases())
            .field("tools", &self.0.handlers.keys())
            .finish_non_exhaustive()
    }
}
