//! The steps of a seller's call.

use std::panic::AssertUnwindSafe;

use adcp::{Recovery, Release, Tool};
use adcp_runtime::__private::{Payload, siblings};
use futures_util::FutureExt;

use super::echo::Echo;
use super::ledger::Keyed;
use super::{Callee, Context, Invocation, Reply, SellerState};
use super::{request, subscribers};
use crate::protocol::envelope::VERSION;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::Resolution;
use crate::protocol::report::ConversionReport;

/// An older form of their response repeats a part of the request.
const ANSWERED_FROM_REQUEST: [&str; 1] = ["check_governance"];

/// A call whose tool and version are known. It outlasts the step that fails, for the reply's sake.
pub(super) struct OpenCall {
    pub exchange: Exchange,
    pub resolution: Resolution,
    pub echo: Echo,
    pub has_account: bool,
    pub names_release: bool,
    /// Whether its handler has succeeded.
    is_handled: bool,
    /// Whether its answer is that of an earlier call.
    pub is_replayed: bool,
}

/// A response in the application's release, and its request if converting it needs that.
pub(super) type Handled = (Payload, Option<Payload>);

impl SellerState {
    /// The request is parsed once, in `open`, and the response is written once, in `Reply::success`.
    async fn answer(
        &self,
        call: &mut OpenCall,
        callee: Callee<'_>,
        invocation: Invocation,
        mut request: Payload,
    ) -> Result<Reply, AdcpError> {
        let tool = call.exchange.tool;
        if let Callee::Ledger(ledger) = callee {
            let context = Context::new(
                tool,
                invocation,
                call.resolution,
                call.exchange.report.clone(),
            );
            return Box::pin(self.answer_poll(ledger, call, context, request)).await;
        }
        self.admit(call)?;
        if let Some(mut refusal) = subscribers::refusal(&call.exchange, &mut request)? {
            self.complete(call, &mut refusal)?;
            let refusal = self.downgrade(call, refusal, None)?;
            return Ok(Reply::success(call, &refusal, false));
        }
        let mut keyed = (self.ledger.as_ref()).and_then(|_| Keyed::of(&call.exchange, &request));
        let caller = invocation.identity.as_ref().map(|caller| caller.id());
        let mut formats = (self.formats).begin(&mut call.exchange, caller, &mut request);
        let mut request = self.upgrade(call, request)?;
        if let Some(keyed) = &mut keyed {
            keyed.add_upgraded(&request)?;
        }
        let mut translated = Ok(());
        match (&mut formats, callee) {
            (Some(formats), Callee::Handler(_)) => {
                translated = formats.before_handler(&mut call.exchange, &mut request);
                if let (Some(keyed), Ok(())) = (&mut keyed, &translated) {
                    keyed.add_upgraded(&request)?;
                }
            }
            // A facade finds formats in the products themselves, which no replica need remember.
            (Some(formats), _) => call.exchange.report.creative_dialect = formats.0.dialect(),
            (None, _) => {}
        }

        let context = Context::new(
            tool,
            invocation,
            call.resolution,
            call.exchange.report.clone(),
        );
        let (mut response, request) = match &self.ledger {
            Some(ledger) => {
                Box::pin(self.run_once(ledger, call, callee, context, request, keyed, translated))
                    .await?
            }
            None => {
                translated?;
                self.run(call, callee, context, request).await?
            }
        };
        if let Some(failure) = Reply::of_failed_response(call, &response) {
            return Ok(failure);
        }
        call.is_handled = true;

        self.complete(call, &mut response)?;
        if let Some(formats) = &mut formats {
            formats.after_handler(&call.exchange, &mut response)?;
        }
        let needs_input = call.has_status(&response, "input-required");
        let response = self.downgrade(call, response, request.as_ref())?;
        Ok(Reply::success(call, &response, needs_input))
    }

    /// Runs the handler, or the facade that calls one.
    pub(super) async fn run(
        &self,
        call: &mut OpenCall,
        callee: Callee<'_>,
        context: Context,
        request: Payload,
    ) -> Result<Handled, AdcpError> {
        match callee {
            Callee::Handler(handler) => {
                let handling = handler(request.root(), context);
                let is_needed = ANSWERED_FROM_REQUEST.contains(&call.exchange.tool);
                let request = is_needed.then_some(request);
                Ok((handling.await?, request))
            }
            Callee::Facade(facades) => {
                let answering = facades.answer(self, &mut call.exchange, &context, &request);
                // Boxed, so that the future of every other call stays small.
                Ok((Box::pin(answering).await?, None))
            }
            Callee::Ledger(_) => Err(super::no_such_tool(call.exchange.tool)),
        }
    }

    /// Runs the steps, and makes a reply of whatever ends them.
    pub(super) async fn dispatch(&self, invocation: Invocation) -> Reply {
        let (mut call, callee, request) = match self.open(&invocation) {
            Ok(opened) => opened,
            Err(refusal) => return *refusal,
        };
        let answered = AssertUnwindSafe(self.answer(&mut call, callee, invocation, request));
        let outcome = answered
            .catch_unwind()
            .await
            .unwrap_or_else(|_| Err(panicked()));
        outcome.unwrap_or_else(|mut error| {
            if call.is_handled {
                error = after_handler(call.exchange.application, call.exchange.tool, error);
            }
            Reply::of_failed_call(call, error)
        })
    }

    /// Parses the request, finds its handler and resolves its version.
    fn open(&self, invocation: &Invocation) -> Result<(OpenCall, Callee<'_>, Payload), Box<Reply>> {
        let application = self.served.application();
        let (request, echo) = request::parse(siblings(application), &invocation.arguments);
        let resolve = |tool, request: &Payload| {
            (self.served).resolve(invocation.transport, tool, request.root())
        };
        let refuse = |error, wire_version| {
            let report = ConversionReport {
                wire_version,
                ..ConversionReport::default()
            };
            Box::new(Reply::of_error(error, &echo, report))
        };
        let (tool, callee) = self.find(&invocation.tool).map_err(|error| {
            // The refusal of a tool echoes the version too.
            let resolution = (request.as_ref().ok()).and_then(|request| resolve("", request).ok());
            refuse(error, resolution.map(|resolution| resolution.version))
        })?;
        let request = request
            .map_err(|error| refuse(AdcpError::unreadable(tool, Side::Request, &error), None))?;
        let resolution = resolve(tool, &request).map_err(|error| refuse(error, None))?;

        let exchange = Exchange::new(Role::Seller, tool, application, resolution.version);
        let call = OpenCall {
            exchange,
            resolution,
            echo,
            has_account: request.root().get("account").is_some(),
            names_release: request.root().get(VERSION).is_some(),
            is_handled: false,
            is_replayed: false,
        };
        Ok((call, callee, request))
    }
}

pub(super) fn panicked() -> AdcpError {
    tracing::error!(target: "adcp::seller", "a handler panicked");
    AdcpError::new(
        "INTERNAL_ERROR",
        "the seller failed while handling the request",
    )
}

/// Marks an error that came after the handler had acted, so that the buyer does not buy again.
pub(super) fn after_handler(application: Release, tool: &str, error: AdcpError) -> AdcpError {
    tracing::error!(target: "adcp::seller", "a handler's response was not sent: {error}");
    let error = error.with_detail("handler_completed", true);
    let is_mutating = application.tool(tool).is_some_and(Tool::is_mutating);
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
