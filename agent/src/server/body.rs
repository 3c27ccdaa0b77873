//! Reads a request's body within its limits.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::budget::Lease;
use super::gate::Gate;
use crate::protocol::error::AdcpError;
use crate::wire::rpc::Refusal;

/// How long the rest of a refused body is read and thrown away.
const LINGER: Duration = Duration::from_secs(5);

/// A body arrives in blocks of one size, which the allocator can reuse. Growing buffers would
/// leave it holes that the budget does not count.
const BLOCK: usize = 16 << 10;

/// The whole body, which holds its part of the budget until it is dropped.
pub(super) async fn read(gate: &Gate, mut body: Body) -> Result<Bytes, Refusal> {
    let (mut lease, limit) = (gate.budget.lease(), gate.limits.body_timeout);
    match timeout(limit, collect(gate, &mut body, &mut lease)).await {
        Ok(Ok(bytes)) => Ok(lease.attach(bytes)),
        Ok(Err(refusal)) => {
            discard(body);
            Err(refusal)
        }
        Err(_) => {
            let message = format!("the body did not arrive within {limit:?}");
            let error = AdcpError::new("SERVICE_UNAVAILABLE", message);
            Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, error))
        }
    }
}

/// Closing a connection with unread data resets it, and the peer would lose the refusal.
pub(super) fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(LINGER, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}

async fn collect(gate: &Gate, body: &mut Body, lease: &mut Lease) -> Result<Vec<u8>, Refusal> {
    let limit = gate.limits.max_body_bytes;
    let (mut blocks, mut arrived) = (Vec::<Vec<u8>>::new(), 0_usize);
    loop {
        let to_come = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        let expected = arrived.saturating_add(to_come);
        if expected > limit {
            let message = format!("the body is over the limit of {limit} bytes");
            let error = AdcpError::new("INVALID_REQUEST", message)
                .with_detail("max_body_bytes", limit as u64);
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, error));
        }
        if !lease.hold_body(arrived, expected) {
            return Err(gate.budget.refusal());
        }
        let Some(frame) = body.frame().await else {
            return Ok(blocks.concat());
        };
        let frame =
            frame.map_err(|_| Refusal::invalid(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        let mut data = frame.into_data().unwrap_or_default();
        arrived += data.len();
        if let Some(last) = blocks.last_mut() {
            last.extend_from_slice(&data.split_to(data.len().min(BLOCK - last.len())));
        }
        for piece in data.chunks(BLOCK) {
            let mut block = Vec::with_capacity(expected.max(arrived).min(BLOCK));
            block.extend_from_slice(piece);
            blocks.push(block);
        }
    }
}
