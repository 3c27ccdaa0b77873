//! Delivery reports in 3.0, which has no task type for them and posts them with no envelope.

use adcp::{Converted, Json, Model, Release, V3_1};
use ring::digest::{SHA256, digest};

use super::{ENVELOPE, Findings, Part, downgrade, unreadable, upgrade};
use crate::protocol::error::AdcpError;
use crate::protocol::payload::{Lookup, Object};

pub(super) const TASK_TYPE: &str = "media_buy_delivery";
pub(super) const TOOL: &str = "get_media_buy_delivery";

const ROWS: &str = "media_buy_deliveries";

/// A task type that every release has, under which an envelope with no result converts.
const STAND_IN: &str = "get_creative_delivery";

/// A report, and its envelope if it has one.
pub(super) struct Delivery {
    envelope: Option<Object>,
    report: Object,
}

impl Delivery {
    /// The report in a webhook's body, if `release` has no task type for it.
    pub fn find(body: &[u8], release: Release) -> Option<Self> {
        if release >= V3_1 {
            return None;
        }
        let mut body = Object::from_json(body).ok()?;
        let (report, envelope) = match body.get("task_type").map(Json::as_str) {
            None => (Json::Object(body), None),
            Some(Some(TASK_TYPE)) => (body.remove("result")?, Some(body)),
            Some(_) => return None,
        };
        match report {
            Json::Object(report) if report.get(ROWS).is_some() => Some(Self { envelope, report }),
            _ => None,
        }
    }

    /// The 3.2 payload.
    pub fn upgrade(
        self,
        body: &[u8],
        release: Release,
        operation_id: Option<&str>,
        findings: &mut Findings,
    ) -> Result<String, AdcpError> {
        let part = self.part();
        let report = upgrade(
            part,
            write(&self.report)?.as_bytes(),
            release,
            None,
            findings,
        )?;
        let mut envelope = (self.envelope).unwrap_or_else(|| envelope_of(&self.report, body));
        envelope.insert("task_type", STAND_IN);
        let operation_id = operation_id.or_else(|| match self.report.items(&[ROWS]) {
            [only] => only.text(&["media_buy_id"]),
            _ => None,
        });
        let envelope = write(&envelope)?;
        let envelope = upgrade(
            ENVELOPE,
            envelope.as_bytes(),
            release,
            operation_id,
            findings,
        )?;

        let mut payload = Object::from_json(envelope).map_err(unreadable)?;
        payload.insert("task_type", TASK_TYPE);
        payload.insert("result", Json::from_json(report).map_err(unreadable)?);
        write(&payload)
    }

    /// The bare report in `release`.
    pub fn downgrade(&self, release: Release) -> Result<Converted<String>, AdcpError> {
        let mut report = self.report.clone();
        complete(&mut report);
        let mut body = downgrade(self.part(), &write(&report)?, release)?;
        // A report is not a task, so it leaves without the status that it was lent.
        if self.report.get("status").is_none() {
            let mut report = Object::from_json(&body.value).map_err(unreadable)?;
            report.remove("status");
            body.value = write(&report)?;
        }
        Ok(body)
    }

    /// The report in `release`, in its envelope. 3.0's is open, so the later members can stay.
    pub fn downgrade_enveloped(self, release: Release) -> Result<Converted<String>, AdcpError> {
        let mut body = self.downgrade(release)?;
        let mut envelope = self.envelope.unwrap_or_default();
        envelope.insert("result", Json::from_json(&body.value).map_err(unreadable)?);
        body.value = write(&envelope)?;
        Ok(body)
    }

    fn part(&self) -> Part {
        Part {
            schema_path: "media-buy/get-media-buy-delivery-response.json",
            tool: Some(TOOL),
            pointer: if self.envelope.is_some() {
                "/result"
            } else {
                ""
            },
        }
    }
}

/// Makes a report a response of the tool, which differs in having a `status`.
pub(super) fn complete(report: &mut Object) {
    if report.get("status").is_none() {
        report.insert("status", "completed");
    }
}

/// A retry repeats the body, so the body's digest serves as the key of a bare report.
fn envelope_of(report: &Object, body: &[u8]) -> Object {
    let key = hex::encode(digest(&SHA256, body));
    let end = report.text(&["reporting_period", "end"]);
    Object::from([
        ("idempotency_key", key.as_str()),
        ("task_id", &key),
        ("status", "completed"),
        ("timestamp", end.unwrap_or_default()),
    ])
}

fn write(message: &Object) -> Result<String, AdcpError> {
    message.to_json().map_err(unreadable)
}
