//! Keeps a repeated call from acting twice.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adcp::{Json, Map, Recovery};

use super::answer::into_outcome;
use super::job::Job;
use super::redemption::REQUEST;
use super::route::Route;
use super::{Line, secrets};
use crate::buyer::{Outcome, Outgoing, Pending, TaskResult};
use crate::continuations::log::{OperationLog, OperationRecord};
use crate::continuations::progress::OperationId;
use crate::fallback::rows::{GET_PRODUCTS, LIST_PRODUCTS};
use crate::formats::Dialect;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;
use crate::store::{Change, Slot, StoreError, digest};

/// A repeat must arrive within the window, by the seller's clock.
const WINDOW_MARGIN: Duration = Duration::from_secs(120);

/// What was sent under an idempotency key, and what came of it. For a purchase through an older tool,
/// this is the only snapshot of its terms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// The tool that the seller was sent.
    pub sent_tool: String,
    /// The release that it was sent in.
    pub sent_version: String,
    /// When it was first sent.
    pub sent_at: SystemTime,
    /// The caller's request, less its credentials, its webhooks and its `context`.
    pub request: Map<Json>,
    /// The seller's latest answer, likewise. With none, nobody knows whether the seller acted. To
    /// follow a pending one, repeat the call.
    pub result: Option<TaskResult<Map<Json>>>,
}

impl OperationLog {
    /// The operation with this key. One that the seller refused for certain leaves no record.
    ///
    /// # Errors
    ///
    /// The store cannot be read.
    pub async fn operation(&self, idempotency_key: &str) -> Result<Option<Operation>, StoreError> {
        let Some(record) = self.load(&digest(&[idempotency_key])).await?.value else {
            return Ok(None);
        };
        Ok(Some(Operation {
            result: stored_answer(&record)?,
            sent_tool: record.sent_tool,
            sent_version: record.version,
            sent_at: record.sent_at,
            request: record.terms.0,
        }))
    }
}

/// The place of a job's record, as it was when the job looked.
pub(super) struct Entry {
    pub id: OperationId,
    slot: Slot<OperationRecord>,
}

impl Entry {
    /// A job with no key has no record.
    pub async fn open(log: &OperationLog, job: &Job<'_>) -> Result<Option<Self>, AdcpError> {
        let Some(key) = job.key() else {
            return Ok(None);
        };
        let hash = secrets::hash(job)?;
        // Sellers ignore a listing's key, so callers use one for many pages.
        let name = match job.name() {
            LIST_PRODUCTS => digest(&[key, &hash]),
            _ => digest(&[key]),
        };
        let slot = log.load(&name).await?;
        let wire_key = job
            .call
            .idempotency_key()
            .filter(|wire_key| *wire_key != key);
        let id = OperationId {
            name,
            wire_name: wire_key.map(|wire_key| digest(&[wire_key])),
            hash,
            sent_at: (slot.value.as_ref()).map_or_else(SystemTime::now, |record| record.sent_at),
        };
        Ok(Some(Self { id, slot }))
    }

    pub fn record(&self) -> Option<&OperationRecord> {
        self.slot.value.as_ref()
    }

    /// The changes that record a first attempt.
    pub async fn first(
        &self,
        log: &OperationLog,
        job: &Job<'_>,
        route: &Route,
        outgoing: &Outgoing,
    ) -> Result<Vec<Change>, AdcpError> {
        let dialect = outgoing.exchange.report.creative_dialect;
        let record = OperationRecord {
            key: job.key().unwrap_or_default().to_owned(),
            hash: self.id.hash.clone(),
            requested_tool: job.name().to_owned(),
            sent_tool: route.tool.name().to_owned(),
            version: route.version.to_string(),
            has_canonical_formats: dialect.map(|dialect| dialect == Dialect::Canonical),
            losses: route.losses.clone(),
            sent_at: self.id.sent_at,
            replay_window: route.replay_window,
            attempts: 1,
            terms: Exact(secrets::terms(job)),
            answer: None,
            has_ended: false,
        };
        let mut changes = vec![self.slot.put(&record, log.expiry())?];
        if let Some(name) = &self.id.wire_name {
            let slot = log.load(name).await?;
            // A repeat that has just won the race has written both rows, and the commit will say so.
            if slot
                .value
                .as_ref()
                .is_some_and(|other| other.hash != record.hash)
            {
                return Err(
                    AdcpError::key_conflict().with_field(format!("{REQUEST}/idempotency_key"))
                );
            }
            changes.push(slot.put(&record, log.expiry())?);
        }
        Ok(changes)
    }

