//! Where a higher layer answers tools that have no handler, by calling the handlers of others.

use std::sync::Arc;
use std::time::Instant;

use adcp::{Json, LossClass, LossReason, Release, Tool};
use adcp_runtime::__private::{Payload, siblings};
use futures_util::future::BoxFuture;
use tracing::Level;

use super::call::after_handler;
use super::{Context, SellerState};
use crate::formats::OfferedFormats;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Exchange;
use crate::protocol::identity::peer_name;
use crate::protocol::negotiation::sibling;
use crate::protocol::tree::Object;

/// Whether a tool has a handler that may run.
pub(crate) type IsHandled<'a> = &'a dyn Fn(&str) -> bool;

/// Every message here is in the application's release.
pub(crate) trait Facades: Send + Sync {
    /// The tools that it answers. One that has a handler is answered by way of that handler.
    fn tools(&self, is_handled: IsHandled) -> Vec<&'static str>;

    /// The other tools whose handlers it may run to answer `tool`.
    fn successors(&self, tool: &str) -> &'static [&'static str];

    /// The members of `media_buy` that the capabilities get, unless they have their own.
    fn capabilities(&self, is_handled: IsHandled) -> Object;

    fn answer<'a>(
        &'a self,
        backend: Backend<'a>,
        request: Object,
    ) -> BoxFuture<'a, Result<Object, AdcpError>>;

    /// Rewrites a task's notification by the [`Errand::shape`] of the call that started it.
    fn reshape<'a>(
        &'a self,
        backend: Backend<'a>,
        shape: &'a str,
        task: Object,
    ) -> BoxFuture<'a, Result<Object, AdcpError>>;
}

/// A seller's facades, and what they came to with its handlers and its scope.
#[derive(Clone)]
pub(super) struct Installed {
    pub facades: Arc<dyn Facades>,
    pub tools: Vec<&'static str>,
    pub capabilities: Object,
}

impl Installed {
    /// Each tool that is answered, with each other tool whose handler it may run.
    pub fn detours(&self) -> Vec<(&'static str, &'static str)> {
        let of = |old: &'static str| {
            self.facades
                .successors(old)
                .iter()
                .map(move |new| (old, *new))
        };
        self.tools.iter().copied().flat_map(of).collect()
    }
}

/// What a facade tells the handler that it calls.
#[derive(Clone, Debug)]
pub(crate) struct Errand {
    pub old_tool: &'static str,
    pub brief: Option<String>,
    pub deadline: Option<Instant>,
    /// The facade's own account of how a late result is to be rewritten.
    pub shape: Option<String>,
}

/// The seller as a facade sees it during one call.
pub(crate) struct Backend<'a> {
    pub(super) seller: &'a SellerState,
    pub(super) exchange: &'a mut Exchange,
    /// The exchange of a poll may have borrowed a later one.
    pub(super) release: Release,
    pub(super) caller: Option<&'a str>,
    /// A webhook is written outside any call, so no handler can run for it.
    pub(super) context: Option<&'a Context>,
}

impl Backend<'_> {
    /// The tool that the buyer called.
    pub fn tool(&self) -> &'static str {
        self.exchange.tool
    }

    pub fn application(&self) -> Release {
        self.exchange.application
    }

    pub fn buyers_release(&self) -> Release {
        sibling(self.application(), self.release).unwrap_or(self.release)
    }

    /// A name for the caller, which all anonymous ones share.
    pub fn caller(&self) -> String {
        peer_name(self.caller)
    }

    pub fn can_run(&self, tool: &str) -> bool {
        self.context.is_some() && self.seller.handlers.contains_key(tool)
    }

    pub fn formats_of(&self, product: &Json) -> OfferedFormats {
        (self.seller.formats.formats).offered(self.application(), self.caller(), product)
    }

    /// Reports what one tool could not take over from the other. A facade refuses what binds.
    pub fn lose(&mut self, pointer: String, reason: LossReason) {
        let (tool, hop) = (self.tool(), [self.application(); 2]);
        let class = LossClass::Advisory;
        (self.exchange.report).lose(tool, hop, pointer, reason, class, Level::DEBUG);
    }

    pub async fn run(
        &self,
        tool: &str,
        request: &Payload,
        errand: Option<Errand>,
    ) -> Result<Object, AdcpError> {
        let (Some(context), Some((&tool, handler))) =
            (self.context, self.seller.handlers.get_key_value(tool))
        else {
            return Err(super::no_such_tool(tool));
        };
        let mut recovered = None;
        if let Some(entry) = context.entry()
            && self.application().tool(tool).is_some_and(Tool::is_mutating)
        {
            entry.note_errand(
                tool,
                errand.as_ref().and_then(|errand| errand.shape.clone()),
            );
            recovered = entry.recover(tool).await;
        }
        let response = match recovered {
            Some(outcome) => outcome?,
            None => {
                let context = context.on_errand(tool, errand, self.exchange.report.clone());
                handler(request.root(), context).await?
            }
        };
        (response.root().read()).map_err(|error| {
            self.after_handler(AdcpError::unreadable(tool, Side::Response, &error))
        })
    }

    /// Marks a failure that came after a handler had acted.
    pub fn after_handler(&self, error: AdcpError) -> AdcpError {
        after_handler(self.application(), self.tool(), error)
    }
}

impl Installed {
    pub async fn answer(
        &self,
        seller: &SellerState,
        exchange: &mut Exchange,
        context: &Context,
        request: &Payload,
    ) -> Result<Payload, AdcpError> {
        let (tool, application) = (exchange.tool, exchange.application);
        let request = (request.root().read())
            .map_err(|error| AdcpError::unreadable(tool, Side::Request, &error))?;
        let backend = Backend {
            seller,
            exchange,
            release: context.release(),
            caller: context.caller(),
            context: Some(context),
        };
        let response = self.facades.answer(backend, request).await?;
        Payload::of(siblings(application), &response).map_err(|error| {
            let error = AdcpError::unreadable(tool, Side::Response, &error);
            after_handler(application, tool, error)
        })
    }
}
