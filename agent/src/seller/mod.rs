//! The seller's side of a call, with no I/O: resolve the version, convert, run a handler, and
//! convert back.

mod builder;
mod capabilities;
mod context;
mod formats;
mod reply;
mod request;
mod response;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use adcp::{Json, Model, Recovery, Tool};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub use self::builder::SellerBuilder;
pub use self::context::{Context, Invocation};
use adcp_runtime::__private::Payload;

use self::formats::SellerFormats;
pub use self::reply::Reply;
use crate::convert::validation::Validation;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::negotiation::{APPLICATION, Served};
use crate::protocol::payload::{GET_CAPABILITIES, GET_TASK_STATUS, Object, printable};
use crate::protocol::report::ConversionReport;
use crate::protocol::wire_error;

/// The older names of `get_task_status`, by which other SDKs poll. They are served and not listed.
const POLLING_ALIASES: [&str; 2] = ["tasks_get", "tasks/get"];

/// A typed handler behind JSON: it takes a 3.2 request, and gives a 3.2 response.
type Handler =
    Box<dyn Fn(&str, Context) -> BoxFuture<'static, Result<Object, AdcpError>> + Send + Sync>;

/// An agent's handlers, written against 3.2 and served to buyers of every release.
///
/// It does no I/O and needs no particular async runtime. Put it behind a transport of your own
/// with [`Self::dispatch`], or serve it with this crate's `Server`. Clones share the handlers.
#[derive(Clone)]
pub struct Seller(Arc<SellerState>);

struct SellerState {
    name: String,
    served: Served,
    formats: SellerFormats,
    handlers: BTreeMap<&'static str, Handler>,
    /// The tools in scope, by name, each with its description.
    listed: Vec<(Tool, String)>,
    request_validation: Validation,
    response_validation: Validation,
    /// The version of a frozen reporting feed that no served version can read.
    unreadable_feed: Option<String>,
}

impl Seller {
    /// Starts a seller with this name, which peers see.
    pub fn builder(name: impl Into<String>) -> SellerBuilder {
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
        let mut exchange = Exchange::default();
        let answered = AssertUnwindSafe(self.0.answer(invocation, &mut exchange));
        let outcome = answered.catch_unwind().await.unwrap_or_else(|_| {
            tracing::error!(target: "adcp::seller", "a handler panicked");
            Err(AdcpError::new(
                "INTERNAL_ERROR",
                "the seller failed while handling the request",
            ))
        });
        let outcome = outcome.map_err(|error| match exchange.completed_tool {
            Some(tool) => after_handler(tool, error),
            None => error,
        });
        outcome.unwrap_or_else(|error| Reply::of_error(error, exchange.echo, exchange.report))
    }
}

/// What every reply to a call carries, whichever stage ends it.
#[derive(Default)]
struct Exchange {
    /// The request's `context`.
    echo: Option<Json>,
    report: ConversionReport,
    /// The tool, once its handler has succeeded.
    completed_tool: Option<&'static str>,
}

impl SellerState {
    async fn answer(
        &self,
        invocation: Invocation,
        exchange: &mut Exchange,
    ) -> Result<Reply, AdcpError> {
        let request = Object::from_json(&invocation.arguments);
        exchange.echo = request.as_ref().ok().and_then(reply::echo_of);
        let (tool, handler) = self.find(&invocation.tool).inspect_err(|_| {
            // The refusal of a tool echoes the version too.
            let resolve = |request| self.served.resolve(invocation.transport, "", request).ok();
            let resolution = request.as_ref().ok().and_then(resolve);
            exchange.report.wire_version = resolution.map(|resolution| resolution.version);
        })?;
        let mut request =
            request.map_err(|error| AdcpError::unreadable(tool, Side::Request, &error))?;
        let resolution = self.served.resolve(invocation.transport, tool, &request)?;
        let version = resolution.version;
        exchange.report = ConversionReport::new(version);
        self.admit(tool, version)?;

        let has_account = request.get("account").is_some();
        let caller = invocation.identity.as_ref();
        let role = crate::protocol::exchange::Role::Seller;
        let application = crate::protocol::negotiation::APPLICATION;
        let mut call = crate::protocol::exchange::Exchange::new(role, tool, application, version);
        let unreadable = |error| AdcpError::unreadable(tool, Side::Request, &error);
        let mut tape = Payload::of(call.releases(), &request).map_err(unreadable)?;
        let mut translation = self.formats.begin(&mut call, caller, &mut tape);
        request = tape.root().read().map_err(unreadable)?;
        exchange.report = call.report.clone();
        let mut upgraded = self.upgrade(tool, version, request, &mut exchange.report)?;
        if let Some(translation) = &mut translation {
            let mut tape = Payload::parse(call.releases(), upgraded).map_err(unreadable)?;
            let translated = translation.before_handler(&mut call, &mut tape);
            exchange.report.creative_dialect = call.report.creative_dialect;
            translated?;
            upgraded = tape.to_json();
        }
        let context = Context::new(invocation, resolution, exchange.report.clone());
        let mut response = handler(&upgraded, context).await?;

        if let Some(failure) = Reply::of_failed_response(tool, &response, exchange) {
            return Ok(failure);
        }
        exchange.completed_tool = Some(tool);
        if !request::SIGNED_TOOLS.contains(&tool) {
            wire_error::prepare_tree(&mut response);
        }
        if let Some(translation) = &mut translation {
            let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
            let mut tape = Payload::of(call.releases(), &response).map_err(unreadable)?;
            translation.after_handler(&call, &mut tape)?;
            response = tape.root().read().map_err(unreadable)?;
        }
        if tool == GET_CAPABILITIES {
            capabilities::advertise(&self.served, &mut response);
        }
        let defaults = response::Defaults {
            version,
            request: &upgraded,
            has_account,
            echo: exchange.echo.as_ref(),
        };
        self.downgrade(tool, response, &defaults, &mut exchange.report)
    }

    fn find(&self, name: &str) -> Result<(&'static str, &Handler), AdcpError> {
        let is_alias = POLLING_ALIASES.contains(&name);
        let tool = if is_alias { GET_TASK_STATUS } else { name };
        let (tool, handler) = self.handlers.get_key_value(tool).ok_or_else(|| {
            let name = printable(name);
            AdcpError::new(
                "UNSUPPORTED_FEATURE",
                format!("this agent has no tool `{name}`"),
            )
            .with_detail("tool", name)
        })?;
        Ok((tool, handler))
    }
}

/// Marks an error that came after the handler had acted, so that the buyer does not buy again.
fn after_handler(tool: &str, error: AdcpError) -> AdcpError {
    tracing::error!(target: "adcp::seller", "a handler's response was not sent: {error}");
    let error = error.with_detail("handler_completed", true);
    let is_mutating = APPLICATION.tool(tool).is_some_and(Tool::is_mutating);
    // A read that only this release cannot carry may succeed in another.
    if !is_mutating && error.code() != "VALIDATION_ERROR" {
        return error;
    }
    // A named place would invite the buyer to correct its request and send it again.
    error.with_recovery(Recovery::Terminal).edited(|members| {
        members.remove("field");
        members.remove("issues");
    })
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
