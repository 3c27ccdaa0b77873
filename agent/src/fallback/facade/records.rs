//! What facades keep between calls, for each caller.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use adcp::Json;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::criteria::Asked;
use super::shape::Shape;
use crate::protocol::digest::canonical_digest;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::Object;
use crate::store::{
    Change, Key, MAX_RACES, Records, Slot, StoreError, contended, digest, for_buyer,
};

const DAY: u64 = 24 * 3600;
/// A day more than the longest replay window that a seller can declare.
const RETRIES: Duration = Duration::from_secs(8 * DAY);
const TASKS: Duration = Duration::from_secs(90 * DAY);
const PAGES: Duration = Duration::from_secs(3600);

/// What was looked up for a mutation, so that its retries reach the handler as the same request.
#[derive(Serialize, Deserialize)]
pub(super) struct Pin {
    /// The digest of the old request.
    pub request: String,
    pub found: Exact<Object>,
    /// Whether a second attempt has used it, which may have bought even if the first is refused.
    pub is_retried: bool,
}

/// A proposal that a buyer has been shown.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ShownProposal {
    pub terms_digest: String,
    /// The terms that an old request can repeat.
    pub terms: Exact<Object>,
    /// The earliest start and the latest end of its allocations.
    pub flight: [Option<String>; 2],
    /// The `account` and the `brand` that it was asked for with.
    pub scope: Exact<Object>,
    /// The criteria that are in force for it.
    #[serde(default)]
    pub asked: Asked,
    /// As they were shown. The response that finalizes it need not repeat them.
    pub products: Exact<Vec<Json>>,
    /// The id of the committed proposal that has the same terms.
    pub finalized_as: Option<String>,
    /// How many acceptances have gone out by its id, and are not known to have been refused. While
    /// there are any, `finalized_as` stays as it is, or one id could buy two holds.
    #[serde(default)]
    pub acceptances: u32,
    /// In seconds since the Unix epoch.
    pub expires_at: u64,
}

impl ShownProposal {
    /// It outlasts its expiry, so that it is the handler which says that it has expired.
    fn with_lifetime(self) -> (Self, SystemTime) {
        let now = SystemTime::now();
        let expiry = UNIX_EPOCH.checked_add(Duration::from_secs(self.expires_at));
        let kept_until = expiry.and_then(|expiry| expiry.max(now).checked_add(RETRIES));
        (self, kept_until.unwrap_or(now + RETRIES))
    }
}

/// An answer that has more products than one page.
#[derive(Serialize, Deserialize)]
pub(super) struct PagedAnswer {
    /// The digest of the request.
    pub request: String,
    pub response: Exact<Object>,
}

/// One caller's records.
pub(super) struct CallerRecords<'a> {
    records: &'a Records,
    partition: String,
}

impl<'a> CallerRecords<'a> {
    pub fn new(records: &'a Records, caller: &str) -> Self {
        let partition = digest(&[caller]);
        Self { records, partition }
    }

    pub async fn pin(&self, name: &[&str]) -> Result<Slot<Pin>, AdcpError> {
        self.load("facade_pins", name).await
    }

    /// It is `false` if another call has written the slot since it was loaded.
    pub async fn keep_pin(&self, slot: &Slot<Pin>, pin: &Pin) -> Result<bool, AdcpError> {
        self.commit(slot.put(pin, SystemTime::now() + RETRIES))
            .await
    }

    pub async fn free_pin(&self, slot: &Slot<Pin>) -> Result<bool, AdcpError> {
        self.commit(Ok(slot.remove())).await
    }

    pub async fn proposal(&self, id: &str) -> Result<Option<ShownProposal>, AdcpError> {
        Ok(self.load("facade_proposals", &[id]).await?.value)
    }

