//! From a handler's response to the buyer's.

use adcp::{Conversion, Direction, Problem, Release, Subject, V3_0};
use adcp_runtime::__private::{AgentOptions, Payload, ValueId, ValueRef};

use super::call::OpenCall;
use super::request::SIGNED_TOOLS;
use super::{SellerState, capabilities, controller};
use crate::convert::outbound;
use crate::convert::part::Part;
use crate::convert::validation::Validation;
use crate::protocol::envelope::{REPLAYED, VERSION};
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Exchange;
use crate::protocol::tools::{GET_CAPABILITIES, GET_TASK_STATUS};
use crate::protocol::wire_error;

pub(super) const CACHEABLE_TOOLS: [&str; 2] = ["get_products", "get_signals"];

impl SellerState {
    /// Adds what a handler need not know: how errors are sent, and which releases are served.
    pub(super) fn complete(
        &self,
        call: &OpenCall,
        response: &mut Payload,
    ) -> Result<(), AdcpError> {
        let tool = call.exchange.tool;
        let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
        if !SIGNED_TOOLS.contains(&tool) {
            wire_error::prepare_within(response).map_err(unreadable)?;
        }
        if tool == GET_CAPABILITIES {
            capabilities::advertise(&self.served, response).map_err(unreadable)?;
            capabilities::promise_replays(&self.served, self.ledger.as_ref(), response)
                .map_err(unreadable)?;
            capabilities::add_defaults(self.facades.as_ref(), response).map_err(unreadable)?;
            self.posture.declare(response).map_err(unreadable)?;
            if self.has_controller && !call.names_release {
                controller::declare_for_oldest(&self.served, response).map_err(unreadable)?;
            }
        }
        Ok(())
    }

    /// Gives a response its envelope, converts it to the buyer's release, and validates it there.
    pub(super) fn downgrade(
        &self,
        call: &mut OpenCall,
        mut response: Payload,
        request: Option<&Payload>,
    ) -> Result<Payload, AdcpError> {
        let part = Part::response(call.exchange.tool, self.response_validation);
        let unreadable = |error| part.unreadable(&error);
        let buyers_release = call.resolution.version.release();
        let is_borrowed = call.exchange.peer != buyers_release;
        let result = is_borrowed.then(|| take_result(&mut response)).flatten();

        let added = call.add_envelope(&mut response).map_err(unreadable)?;
        let response = without_refused(call.exchange.application, part.subject, response, &added);
        let options = |conversion| match request {
            Some(request) => request.as_request_of(Conversion::negotiated(conversion)),
            None => Conversion::negotiated(conversion),
        };
        let mut response = outbound(&mut call.exchange, part, response, options)?.value;

        if is_borrowed {
            response.remove_member(ValueId::ROOT, VERSION);
        }
        if let Some(result) = result {
            call.exchange.peer = buyers_release;
            let result = downgrade_result(&mut call.exchange, response.root(), result)?;
            (response.set_copy(ValueId::ROOT, "result", result.root())).map_err(unreadable)?;
        }
        Ok(response)
    }
}

impl OpenCall {
    /// A poll's `status` is that of the task which it asks about.
    pub(super) fn has_status(&self, response: &Payload, status: &str) -> bool {
        self.exchange.tool != GET_TASK_STATUS && response.root().text(&["status"]) == Some(status)
    }

    /// Returns the members that it added unasked.
    fn add_envelope(&self, response: &mut Payload) -> Result<Vec<&'static str>, adcp::Error> {
        let mut added = Vec::new();
        // 3.0 has neither `adcp_version` nor `cache_scope`, and only a downgrade takes them out.
        let is_versioned = self.exchange.application != V3_0;
        if is_versioned {
            response.set_text(ValueId::ROOT, VERSION, self.resolution.version.name())?;
            added.push(VERSION);
        }
        if response.root().get("status").is_none() {
            response.set_text(ValueId::ROOT, "status", "completed")?;
            added.push("status");
        }
        if self.is_replayed {
            response.set(ValueId::ROOT, REPLAYED, &true)?;
            added.push(REPLAYED);
        }
        // An answer that may be priced for one account is for its handler to scope.
        if is_versioned
            && CACHEABLE_TOOLS.contains(&self.exchange.tool)
            && !self.has_account
            && self.has_status(response, "completed")
            && response.root().get("cache_scope").is_none()
        {
            response.set_text(ValueId::ROOT, "cache_scope", "public")?;
        }
        self.echo.add_to(response)?;
        Ok(added)
    }
}

pub(super) fn take_result(task: &mut Payload) -> Option<Payload> {
    let result = task.root().get("result")?.id();
    let copy = task.clone().into_subtree(result);
    task.remove(result);
    Some(copy)
}

/// Converts the result of a polled task for a release that has no polling of its own.
pub(super) fn downgrade_result(
    exchange: &mut Exchange,
    task: ValueRef,
    result: Payload,
) -> Result<Payload, AdcpError> {
    let tool = task.text(&["task_type"]);
    let Some(tool) = tool.and_then(|name| exchange.application.tool(name)) else {
        return Ok(result);
    };
    let status = task.text(&["status"]).unwrap_or_default();
    let part = Part {
        subject: Subject::message(tool.name(), status.parse().unwrap_or(Direction::Response)),
        pointer: "/result",
        ..Part::response(tool.name(), Validation::Off)
    };
    let converted = outbound(exchange, part, result, |conversion| {
        conversion.negotiated().for_result_of(status)
    });
    Ok(converted?.value)
}

/// A few responses are closed objects with no room for the envelope. For one that is invalid, this
/// finds the best form that lacks one of the added members, or all of them: a valid one, or else
/// one whose problems are all the handler's.
pub(super) fn without_refused(
    application: Release,
    subject: Subject,
    mut response: Payload,
    added: &[&str],
) -> Payload {
    let is_ours = |problem: &Problem| {
        (problem.pointer.strip_prefix('/')).is_some_and(|name| added.contains(&name))
    };
    let badness = |form: &mut Payload| {
        let problems = form.validate(application, subject).ok()?;
        Some((problems.iter().any(is_ours), problems.len()))
    };
    let Some(own @ (_, 1..)) = badness(&mut response) else {
        return response;
    };
    let all = (added.len() > 1).then_some(added);
    let forms = added.chunks(1).rev().chain(all).filter_map(|members| {
        let mut plainer = response.clone();
        for member in members {
            plainer.remove_member(ValueId::ROOT, member);
        }
        Some((badness(&mut plainer)?, plainer))
    });
    match forms.min_by_key(|(badness, _)| *badness) {
        Some((least, plainer)) if least < own => plainer,
        _ => response,
    }
}
