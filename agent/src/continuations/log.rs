//! One buyer's operations at one seller, recorded before they are sent.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::report::FallbackLoss;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;
use crate::store::{Change, Key, Records, Slot, Store, StoreError, partition_of};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// No seller may replay a key for longer, so a record that went sooner could let it buy twice.
const MIN_RETENTION: Duration = DAY.saturating_mul(7);
const MAX_RETENTION: Duration = DAY.saturating_mul(36_500);

/// What one buyer has sent to one seller through
/// [`Client::call_or_fall_back`](crate::Client::call_or_fall_back), by idempotency key, and the
/// purchase continuations that it was given. Clones share everything.
///
/// It holds the terms of buys and the seller's answers, and no credentials.
#[derive(Clone)]
pub struct OperationLog {
    records: Records,
    partition: Arc<str>,
    retention: Duration,
}

/// A stored format. Its version is that of [`Records`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OperationRecord {
    pub key: String,
    pub hash: String,
    pub requested_tool: String,
    pub sent_tool: String,
    pub version: String,
    /// How formats were named, which a repeat must keep to.
    pub has_canonical_formats: Option<bool>,
    pub losses: Vec<FallbackLoss>,
    pub sent_at: SystemTime,
    /// The seller's promise when it was first sent.
    pub replay_window: Option<Duration>,
    /// How often it may have been sent.
    pub attempts: u64,
    /// The request, less its credentials.
    pub terms: Exact<Object>,
    /// The latest answer that was not an error, as a saved result.
    pub answer: Option<Box<RawValue>>,
    /// Whether that answer is the last.
    pub has_ended: bool,
}

impl OperationLog {
    /// The operations that `store` holds for a buyer at a seller. The names are as for
    /// [`AccountRegistry::new`](crate::accounts::AccountRegistry::new), and one store can serve both.
    pub fn new(store: impl Store, buyer: &str, seller: &str) -> Self {
        Self {
            records: Records::new(store),
            partition: partition_of(buyer, seller).into(),
            retention: DAY.saturating_mul(30),
        }
    }

    /// Sets how long an operation is kept after its last change: 30 days by default, and at least 7.
    /// After that its key is sent as a new one.
    #[must_use]
    pub fn retention(mut self, period: Duration) -> Self {
        self.retention = period.clamp(MIN_RETENTION, MAX_RETENTION);
        self
    }

    pub(crate) async fn load(&self, name: &str) -> Result<Slot<OperationRecord>, StoreError> {
        self.records.load(self.key("buyer_operations", name)).await
    }

    pub(crate) async fn commit(&self, changes: &[Change]) -> Result<bool, StoreError> {
        self.records.commit(changes).await
    }

    /// When a record that is written now will go.
    pub(crate) fn expiry(&self) -> SystemTime {
        SystemTime::now() + self.retention
    }

    pub(super) fn key(&self, table: &'static str, name: &str) -> Key {
        Key::new(table, &*self.partition, name)
    }

    pub(super) fn records(&self) -> &Records {
        &self.records
    }
}

impl fmt::Debug for OperationLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OperationLog")
            .field("store", &self.records)
            .field("retention", &self.retention)
            .finish_non_exhaustive()
    }
}