    /// The changes that record another.
    pub fn again(
        &self,
        log: &OperationLog,
        job: &Job,
        earlier: &OperationRecord,
    ) -> Result<Vec<Change>, AdcpError> {
        let record = OperationRecord {
            hash: self.id.hash.clone(),
            attempts: earlier.attempts.saturating_add(1),
            terms: Exact(secrets::terms(job)),
            ..earlier.clone()
        };
        Ok(vec![self.slot.put(&record, log.expiry())?])
    }
}

pub(super) fn stored_answer(
    record: &OperationRecord,
) -> Result<Option<TaskResult<Object>>, StoreError> {
    let answer = record.answer.as_ref();
    (answer
        .map(|answer| serde_json::from_str(answer.get()))
        .transpose())
    .map_err(|_| StoreError::damaged("the answer to an operation cannot be read"))
}

/// Answers a repeat from its record. A pending task can be polled again.
pub(super) async fn replay(
    line: &dyn Line,
    job: &Job<'_>,
    entry: &Entry,
    route: &Route,
    mut result: TaskResult<Object>,
) -> Outcome {
    if let Some(data) = &mut result.data {
        data.insert("replayed", true);
        let context = job.call.request.root().get("context");
        data.extend(context.and_then(|context| Some(("context", context.read::<Json>().ok()?))));
    }
    if result.is_pending() {
        match job.take_up(line, route).await {
            Ok(mut outgoing) => {
                outgoing.progress = Some(Arc::new(job.progress(route, Some(entry))));
                result.pending = Some(Pending::Sent(Arc::new(outgoing)));
            }
            Err(error) => result.metadata.poll_error = Some(error),
        }
    }
    into_outcome(job.call.application, route.tool, result, None)
}

/// Whether it is pending, and only a repeat of the request can ask after it.
pub(super) fn has_no_task(result: &TaskResult<Object>) -> bool {
    let metadata = &result.metadata;
    result.is_pending() && metadata.task_id.is_none() && metadata.a2a_task_id.is_none()
}

/// A mutation with no recorded answer goes again only while the seller promises to replay it, by what
/// it said then and by what it says now.
pub(super) async fn check_resend(
    line: &dyn Line,
    record: &OperationRecord,
) -> Result<(), AdcpError> {
    if is_read(record) {
        return Ok(());
    }
    let window = record
        .replay_window
        .min(line.declared().await?.replay_window);
    // Another machine's clock may be ahead of this one.
    let age = record.sent_at.elapsed().unwrap_or_default();
    let message = match window {
        Some(window) if age.saturating_add(WINDOW_MARGIN) < window => return Ok(()),
        Some(_) => "the seller's replay window has passed",
        None => "the seller does not promise to replay it",
    };
    let message = format!("this request was sent before and has no recorded answer, and {message}");
    Err(AdcpError::new("INVALID_STATE", message).with_field("/idempotency_key"))
}

/// Marks the failure of a repeat, which says nothing of what an earlier attempt did.
pub(super) fn doubt<T>(record: &OperationRecord, result: &mut TaskResult<T>) {
    let Some(error) = result.adcp_error.take_if(|_| !is_read(record)) else {
        return;
    };
    result.metadata.delivery = Delivery::Unknown;
    let error = (error.with_recovery(Recovery::Terminal))
        .with_detail("may_have_reached_seller", true)
        .with_suggestion(
            "An earlier attempt may have acted. Look with `get_media_buys` before you use another key.",
        );
    result.adcp_error = Some(error);
}

/// Sending it twice spends nothing.
pub(super) fn is_read(record: &OperationRecord) -> bool {
    [GET_PRODUCTS, LIST_PRODUCTS].contains(&record.sent_tool.as_str())
}
