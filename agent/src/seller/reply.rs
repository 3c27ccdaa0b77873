//! What a seller sends back.

use adcp::Model;
use adcp_runtime::__private::Payload;

use super::call::OpenCall;
use super::echo::Echo;
use crate::protocol::envelope::{REPLAYED, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::report::ConversionReport;
use crate::protocol::tree::{Object, list};
use crate::protocol::wire_error;

/// The last resort, for an error that cannot be written.
const UNWRITABLE: &str = r#"{"code":"INTERNAL_ERROR","message":"the seller's error could not be written","recovery":"terminal"}"#;

/// A seller's answer in the buyer's release, ready for a transport to frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// The payload: a response, or `{"adcp_error", "errors", "adcp_version", "context"}`.
    pub json: String,
    /// The error as the payload has it, if the call failed.
    pub error: Option<AdcpError>,
    /// Whether the task waits for the buyer, which A2A has a state for.
    pub needs_input: bool,
    /// What the request's conversion lost, and then the response's.
    pub report: ConversionReport,
}

impl Reply {
    pub(super) fn success(call: &mut OpenCall, response: &Payload, needs_input: bool) -> Self {
        Self {
            json: response.to_json(),
            error: None,
            needs_input,
            report: std::mem::take(&mut call.exchange.report),
        }
    }

    pub(super) fn of_error(error: AdcpError, echo: &Echo, report: ConversionReport) -> Self {
        let error = error.into_wire();
        let payload = Object::from([("errors", list([error.clone()]))]);
        Self::failure(error, payload, echo, report)
    }

    /// As [`Self::of_error`], for a call that was opened.
    pub(super) fn of_failed_call(call: OpenCall, error: AdcpError) -> Self {
        let error = error.into_wire();
        let mut payload = Object::from([("errors", list([error.clone()]))]);
        payload.extend(call.is_replayed.then_some((REPLAYED, true)));
        Self::failure(error, payload, &call.echo, call.exchange.report)
    }

    /// Turns a call away without dispatching it.
    #[cfg(feature = "server")]
    pub(crate) fn refusing(invocation: &super::Invocation, error: AdcpError) -> Self {
        let (_, echo) = super::request::parse(adcp::RELEASES, &invocation.arguments);
        Self::of_error(error, &echo, ConversionReport::default())
    }

    /// The reply to a call that was lost with its task.
    #[cfg(feature = "server")]
    pub(crate) fn of_lost_call(error: AdcpError) -> Self {
        Self::of_error(error, &Echo::default(), ConversionReport::default())
    }

    /// A handler may also fail by returning its response's error arm. That is not converted either.
    pub(super) fn of_failed_response(call: &OpenCall, response: &Payload) -> Option<Self> {
        let mut response = (call.has_status(response, "failed")).then(|| response.clone())?;
        wire_error::prepare_within(&mut response).ok()?;
        let error = AdcpError::in_message(response.root())?;
        let (members, report) = (response.root().read().ok()?, call.exchange.report.clone());
        Some(Self::failure(error, members, &call.echo, report))
    }

    fn failure(error: AdcpError, members: Object, echo: &Echo, report: ConversionReport) -> Self {
        let mut payload = Object::from([("adcp_error", error.clone())]);
        payload.extend(members);
        payload.remove(VERSION);
        let version = report.wire_version.filter(|version| version.is_echoed());
        payload.extend(version.map(|version| (VERSION, version.name())));
        echo.add_to_failure(&mut payload);
        let json = (payload.to_json()).unwrap_or_else(|_| {
            format!(r#"{{"adcp_error":{UNWRITABLE},"errors":[{UNWRITABLE}]}}"#)
        });
        Self {
            json,
            error: Some(error),
            needs_input: false,
            report,
        }
    }
}
