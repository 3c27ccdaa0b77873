//! Task webhooks (`core/mcp-webhook-payload.json`), in the peer's release.
//!
//! Delivering, retrying, signing and verifying them is the application's job. Sign the bytes that
//! [`encode`] returns, and verify the bytes that you received before you [`decode`] them.

mod delivery;

use adcp::v3_2::{McpWebhookPayload, TaskStatus};
use adcp::{Conversion, Converted, ErrorKind, Loss, Message, Model, Problem, Release, Subject};
use tracing::Level;

use self::delivery::Delivery;
use crate::convert::summary::log_summary;
use crate::convert::tolerance::{self, Tolerance};
use crate::protocol::error::{AdcpError, Issue, Side};
use crate::protocol::negotiation::APPLICATION;
use crate::protocol::payload::{MAJOR_VERSION, Object, VERSION, recast};
use crate::protocol::report::ConversionReport;
use crate::protocol::surrogates::mend_surrogates;
use crate::protocol::warning::Warning;
use crate::protocol::wire_error;

const ENVELOPE: Part = Part {
    schema_path: "core/mcp-webhook-payload.json",
    tool: None,
    pointer: "",
};
const NAME: &str = "webhook";

/// The members of a result that reports an error and nothing more.
const AROUND_AN_ERROR: [&str; 7] = [
    "adcp_error",
    "status",
    "message",
    "context",
    "ext",
    VERSION,
    MAJOR_VERSION,
];

/// A task webhook in 3.2 types.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Webhook {
    /// The notification.
    pub payload: McpWebhookPayload,
    /// What the upgrade lost.
    pub conversion: ConversionReport,
    /// What was [tolerated](crate::Validation::Tolerant) in the body.
    pub warnings: Vec<Warning>,
}

impl Webhook {
    /// The embedded result as the message `T`, if there is one. The payload's own `result` is a
    /// union that is told apart by shape alone, so prefer this. A delivery report is read as a
    /// `GetMediaBuyDeliveryResponse`.
    ///
    /// # Errors
    ///
    /// The seller's own error, if the task ended badly and its result is an `adcp_error` and not a
    /// `T`. Otherwise the webhook is about another tool, or its result does not fit `T`.
    pub fn result<T: Message>(&self) -> Result<Option<T>, AdcpError> {
        let task_type = self.payload.task_type.as_str();
        let is_report = task_type == delivery::TASK_TYPE && T::TOOL == delivery::TOOL;
        if task_type != T::TOOL && !is_report {
            let issue = Issue::new("/task_type", "const", &format!("must be `{}`", T::TOOL));
            return Err(AdcpError::invalid(NAME, Side::Request, &[issue]));
        }
        let Some(result) = &self.payload.result else {
            return Ok(None);
        };
        let misfit = |error| AdcpError::unreadable(T::TOOL, Side::Response, &error);
        let mut result: Object = recast(result).map_err(misfit)?;
        if is_report {
            delivery::complete(&mut result);
        }
        let has_ended_badly = matches!(
            self.payload.status,
            TaskStatus::Failed | TaskStatus::Rejected | TaskStatus::Canceled
        );
        let failure = AdcpError::in_payload(&result).filter(|_| has_ended_badly);
        // Some responses require so little that a lone error would fit them.
        let has_data = (result.iter()).any(|(name, _)| !AROUND_AN_ERROR.contains(&name));
        match (recast(&result), failure) {
            (Ok(_), Some(failure)) if !has_data => Err(failure),
            (Ok(result), _) => Ok(Some(result)),
            (Err(error), failure) => Err(failure.unwrap_or_else(|| misfit(error))),
        }
    }
}

/// Reads a webhook's body for a buyer. `release` is that of the call which started the task. A 3.0
/// webhook may lack its `operation_id`; give the one that you registered it with.
///
/// A 3.0 delivery report, bare or in an envelope, becomes the `result` of a `media_buy_delivery`
/// payload. For a bare one, `idempotency_key` and `task_id` are the body's SHA-256, and `timestamp`
/// is the end of its period. The id of a report's only buy serves as a missing `operation_id`.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the body has a fault in `release` that is not tolerated, or
/// `UNSUPPORTED_FEATURE` if 3.2 cannot carry it.
pub fn decode(
    body: impl AsRef<[u8]>,
    release: Release,
    operation_id: Option<&str>,
) -> Result<Webhook, AdcpError> {
    let mended = mend_surrogates(body.as_ref());
    let body = mended.as_deref().unwrap_or(body.as_ref());
    let mut findings = Findings::default();
    let json = match Delivery::find(body, release) {
        Some(delivery) => delivery.upgrade(body, release, operation_id, &mut findings)?,
        None => upgrade(ENVELOPE, body, release, operation_id, &mut findings)?,
    };
    let Findings {
        losses,
        mut warnings,
    } = findings;
    if mended.is_some() {
        let payload = Object::from_json(body).map_err(unreadable)?;
        warnings.extend(tolerance::broken_texts(&payload, &json));
    }
    let mut conversion = ConversionReport::new(release.into());
    conversion.losses = losses;
    Ok(Webhook {
        payload: McpWebhookPayload::from_json(json).map_err(unreadable)?,
        conversion,
        warnings,
    })
}