    pub async fn keep_proposal(&self, id: &str, shown: ShownProposal) -> Result<(), AdcpError> {
        let record = |earlier: Option<&ShownProposal>| {
            let mut shown = shown.clone();
            // A replayed response shows a draft again after it has been finalized.
            if let Some(earlier) = earlier.filter(|it| it.terms_digest == shown.terms_digest) {
                shown.acceptances = earlier.acceptances;
                if earlier.acceptances > 0 || shown.finalized_as.is_none() {
                    shown.finalized_as = earlier.finalized_as.clone();
                }
                shown.expires_at = shown.expires_at.max(earlier.expires_at);
            }
            Some(shown.with_lifetime())
        };
        self.write("facade_proposals", id, record).await.map(drop)
    }

    /// Counts an acceptance that goes out, or with -1 one that was refused, and gives the record
    /// as it then is.
    pub async fn count_acceptance(
        &self,
        id: &str,
        change: i32,
    ) -> Result<Option<ShownProposal>, AdcpError> {
        let record = |earlier: Option<&ShownProposal>| {
            let mut shown = earlier?.clone();
            shown.acceptances = shown.acceptances.saturating_add_signed(change);
            Some(shown.with_lifetime())
        };
        self.write("facade_proposals", id, record).await
    }

    pub async fn task(&self, id: &str) -> Result<Option<Shape>, AdcpError> {
        Ok(self.load("facade_tasks", &[id]).await?.value)
    }

    pub async fn keep_task(&self, id: &str, shape: &Shape) -> Result<(), AdcpError> {
        let record = |_: Option<&Shape>| Some((shape.clone(), SystemTime::now() + TASKS));
        self.write("facade_tasks", id, record).await.map(drop)
    }

    pub async fn pages(&self, id: &str) -> Result<Option<PagedAnswer>, AdcpError> {
        Ok(self.load("facade_pages", &[id]).await?.value)
    }

    /// The id is a digest of the answer, so whoever wins a race has written the same.
    pub async fn keep_pages(&self, id: &str, answer: &PagedAnswer) -> Result<(), AdcpError> {
        let slot = self.load("facade_pages", &[id]).await?;
        (self
            .commit(slot.put(answer, SystemTime::now() + PAGES))
            .await)
            .map(drop)
    }

    /// Gives what it has written, which is nothing if `record` gives nothing.
    async fn write<T: Serialize + DeserializeOwned>(
        &self,
        table: &str,
        id: &str,
        record: impl Fn(Option<&T>) -> Option<(T, SystemTime)>,
    ) -> Result<Option<T>, AdcpError> {
        for _ in 0..MAX_RACES {
            let slot = self.load(table, &[id]).await?;
            let Some((record, expiry)) = record(slot.value.as_ref()) else {
                return Ok(None);
            };
            if self.commit(slot.put(&record, expiry)).await? {
                return Ok(Some(record));
            }
        }
        Err(contended())
    }

    async fn load<T: DeserializeOwned>(
        &self,
        table: &str,
        name: &[&str],
    ) -> Result<Slot<T>, AdcpError> {
        let key = Key::new(table, &*self.partition, digest(name));
        self.records.load(key).await.map_err(for_buyer)
    }

    async fn commit(&self, change: Result<Change, StoreError>) -> Result<bool, AdcpError> {
        let changes = [change.map_err(for_buyer)?];
        self.records.commit(&changes).await.map_err(for_buyer)
    }
}

/// The digest of a request without its envelope, and without `ignored`.
pub(super) fn fingerprint(request: &Object, ignored: &[&str]) -> Result<String, AdcpError> {
    const ENVELOPE: [&str; 7] = [
        "adcp_major_version",
        "adcp_version",
        "context",
        "context_id",
        "governance_context",
        "idempotency_key",
        "push_notification_config",
    ];
    let members = (request.iter())
        .filter(|(name, _)| !ENVELOPE.contains(name) && !ignored.contains(name))
        .map(|(name, value)| (name, value.clone()));
    canonical_digest(&Json::Object(members.collect()))
}
