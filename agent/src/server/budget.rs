//! One bound on the bytes of all request bodies and unsent replies.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use http::StatusCode;

use crate::protocol::error::AdcpError;
use crate::wire::rpc::Refusal;

/// Small messages have an eighth to themselves. Large bodies stop an eighth short of the rest, so
/// that stalled uploads leave room for a large reply to a small call.
pub(super) struct Budget {
    limit: usize,
    small_bytes: usize,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    small: usize,
    large: usize,
}

impl Used {
    fn of(&mut self, is_large: bool) -> &mut usize {
        if is_large {
            &mut self.large
        } else {
            &mut self.small
        }
    }
}

impl Budget {
    pub fn new(limit: usize, small_bytes: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            small_bytes,
            used: Mutex::default(),
        })
    }

    pub fn is_large(&self, bytes: usize) -> bool {
        bytes > self.small_bytes
    }

    /// Whether replies that had to be sent have taken more than large messages may. A request's
    /// own `body_bytes` do not count against it, or no retry could ever succeed.
    pub fn is_overdrawn(&self, body_bytes: usize) -> bool {
        let own = if self.is_large(body_bytes) {
            body_bytes
        } else {
            0
        };
        self.used().large.saturating_sub(own) > self.eighths(7)
    }

    /// Whether a reply would fit if nothing else were held.
    pub fn has_room_for(&self, bytes: usize) -> bool {
        !self.is_large(bytes) || bytes <= self.eighths(7)
    }

    pub fn lease(self: &Arc<Self>) -> Lease {
        Lease {
            budget: self.clone(),
            is_large: false,
            bytes: 0,
        }
    }

    pub fn refusal(&self) -> Refusal {
        let message = "the seller has no memory free for this call, and changed nothing";
        let error = AdcpError::new("SERVICE_UNAVAILABLE", message)
            .with_retry_after(Duration::from_secs(1))
            .with_detail("max_buffered_bytes", self.limit as u64);
        Refusal::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }

    fn eighths(&self, count: usize) -> usize {
        self.limit / 8 * count
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One message's part of the budget, which is given back when this is dropped.
pub(super) struct Lease {
    budget: Arc<Budget>,
    is_large: bool,
    bytes: usize,
}

impl Lease {
    /// Holds what has arrived of a body, if all that is expected would fit. A declared length
    /// holds nothing, since it costs a caller nothing to declare one.
    pub fn hold_body(&mut self, arrived: usize, expected: usize) -> bool {
        let share = if self.budget.is_large(expected) { 6 } else { 1 };
        self.hold(arrived, expected, self.budget.eighths(share))
    }

    /// Holds a reply if it fits. A small one always does, being little more than its refusal.
    pub fn hold_reply(&mut self, bytes: usize) -> bool {
        let room = if self.budget.is_large(bytes) {
            self.budget.eighths(7)
        } else {
            usize::MAX
        };
        self.hold(bytes, bytes, room)
    }

    /// Holds a reply whether or not it fits.
    pub fn overdraw(&mut self, bytes: usize) {
        self.hold(bytes, bytes, usize::MAX);
    }

    /// Ties the lease to the bytes, so that it ends when their last user lets them go.
    pub fn attach(self, bytes: Vec<u8>) -> Bytes {
        Bytes::from_owner(Leased {
            bytes,
            _lease: self,
        })
    }

    fn hold(&mut self, bytes: usize, expected: usize, room: usize) -> bool {
        let is_large = self.budget.is_large(expected);
        let mut used = self.budget.used();
        *used.of(self.is_large) -= self.bytes;
        let others = *used.of(is_large);
        // A message that is alone always fits, or no retry could ever succeed.
        let fits = others == 0 || others.saturating_add(expected) <= room;
        if fits {
            (self.is_large, self.bytes) = (is_large, bytes);
        }
        *used.of(self.is_large) += self.bytes;
        fits
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *self.budget.used().of(self.is_large) -= self.bytes;
    }
}

struct Leased {
    bytes: Vec<u8>,
    _lease: Lease,
}

impl AsRef<[u8]> for Leased {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