/// Writes a webhook's body for a seller. `release` is the [buyer's](crate::Context::release), kept
/// from the call which started the task.
///
/// For 3.0, a `media_buy_delivery` payload becomes its bare report, as that release prescribes. The
/// pointers of the losses are then into the report.
///
/// # Errors
///
/// `VALIDATION_ERROR` if the payload is invalid, or `VERSION_UNSUPPORTED` if `release` cannot
/// carry it.
pub fn encode(
    payload: &McpWebhookPayload,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    let json = write(payload)?;
    match Delivery::find(json.as_bytes(), release) {
        Some(delivery) => delivery.downgrade(release),
        None => downgrade(ENVELOPE, &json, release),
    }
}

/// As [`encode`], but a 3.0 delivery report keeps its envelope. Use it for a buyer that refuses a
/// bare report, as version 6.11 of the TypeScript SDK does.
///
/// # Errors
///
/// As for [`encode`].
pub fn encode_enveloped(
    payload: &McpWebhookPayload,
    release: Release,
) -> Result<Converted<String>, AdcpError> {
    let json = write(payload)?;
    match Delivery::find(json.as_bytes(), release) {
        Some(delivery) => delivery.downgrade_enveloped(release),
        None => downgrade(ENVELOPE, &json, release),
    }
}

/// A valid 3.2 body, with its errors as a seller sends them.
fn write(payload: &McpWebhookPayload) -> Result<String, AdcpError> {
    let mut payload: Object = recast(payload).map_err(unreadable)?;
    wire_error::prepare_tree(&mut payload);
    let json = payload.to_json().map_err(unreadable)?;
    ENVELOPE.validate(APPLICATION, json.as_bytes())?;
    Ok(json)
}

/// What the upgrade of a body's parts lost and read past.
#[derive(Default)]
struct Findings {
    losses: Vec<Loss>,
    warnings: Vec<Warning>,
}

/// Everything that a buyer reads is validated and converted here.
fn upgrade(
    part: Part,
    json: &[u8],
    release: Release,
    operation_id: Option<&str>,
    findings: &mut Findings,
) -> Result<String, AdcpError> {
    let mut conversion = Conversion::new(part.subject(), release, APPLICATION).__negotiated();
    if let Some(id) = operation_id {
        conversion = conversion.operation_id(id);
    }
    let upgraded = Tolerance::Novelties.apply_to(conversion).run(json);
    let upgraded = upgraded.map_err(|error| match part.judge(error.source_problems()) {
        Err(invalid) => invalid,
        Ok(()) if error.kind() == ErrorKind::InvalidInput => unreadable(error),
        Ok(()) => part.unconvertible("UNSUPPORTED_FEATURE", &error),
    })?;
    part.judge(upgraded.report.source_problems())?;
    for mut loss in upgraded.report.losses().iter().cloned() {
        loss.pointer.insert_str(0, part.pointer);
        findings.losses.push(loss);
    }
    (findings.warnings).extend(tolerance::warnings(&upgraded.report, part.pointer));
    Ok(upgraded.value)
}

fn downgrade(part: Part, json: &str, release: Release) -> Result<Converted<String>, AdcpError> {
    let conversion = Conversion::new(part.subject(), APPLICATION, release);
    let body = (conversion.loss_log_level(Level::DEBUG).run(json))
        .map_err(|error| part.unconvertible("VERSION_UNSUPPORTED", &error))?;
    // The conversion has checked its result, unless the source was invalid.
    if !body.report.source_problems().is_empty() {
        part.validate(release, body.value.as_bytes())?;
    }
    log_summary(&body.report);
    Ok(body)
}

/// What is converted in one piece: a whole payload, or a 3.0 delivery report.
#[derive(Clone, Copy)]
struct Part {
    schema_path: &'static str,
    /// The tool whose response it is, if it is one.
    tool: Option<&'static str>,
    /// Where it is in the body.
    pointer: &'static str,
}

impl Part {
    fn subject(self) -> Subject<'static> {
        (self.tool).map_or(Subject::schema(self.schema_path), Subject::response)
    }

    fn validate(self, release: Release, json: &[u8]) -> Result<(), AdcpError> {
        self.judge(&release.validate(self.subject(), json).map_err(unreadable)?)
    }

    fn judge(self, problems: &[Problem]) -> Result<(), AdcpError> {
        let mut problems = problems.to_vec();
        if problems.is_empty() {
            return Ok(());
        }
        for problem in &mut problems {
            problem.pointer.insert_str(0, self.pointer);
        }
        let issues = Issue::list(&problems, Some(self.schema_path));
        Err(AdcpError::invalid(NAME, Side::Request, &issues))
    }

    fn unconvertible(self, code: &str, cause: &adcp::Error) -> AdcpError {
        let pointer = format!("{}{}", self.pointer, cause.pointer());
        let error = AdcpError::unconvertible(code, cause);
        error.with_field(&pointer).with_detail("pointer", pointer)
    }
}

fn unreadable(error: adcp::Error) -> AdcpError {
    AdcpError::unreadable(NAME, Side::Request, &error)
}
