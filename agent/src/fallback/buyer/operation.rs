//! Keeps a repeated call from acting twice.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use adcp::v3_2::TaskStatus;
use adcp::{Json, Map, Recovery, V3_2};

use super::answer::into_outcome;
use super::job::Job;
use super::route::Route;
use super::{Line, MAX_RACES, secrets};
use crate::accounts::Fate;
use crate::buyer::{Outcome, Outgoing, Pending, TaskResult, fate};
use crate::continuations::log::{OperationLog, OperationRecord};
use crate::continuations::progress::{OperationId, Progress};
use crate::fallback::rows::{GET_PRODUCTS, LIST_PRODUCTS};
use crate::formats::Dialect;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;
use crate::store::{Change, Slot, StoreError, digest};

/// A repeat must arrive within the window, by the seller's clock.
const WINDOW_MARGIN: Duration = Duration::from_secs(120);

/// A seller may give these after it has acted, or while it is acting.
const INDEFINITE_CODES: [&str; 4] = [
    "COMMITTED_RESOURCE_PURGED",
    "IDEMPOTENCY_EXPIRED",
    "IDEMPOTENCY_IN_FLIGHT",
    "SERVICE_UNAVAILABLE",
];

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
        let id = OperationId { name, hash };
        Ok(Some(Self { id, slot }))
    }

    pub fn record(&self) -> Option<&OperationRecord> {
        self.slot.value.as_ref()
    }

    pub fn first(
        &self,
        log: &OperationLog,
        job: &Job,
        route: &Route,
        outgoing: &Outgoing,
    ) -> Result<Change, AdcpError> {
        let dialect = outgoing.exchange.report.creative_dialect;
        let record = OperationRecord {
            key: job.key().unwrap_or_default().to_owned(),
            hash: self.id.hash.clone(),
            requested_tool: job.name().to_owned(),
            sent_tool: route.tool.name().to_owned(),
            version: route.version.to_string(),
            has_canonical_formats: dialect.map(|dialect| dialect == Dialect::Canonical),
            losses: route.losses.clone(),
            sent_at: SystemTime::now(),
            replay_window: route.replay_window,
            attempts: 1,
            terms: Exact(secrets::terms(job)),
            answer: None,
            has_ended: false,
        };
        Ok(self.slot.put(&record, log.expiry())?)
    }

    pub fn again(
        &self,
        log: &OperationLog,
        job: &Job,
        earlier: &OperationRecord,
    ) -> Result<Change, AdcpError> {
        let record = OperationRecord {
            hash: self.id.hash.clone(),
            attempts: earlier.attempts.saturating_add(1),
            terms: Exact(secrets::terms(job)),
            ..earlier.clone()
        };
        Ok(self.slot.put(&record, log.expiry())?)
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
        match job.prepare(line, route, Vec::new()).await {
            Ok(mut outgoing) => {
                outgoing.progress = Some(Arc::new(job.progress(route, Some(entry))));
                result.pending = Some(Pending::Sent(Arc::new(outgoing)));
            }
            Err(refused) => result.metadata.poll_error = refused.result.adcp_error,
        }
    }
    into_outcome(job.call.application, route.tool, result, None)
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

/// Records a result, or frees the key of an operation that came to nothing. `is_polled` says that it is
/// news of the recorded task, and not the answer to one attempt.
pub(super) async fn settle(
    log: &OperationLog,
    progress: &Progress,
    result: &mut TaskResult<Object>,
    is_polled: bool,
) -> Result<(), StoreError> {
    let Some(id) = &progress.operation else {
        return Ok(());
    };
    for _ in 0..MAX_RACES {
        let slot = log.load(&id.name).await?;
        let open = (slot.value.as_ref()).filter(|it| it.hash == id.hash && !it.has_ended);
        let Some(record) = open else {
            return Ok(());
        };
        let change = if let Some(expiry) = expiry_of_answer(log, record, result) {
            if is_polled && result.is_pending() {
                return Ok(());
            }
            slot.put(&with_answer(record, result)?, expiry)?
        } else if is_read(record) {
            slot.remove()
        } else if !came_to_nothing(result) {
            return Ok(());
        } else if record.attempts == 1 || is_polled {
            slot.remove()
        } else {
            doubt(record, result);
            return Ok(());
        };
        if log.commit(&[change]).await? {
            return Ok(());
        }
    }
    Err(StoreError::unavailable(
        "too many callers changed one operation at once",
    ))
}

/// Until when a result is to be replayed, if at all. A read is replayed only to give the same
/// continuation or task.
fn expiry_of_answer(
    log: &OperationLog,
    record: &OperationRecord,
    result: &TaskResult<Object>,
) -> Option<SystemTime> {
    if result.is_failed() || is_question(result) {
        return None;
    }
    if !is_read(record) || (result.is_pending() && record.requested_tool != LIST_PRODUCTS) {
        return Some(log.expiry());
    }
    let continuation = result
        .metadata
        .fallback
        .as_ref()?
        .purchase_continuation
        .as_ref()?;
    Some(continuation.expires_at)
}

fn with_answer(
    record: &OperationRecord,
    result: &TaskResult<Object>,
) -> Result<OperationRecord, StoreError> {
    let mut answer = result.clone();
    answer.pending = None;
    let metadata = &mut *answer.metadata;
    let older = (metadata.fallback.as_mut()).and_then(|report| report.response.as_mut());
    let wire = metadata
        .wire_response
        .as_mut()
        .and_then(Json::as_object_mut);
    (answer.data.iter_mut().chain(older).chain(wire)).for_each(secrets::strip);
    Ok(OperationRecord {
        answer: Some(serde_json::value::to_raw_value(&answer).map_err(StoreError::unavailable)?),
        has_ended: !result.is_pending(),
        ..record.clone()
    })
}

/// Whether the seller certainly did not act on this attempt.
fn came_to_nothing(result: &TaskResult<Object>) -> bool {
    let Some(error) = &result.adcp_error else {
        return is_question(result);
    };
    let (delivery, code) = (result.metadata.delivery, error.code());
    let is_understood = match V3_2.recovery(code) {
        Some(_) => !INDEFINITE_CODES.contains(&code),
        None => error.recovery() == Recovery::Correctable,
    };
    let has_ended = matches!(result.status, TaskStatus::Canceled | TaskStatus::Rejected)
        && error.detail("seller_acted").is_none();
    let is_refused = matches!(fate(delivery, Some(error), None), Some(Fate::Refused(_)));
    delivery == Delivery::NotSent || has_ended || (is_refused && is_understood)
}

/// The seller wants something of the caller, and keeps no task meanwhile.
fn is_question(result: &TaskResult<Object>) -> bool {
    let metadata = &result.metadata;
    matches!(
        result.status,
        TaskStatus::InputRequired | TaskStatus::AuthRequired
    ) && metadata.task_id.is_none()
        && metadata.a2a_task_id.is_none()
}

/// Sending it twice spends nothing.
fn is_read(record: &OperationRecord) -> bool {
    [GET_PRODUCTS, LIST_PRODUCTS].contains(&record.sent_tool.as_str())
}
