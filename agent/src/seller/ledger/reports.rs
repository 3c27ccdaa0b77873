//! Delivery reports, which the application supplies and the outbox carries.

use std::time::SystemTime;

use adcp::{Json, Model, Release, Subject, V3_1};
use adcp_runtime::__private::{Payload, siblings};
use serde::Deserialize;

use super::Ledger;
use super::hooks::{Recipe, damaged};
use crate::convert::part::Part;
use crate::convert::validation::Validation;
use crate::outbox::{Kind, Reporting};
use crate::protocol::digest::canonical_digest;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::tree::{Lookup, Object};
use crate::seller::TaskOrigin;
use crate::seller::origin::unreadable;
use crate::store::{Change, MAX_RACES, StoreError, contended, milliseconds};
use crate::tasks::timestamp;
use crate::webhook::REPORT_TASK_TYPE;

const SCHEMA_PATH: &str = "media-buy/media-buy-delivery-webhook-result.json";

/// What a `get_media_buy_delivery` response may have, and a report does not take from it.
const LEFT_OUT: [&str; 6] = [
    "aggregated_totals",
    "status",
    "sequence_number",
    "context",
    VERSION,
    MAJOR_VERSION,
];

impl Ledger {
    /// Sends a delivery report to the `reporting_webhook` that `caller` last registered for a buy,
    /// and gives its `sequence_number`. It is `None`, and nothing is sent, if there is none.
    ///
    /// `report` is a `get_media_buy_delivery` response about that buy alone. Its `notification_type`
    /// is `scheduled` unless it has one. The same report twice in a row is sent once, so it is safe
    /// to repeat this after an error.
    ///
    /// # Errors
    ///
    /// `VALIDATION_ERROR` if the report is invalid or about another buy, or the store failed.
    pub async fn report_delivery(
        &self,
        caller: Option<&str>,
        media_buy_id: &str,
        report: &impl Model,
    ) -> Result<Option<u64>, AdcpError> {
        let application = self.seller()?.served.application();
        let report = checked(application, media_buy_id, report)?;
        let digest = canonical_digest(&report.clone().into())?;
        for _ in 0..MAX_RACES {
            let slot = Reporting::load(self.records(), caller, media_buy_id).await?;
            let Some(mut reporting) = slot.value.clone() else {
                return Ok(None);
            };
            if reporting.last_report.as_ref() == Some(&digest) {
                return Ok(Some(reporting.sequence));
            }
            reporting.sequence += 1;
            reporting.last_report = Some(digest.clone());
            let payload = envelope(&reporting, media_buy_id, report.clone())?;
            let recipe = Recipe {
                origin: TaskOrigin {
                    release: reporting.release.clone(),
                    caller: caller.map(str::to_owned),
                    shape: None,
                },
                is_operation_lent: false,
            };
            let to = &reporting.registration;
            let mut event = (self.event(media_buy_id, Kind::Report, to, payload, &recipe)).await?;
            event.sequence = reporting.sequence;
            let changes = [reporting.kept_in(&slot)?, event.enqueue(self.records())?];
            if self.records().commit(&changes).await? {
                return Ok(Some(reporting.sequence));
            }
        }
        Err(contended())
    }

    /// What ties a call's `reporting_webhook`, if it had one, to the buy that it made or changed.
    pub(super) async fn subscribe(
        &self,
        reporting: Option<&serde_json::Value>,
        caller: Option<&str>,
        media_buy_id: &str,
    ) -> Result<Option<Change>, StoreError> {
        let Some(reporting) = reporting else {
            return Ok(None);
        };
        let reporting = Reporting::deserialize(reporting).map_err(damaged)?;
        (reporting
            .subscribe(self.records(), caller, media_buy_id)
            .await)
            .map(Some)
    }
}

fn checked(application: Release, buy: &str, report: &impl Model) -> Result<Object, AdcpError> {
    let mut report: Object = report.cast().map_err(unreadable)?;
    for name in LEFT_OUT {
        report.remove(name);
    }
    if report.get("notification_type").is_none() {
        report.insert("notification_type", "scheduled");
    }
    // A row of another buy may be another buyer's.
    let rows = report.items(&["media_buy_deliveries"]);
    if (rows.iter()).any(|row| row.text(&["media_buy_id"]) != Some(buy)) {
        let message = "a delivery report must be about its own buy alone";
        return Err(AdcpError::new("VALIDATION_ERROR", message).with_field("/media_buy_deliveries"));
    }
    let mut part = Part::response("get_media_buy_delivery", Validation::Strict);
    if application >= V3_1 {
        (part.subject, part.schema_path) = (Subject::schema(SCHEMA_PATH), Some(SCHEMA_PATH));
    }
    let mut payload = Payload::of(siblings(application), &report).map_err(unreadable)?;
    part.validate(application, &mut payload)?;
    Ok(report)
}

fn envelope(reporting: &Reporting, buy: &str, mut report: Object) -> Result<Object, AdcpError> {
    let mut payload = Object::from([
        ("operation_id", buy),
        ("task_id", &format!("{buy}_{}", reporting.sequence)),
        ("task_type", REPORT_TASK_TYPE),
        ("status", "completed"),
        ("timestamp", &timestamp(milliseconds(SystemTime::now()))),
    ]);
    if let Some(context) = &reporting.context {
        let context = Json::from_json(context).map_err(unreadable)?;
        payload.insert("context", context.clone());
        report.insert("context", context);
    }
    report.insert("sequence_number", reporting.sequence);
    payload.insert("result", report);
    Ok(payload)
}
