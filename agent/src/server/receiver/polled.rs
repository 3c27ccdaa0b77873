//! A polled result, as the webhook that would have brought it.

use adcp::{Json, Model, Speaks};

use crate::buyer::TaskResult;
use crate::protocol::idempotency::idempotency_key;
use crate::protocol::tree::{Lookup, Object, list};
use crate::webhook::Webhook;

/// It is `None` unless the seller has said how the task ended.
pub(super) fn webhook_of<A: Speaks<T>, T: Model>(
    operation_id: &str,
    polled: &TaskResult<T>,
) -> Result<Option<Webhook<A>>, adcp::Error> {
    let metadata = &polled.metadata;
    let Some(task_id) = metadata.task_id.as_deref().filter(|_| !polled.is_pending()) else {
        return Ok(None);
    };
    // A result also fails when a completed task cannot be read, and that must not stand as its end.
    let stated = (metadata.wire_response.as_ref())
        .filter(|task| task.text(&["task_id"]) == Some(task_id))
        .and_then(|task| task.text(&["status"]));
    let (status, result): (_, Option<Json>) = match (&polled.data, stated) {
        (Some(data), _) if !polled.is_failed() => (polled.status.as_str(), Some(data.cast()?)),
        (_, Some(status @ ("failed" | "rejected" | "canceled"))) => {
            let arm = polled.adcp_error.clone().map(|error| {
                Json::from(Object::from([
                    ("status", Json::from("failed")),
                    ("errors", list([error.clone()])),
                    ("adcp_error", error.into()),
                ]))
            });
            (status, arm)
        }
        _ => return Ok(None),
    };
    let mut payload = Object::from([
        ("idempotency_key", idempotency_key().as_str()),
        ("operation_id", operation_id),
        ("task_id", task_id),
        ("task_type", A::TOOL),
        ("status", status),
        ("timestamp", &format!("{:.3}", jiff::Timestamp::now())),
    ]);
    payload.extend(result.map(|result| ("result", result)));
    Ok(Some(Webhook {
        payload: payload.cast()?,
        conversion: metadata.conversion.clone(),
        warnings: metadata.warnings.clone(),
    }))
}
