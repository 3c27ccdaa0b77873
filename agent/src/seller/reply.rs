//! What a seller sends back.

use adcp::{Json, Model};

use super::Exchange;
use crate::protocol::error::AdcpError;
use crate::protocol::payload::{GET_TASK_STATUS, Lookup, Object, VERSION, list};
use crate::protocol::report::ConversionReport;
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
    pub(crate) fn of_error(error: AdcpError, echo: Option<Json>, report: ConversionReport) -> Self {
        let error = error.into_wire();
        let payload = Object::from([("errors", list([error.clone()]))]);
        Self::failure(error, payload, echo, report)
    }

    /// Turns a call away without dispatching it.
    #[cfg(feature = "server")]
    pub(crate) fn refusing(invocation: &super::Invocation, error: AdcpError) -> Self {
        let request = Object::from_json(&invocation.arguments).unwrap_or_default();
        Self::of_error(error, echo_of(&request), ConversionReport::default())
    }

    /// A handler may also fail by returning its response's error arm. That is not converted either.
    pub(super) fn of_failed_response(
        tool: &str,
        response: &Object,
        exchange: &Exchange,
    ) -> Option<Self> {
        let has_failed = tool != GET_TASK_STATUS && response.text(&["status"]) == Some("failed");
        let mut response = has_failed.then(|| response.clone())?;
        wire_error::prepare_tree(&mut response);
        let error = AdcpError::in_payload(&response)?;
        let (echo, report) = (exchange.echo.clone(), exchange.report.clone());
        Some(Self::failure(error, response, echo, report))
    }

    fn failure(
        error: AdcpError,
        members: Object,
        echo: Option<Json>,
        report: ConversionReport,
    ) -> Self {
        let mut payload = Object::from([("adcp_error", error.clone())]);
        payload.extend(members);
        payload.remove(VERSION);
        let version = report.wire_version.filter(|version| version.is_echoed());
        payload.extend(version.map(|version| (VERSION, version.name())));
        payload.extend(echo.map(|context| ("context", context)));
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

/// The request's `context`, which every reply repeats.
pub(crate) fn echo_of(request: &Object) -> Option<Json> {
    request.object(&["context"]).cloned().map(Json::Object)
}
