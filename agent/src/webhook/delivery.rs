//! Delivery reports in 3.0, which has no task type for them and posts them with no envelope.

use std::convert::identity;

use adcp::{Converted, Map, Release, Subject, V3_1};
use adcp_runtime::__private::{Payload, ValueId};
use ring::digest::{SHA256, digest};

use super::body::{self, WHOLE, unreadable};
use crate::convert;
use crate::convert::part::Part;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;

pub(crate) const TASK_TYPE: &str = "media_buy_delivery";
pub(super) const TOOL: &str = "get_media_buy_delivery";

const ROWS: &str = "media_buy_deliveries";

/// A task type that every release has, under which an envelope with no result converts.
const STAND_IN: &str = "get_creative_delivery";

/// Where a report stands in its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    Bare,
    Enveloped,
}

impl Framing {
    /// The framing of the report in a body, if `release` has no task type for it.
    pub fn of(body: &Payload, release: Release) -> Option<Self> {
        let body = Some(body.root()).filter(|_| lacks_task_type(release))?;
        let (framing, report) = match body.get("task_type").map(|it| it.text(&[])) {
            None => (Self::Bare, body),
            Some(Some(TASK_TYPE)) => (Self::Enveloped, body.get("result")?),
            Some(_) => return None,
        };
        report.get(ROWS).map(|_| framing)
    }

    fn part(self) -> Part<'static> {
        Part {
            subject: Subject::response(TOOL),
            schema_path: Some("media-buy/get-media-buy-delivery-response.json"),
            pointer: match self {
                Self::Bare => "",
                Self::Enveloped => "/result",
            },
            ..WHOLE
        }
    }
}

/// Upgrades a report and its envelope apart, and gives them as one payload.
pub(super) fn upgrade(
    exchange: &mut Exchange,
    body: Payload,
    framing: Framing,
    operation_id: Option<&str>,
    bare_key: Option<&str>,
) -> Result<Payload, AdcpError> {
    let (mut envelope, report) = match framing {
        Framing::Bare => (envelope_of(exchange, &body, bare_key)?, body),
        Framing::Enveloped => split(body),
    };
    let operation_id = (operation_id.or_else(|| only_buy(&report))).map(str::to_owned);
    let report = body::upgrade(exchange, framing.part(), report, None)?;

    set_task_type(&mut envelope, STAND_IN)?;
    let mut envelope = body::upgrade(exchange, WHOLE, envelope, operation_id.as_deref())?;
    set_task_type(&mut envelope, TASK_TYPE)?;
    join(envelope, &report)
}

/// Validates an application's payload, and downgrades its report. 3.0's envelope is open, so one that
/// is kept can keep its later members too.
pub(super) fn downgrade(
    exchange: &mut Exchange,
    mut payload: Payload,
    framing: Framing,
) -> Result<Converted<Payload>, AdcpError> {
    validate(exchange.application, &mut payload)?;
    let (envelope, mut report) = split(payload);
    let is_lent = lend_status(&mut report).map_err(unreadable)?;
    let mut sent = convert::outbound(exchange, Framing::Enveloped.part(), report, identity)?;
    // A report is not a task, so it leaves without the status that it was lent.
    if is_lent {
        sent.value.remove_member(ValueId::ROOT, "status");
    }
    if framing == Framing::Enveloped {
        sent.value = join(envelope, &sent.value)?;
    }
    Ok(sent)
}

/// Makes a report a response of the tool, which differs in having a `status`. It says whether the
/// report had none.
pub(super) fn lend_status(report: &mut Payload) -> Result<bool, adcp::Error> {
    let has_none = report.root().get("status").is_none();
    if has_none {
        report.set_text(ValueId::ROOT, "status", "completed")?;
    }
    Ok(has_none)
}

fn lacks_task_type(release: Release) -> bool {
    release < V3_1
}

/// An application on 3.0 uses the task type too, though its schema does not list it.
fn validate(application: Release, payload: &mut Payload) -> Result<(), AdcpError> {
    if !lacks_task_type(application) {
        return WHOLE.validate(application, payload);
    }
    let (mut envelope, _) = split(payload.clone());
    set_task_type(&mut envelope, STAND_IN)?;
    WHOLE.validate(application, &mut envelope)
}

/// An envelope without its result, and that result.
fn split(body: Payload) -> (Payload, Payload) {
    let mut envelope = body.clone();
    let result = envelope.remove_member(ValueId::ROOT, "result");
    (envelope, body.into_subtree(result.unwrap_or(ValueId::ROOT)))
}

fn join(mut envelope: Payload, report: &Payload) -> Result<Payload, AdcpError> {
    (envelope.set_copy(ValueId::ROOT, "result", report.root())).map_err(unreadable)?;
    Ok(envelope)
}

fn set_task_type(envelope: &mut Payload, task_type: &str) -> Result<ValueId, AdcpError> {
    (envelope.set_text(ValueId::ROOT, "task_type", task_type)).map_err(unreadable)
}

/// A retry repeats the body, so the body's digest serves as the key of a bare report.
fn envelope_of(
    exchange: &Exchange,
    report: &Payload,
    key: Option<&str>,
) -> Result<Payload, AdcpError> {
    let of_bytes = || hex::encode(digest(&SHA256, report.source().as_bytes()));
    let key = key.map_or_else(of_bytes, str::to_owned);
    let end = report.root().text(&["reporting_period", "end"]);
    let members = Map::<String>::from([
        ("idempotency_key", key.as_str()),
        ("task_id", &key),
        ("status", "completed"),
        ("timestamp", end.unwrap_or_default()),
    ]);
    Payload::of(exchange.releases(), &members).map_err(unreadable)
}

fn only_buy(report: &Payload) -> Option<&str> {
    let mut rows = report.root().items(&[ROWS]);
    let only = rows.next().filter(|_| rows.next().is_none())?;
    only.text(&["media_buy_id"])
}
