//! JSON-RPC batches, which only MCP 2025-03-26 has.

use http::{HeaderMap, StatusCode};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::gate::{Admitted, Owed};
use super::mcp::{Endpoint, REVISION_HEADER};
use crate::protocol::error::AdcpError;
use crate::wire::rpc::{self, Envelope, Frame, Refusal};

/// That revision has no header yet, so a request without one is taken for it.
pub(super) fn is_batch(headers: &HeaderMap, body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"[")
        && (headers.get_all(REVISION_HEADER).iter()).all(|name| name == "2025-03-26")
}

/// Runs the requests in order. Each fails alone, and a notification gets no entry.
pub(super) async fn answer(endpoint: &Endpoint, admitted: &Admitted) -> Result<Frame, Refusal> {
    let gate = &endpoint.gate;
    let items = split(&admitted.body, gate.limits.max_batch_requests)?;
    let (mut text, mut lease) = (String::new(), gate.budget.lease());
    for item in items {
        let (id, outcome) = match Envelope::parse(item.get().as_bytes(), Envelope::PARAMS) {
            Err(refusal) => (None, Err(refusal)),
            // The server keeps nothing that a notification could change.
            Ok(envelope) if envelope.id.is_none() => continue,
            Ok(envelope) if envelope.method == "initialize" => {
                let refusal = invalid("initialize must not be in a batch");
                (None, Err(refusal.id(&envelope.id)))
            }
            Ok(envelope) => (
                envelope.id.clone(),
                endpoint.answer_one(admitted, envelope).await,
            ),
        };
        let mut frame = outcome.unwrap_or_else(Refusal::into_frame);
        let bytes = text.len() + frame.body().len();
        // Only a first reply may pass the budget by being alone.
        let is_allowed = text.is_empty() || gate.budget.has_room_for(bytes);
        if !(Owed::marks(&frame) || (is_allowed && lease.hold_reply(bytes))) {
            frame = gate.budget.refusal().id(&id).into_frame();
        }
        text.push(if text.is_empty() { '[' } else { ',' });
        text.push_str(frame.body());
        lease.overdraw(text.len());
    }
    if text.is_empty() {
        return Ok(rpc::accepted());
    }
    text.push(']');
    Ok(Owed::mark(rpc::json_response(StatusCode::OK, text)))
}

fn split(body: &[u8], limit: usize) -> Result<Vec<&RawValue>, Refusal> {
    check_length(body, limit)?;
    let items: Vec<&RawValue> = serde_json::from_slice(body).map_err(rpc::not_json)?;
    if items.is_empty() {
        return Err(invalid("a batch must not be empty"));
    }
    Ok(items)
}

/// Refuses a list of too many items, without taking any memory for them.
pub(super) fn check_length(body: &[u8], limit: usize) -> Result<(), Refusal> {
    if serde_json::from_slice::<Vec<IgnoredAny>>(body).is_ok_and(|items| items.len() > limit) {
        let message = format!("the batch is over the limit of {limit} requests, and none was run");
        let error = AdcpError::new("INVALID_REQUEST", message)
            .with_detail("max_batch_requests", limit as u64);
        return Err(Refusal::new(StatusCode::BAD_REQUEST, error));
    }
    Ok(())
}

fn invalid(message: &str) -> Refusal {
    Refusal::invalid(StatusCode::BAD_REQUEST, message)
}
