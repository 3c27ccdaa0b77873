//! A webhook's body as the shared conversion sees it.

use adcp::Subject;
use adcp_runtime::__private::{AgentOptions, Payload};

use crate::convert;
use crate::convert::part::Part;
use crate::convert::tolerance::Tolerance;
use crate::convert::validation::Validation;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::Exchange;

/// What errors call a webhook, in the place of a tool.
pub(super) const NAME: &str = "webhook";

const SCHEMA_PATH: &str = "core/mcp-webhook-payload.json";

/// A body that converts in one piece.
pub(super) const WHOLE: Part = Part {
    tool: NAME,
    side: Side::Request,
    subject: Subject::schema(SCHEMA_PATH),
    schema_path: Some(SCHEMA_PATH),
    pointer: "",
    validation: Validation::Strict,
};

/// Everything that a buyer reads is validated and converted here.
pub(super) fn upgrade<'a>(
    exchange: &mut Exchange,
    part: Part<'a>,
    payload: Payload,
    operation_id: Option<&'a str>,
) -> Result<Payload, AdcpError> {
    convert::inbound(exchange, part, payload, Tolerance::Novelties, |upgrade| {
        match operation_id {
            Some(id) => upgrade.operation_id(id),
            None => upgrade,
        }
        .negotiated()
    })
}

pub(super) fn unreadable(error: adcp::Error) -> AdcpError {
    WHOLE.unreadable(&error)
}
