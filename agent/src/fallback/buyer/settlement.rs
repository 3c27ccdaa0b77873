//! What a result does to its operation's record.

use std::time::SystemTime;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Recovery, V3_2};

use super::operation::{doubt, has_no_task, is_read};
use super::{MAX_RACES, secrets};
use crate::accounts::Fate;
use crate::buyer::{TaskResult, fate};
use crate::continuations::log::{OperationLog, OperationRecord};
use crate::continuations::progress::OperationId;
use crate::fallback::rows::{CONTROL_MEDIA_BUY, LIST_PRODUCTS};
use crate::protocol::delivery::Delivery;
use crate::protocol::idempotency::INDEFINITE_CODES;
use crate::protocol::tree::{Lookup, Object};
use crate::store::{Slot, StoreError};

enum Verdict {
    /// The record stays as it is.
    Keep,
    /// The key may be used for another request.
    Free,
    /// Repeats get this result until then.
    Replay(SystemTime),
}

/// Records a result, or frees the key of an operation that came to nothing. `is_polled` says that it is
/// news of the recorded task, and not the answer to one attempt.
pub(super) async fn settle(
    log: &OperationLog,
    id: &OperationId,
    result: &mut TaskResult<Object>,
    is_polled: bool,
) -> Result<(), StoreError> {
    // A key that was freed may have a later operation by now.
    let is_own = |slot: &Slot<OperationRecord>| {
        (slot.value.as_ref()).is_some_and(|it| it.sent_at == id.sent_at && !it.has_ended)
    };
    for _ in 0..MAX_RACES {
        let slot = log.load(&id.name).await?;
        let Some(record) = slot.value.as_ref().filter(|_| is_own(&slot)) else {
            return Ok(());
        };
        let replacement = match judge(log, record, result, is_polled) {
            Verdict::Keep => return Ok(()),
            Verdict::Free => None,
            Verdict::Replay(expiry) => Some((with_answer(record, result)?, expiry)),
        };
        let of_wire_key = match &id.wire_name {
            Some(name) => Some(log.load(name).await?).filter(is_own),
            None => None,
        };
        let changes = [&slot]
            .into_iter()
            .chain(&of_wire_key)
            .map(|slot| match &replacement {
                Some((record, expiry)) => slot.put(record, *expiry),
                None => Ok(slot.remove()),
            });
        let changes = changes.collect::<Result<Vec<_>, _>>()?;
        if log.commit(&changes).await? {
            return Ok(());
        }
    }
    Err(StoreError::unavailable(
        "too many callers changed one operation at once",
    ))
}

/// Also marks a failure that leaves the operation in doubt.
fn judge(
    log: &OperationLog,
    record: &OperationRecord,
    result: &mut TaskResult<Object>,
    is_polled: bool,
) -> Verdict {
    if is_polled && result.is_pending() {
        return Verdict::Keep;
    }
    if is_read(record) {
        return judge_read(log, record, result);
    }
    if came_to_nothing(record, result) {
        if record.attempts == 1 || is_polled {
            return Verdict::Free;
        }
        doubt(record, result);
        return Verdict::Keep;
    }
    match &result.adcp_error {
        // The seller may yet replay a success.
        Some(_) if !is_polled => return Verdict::Keep,
        Some(error) if error.detail("seller_acted").is_none() => doubt(record, result),
        _ => {}
    }
    Verdict::Replay(log.expiry())
}

/// A read is replayed only to give the same continuation, or a brief's task.
fn judge_read(
    log: &OperationLog,
    record: &OperationRecord,
    result: &TaskResult<Object>,
) -> Verdict {
    let report = result.metadata.fallback.as_ref();
    match report.and_then(|report| report.purchase_continuation.as_ref()) {
        Some(continuation) => Verdict::Replay(continuation.expires_at),
        None if !result.is_pending() || has_no_task(result) => Verdict::Free,
        None if record.requested_tool == LIST_PRODUCTS => Verdict::Free,
        None => Verdict::Replay(log.expiry()),
    }
}

/// Whether the seller certainly did not act on this attempt.
fn came_to_nothing(record: &OperationRecord, result: &TaskResult<Object>) -> bool {
    // Only a control knows the id of its buy beforehand.
    if names_a_buy(result) && record.requested_tool != CONTROL_MEDIA_BUY {
        return false;
    }
    let was_stopped = matches!(result.status, TaskStatus::Canceled | TaskStatus::Rejected);
    let Some(error) = &result.adcp_error else {
        let is_question = matches!(
            result.status,
            TaskStatus::InputRequired | TaskStatus::AuthRequired
        );
        return was_stopped || (is_question && has_no_task(result));
    };
    let (delivery, code) = (result.metadata.delivery, error.code());
    let is_understood = match V3_2.recovery(code) {
        Some(_) => !INDEFINITE_CODES.contains(&code),
        None => error.recovery() == Recovery::Correctable,
    };
    let is_refused = matches!(fate(delivery, Some(error), None), Some(Fate::Refused(_)));
    delivery == Delivery::NotSent
        || (was_stopped && error.detail("seller_acted").is_none() && !error.may_have_acted())
        || (is_refused && is_understood)
}

fn names_a_buy(result: &TaskResult<Object>) -> bool {
    let wire = result
        .metadata
        .wire_response
        .as_ref()
        .and_then(Json::as_object);
    let polled = wire.and_then(|task| task.object(&["result"]));
    let mut answers = [result.data.as_ref(), wire, polled].into_iter().flatten();
    answers.any(|answer| answer.text(&["media_buy_id"]).is_some())
}

fn with_answer(
    record: &OperationRecord,
    result: &TaskResult<Object>,
) -> Result<OperationRecord, StoreError> {
    let mut answer = result.clone();
    answer.pending = None;
    let metadata = &mut *answer.metadata;
    let older = (metadata.fallback.as_mut()).and_then(|report| report.response.as_mut());
    let wire = (metadata.wire_response.as_mut()).and_then(Json::as_object_mut);
    (answer.data.iter_mut().chain(older).chain(wire)).for_each(secrets::strip);
    Ok(OperationRecord {
        answer: Some(serde_json::value::to_raw_value(&answer).map_err(StoreError::unavailable)?),
        has_ended: !result.is_pending(),
        ..record.clone()
    })
}
