//! Where the delivery reports of a buy go, and how many it has had.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Registration;
use crate::protocol::identity::peer_name;
use crate::store::{Change, Key, Records, Slot, StoreError, digest};

const TABLE: &str = "reporting";
/// How long it is kept after its last change. A buy may start long after it is made.
const RETENTION: Duration = Duration::from_secs(2 * 366 * 24 * 3600);

/// A buy's `reporting_webhook`, and the terms of the call that registered it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reporting {
    pub registration: Registration,
    pub release: String,
    /// The call's `context`, as JSON text.
    pub context: Option<String>,
    /// The `sequence_number` of the last report.
    pub sequence: u64,
    /// The digest of that report, by which a repeat is known.
    pub last_report: Option<String>,
}

impl Reporting {
    pub async fn load(
        records: &Records,
        caller: Option<&str>,
        media_buy_id: &str,
    ) -> Result<Slot<Self>, StoreError> {
        let partition = digest(&[&peer_name(caller)]);
        (records.load(Key::new(TABLE, partition, digest(&[media_buy_id])))).await
    }

    /// The change that sends a buy's reports here from now on. Their numbers go on.
    pub async fn subscribe(
        mut self,
        records: &Records,
        caller: Option<&str>,
        media_buy_id: &str,
    ) -> Result<Change, StoreError> {
        let slot = Self::load(records, caller, media_buy_id).await?;
        if let Some(earlier) = &slot.value {
            self.sequence = earlier.sequence;
            // A new endpoint has not had the last report.
            if earlier.registration.url == self.registration.url {
                self.last_report.clone_from(&earlier.last_report);
            }
        }
        self.kept_in(&slot)
    }

    pub fn kept_in(&self, slot: &Slot<Self>) -> Result<Change, StoreError> {
        slot.put(self, SystemTime::now() + RETENTION)
    }
}
