//! Task webhooks (`core/mcp-webhook-payload.json`), in the peer's release.
//!
//! Delivering, retrying, signing and verifying them is the application's job. Sign the bytes that
//! [`encode`] returns, and verify the bytes that you received before you [`decode`] them.

use adcp::v3_2::McpWebhookPayload;
use adcp::{Conversion, Converted, Message, Model, Release, Subject};
use tracing::Level;

use crate::error::{AdcpError, Issue, Side};
use crate::negotiation::APPLICATION;
use crate::payload::recast;
use crate::report::ConversionReport;
use crate::seller::log_summary;

const SCHEMA: &str = "core/mcp-webhook-payload.json";
const NAME: &str = "webhook";

/// A task webhook in 3.2 types.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Webhook {
    /// The notification.
    pub payload: McpWebhookPayload,
    /// What the upgrade lost.
    pub conversion: ConversionReport,
}

impl Webhook {
    /// The embedded result as the message `T`, if there is one. The payload's own `result` is a
    /// union that is told apart by shape alone, so prefer this.
    ///
    /// # Errors
    ///
    /// The webhook is about another tool, or its result does not fit `T`.
    pub fn result<T: Message>(&self) -> Result<Option<T>, AdcpError> {
        if self.payload.task_type.as_str() != T::TOOL {
            let issue = Issue::new("/task_type", "const", &format!("must be `{}`", T::TOOL));
            return Err(AdcpError::invalid(NAME, Side::Request, &[issue]));
        }
        let result = self.payload.result.as_ref().map(recast).transpose();
        result.map_err(|error| AdcpError::unreadable(T::TOOL, Side::Response, &error))
    }
}

/// Reads a webhook's body for a buyer. `release` is that of the call which started the task. A 3.0
/// webhook may lack its `operation_id`; give the one that you registered it with.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the body is invalid in `release`, or `UNSUPPORTED_FEATURE` if 3.2 cannot
/// carry it.
pub fn decode(
    body: impl AsRef<[u8]>,
    release: Release,
    operation_id: Option<&str>,
) -> Result<Webhook, AdcpError> {
    validate(release, body.as_ref())?;
    let mut conversion =
        Conversion::new(Subject::schema(SCHEMA), release, APPLICATION).__negotiated();
    if let Some(id) = operation_id {
        conversion = conversion.operation_id(id);
    }
    let upgraded = (conversion.run(body))
        .map_err(|error| AdcpError::unconvertible("UNSUPPORTED_FEATURE", &error))?;
    let mut conversion = ConversionReport::new(release.into());
    conversion.losses = upgraded.report.losses().to_vec();
    Ok(Webhook {
        payload: McpWebhookPayload::from_json(upgraded.value).map_err(unreadable)?,
        conversion,
    })
}

/// Writes a webhook's body for a seller. `release` is the [buyer's](crate::Context::release), kept
/// from the call which started the task.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the payload is invalid, or `VERSION_UNSUPPORTED` if `release` cannot
/// carry it.
pub fn encode(
    payload: &McpWebhookPayload,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    let json = payload.to_json().map_err(unreadable)?;
    validate(APPLICATION, json.as_bytes())?;
    let conversion = Conversion::new(Subject::schema(SCHEMA), APPLICATION, release);
    let body = (conversion.loss_log_level(Level::DEBUG).run(json))
        .map_err(|error| AdcpError::unconvertible("VERSION_UNSUPPORTED", &error))?;
    log_summary(&body.report);
    Ok(body)
}

fn validate(release: Release, json: &[u8]) -> Result<(), AdcpError> {
    let problems = (release.validate(Subject::schema(SCHEMA), json)).map_err(unreadable)?;
    if problems.is_empty() {
        return Ok(());
    }
    let issues = Issue::list(&problems, Some(SCHEMA));
    Err(AdcpError::invalid(NAME, Side::Request, &issues))
}

fn unreadable(error: adcp::Error) -> AdcpError {
    AdcpError::unreadable(NAME, Side::Request, &error)
}
