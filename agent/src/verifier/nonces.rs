//! The nonces that have been seen, on a store that replicas share.
//!
//! A nonce commits together with a count of its key's live nonces. One count would have all of a
//! signer's messages race for one row, so a large cap is divided among tallies that take turns.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::signing::{SKEW, SignatureErrorKind as Kind};
use crate::store::{Key, Records, Slot, StoreError, digest};

const NONCES: &str = "nonces";
const TALLIES: &str = "nonce_tallies";
const MAX_TALLIES: u64 = 64;
const MIN_TALLY_CAP: u64 = 1000;
/// Nonces that end within this many seconds are counted together.
const GRAIN: i64 = 10;
/// Each lost race is another message's win, so this many at once are needed to run out.
const MAX_ATTEMPTS: usize = 256;

pub(super) struct Nonces {
    records: Records,
    turn: AtomicU64,
}

/// One key's nonces, as of one message.
pub(super) struct Ledger<'a> {
    nonces: &'a Nonces,
    partition: String,
    cap: u64,
    now: i64,
    /// One that had room when it was loaded.
    tally: Slot<Tally>,
}

#[derive(Serialize, Deserialize)]
struct Seen {}

/// How many nonces end by each time, in seconds.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    ending: BTreeMap<i64, u64>,
}

impl Nonces {
    pub fn new(records: Records) -> Self {
        // Replicas that start together must not take their turns in step.
        let turn = AtomicU64::new(uuid::Uuid::new_v4().as_u64_pair().1);
        Self { records, turn }
    }

    /// Fails if the key is at its cap. `key` tells it from every other, whatever their ids.
    pub async fn open(&self, key: &[&str], cap: u64, now: i64) -> Result<Ledger<'_>, Kind> {
        let partition = digest(key);
        Ok(Ledger {
            nonces: self,
            tally: self.tally_with_room(&partition, cap, now).await?,
            partition,
            cap,
            now,
        })
    }

    async fn tally_with_room(
        &self,
        partition: &str,
        cap: u64,
        now: i64,
    ) -> Result<Slot<Tally>, Kind> {
        let count = (cap / MIN_TALLY_CAP).clamp(1, MAX_TALLIES);
        let index = self.turn.fetch_add(1, Ordering::Relaxed) % count;
        let share = cap / count + u64::from(index < cap % count);
        let key = Key::new(TALLIES, partition, index.to_string());
        let mut slot: Slot<Tally> = self.records.load(key).await.map_err(unavailable)?;
        let ending = &mut slot.value.get_or_insert_default().ending;
        ending.retain(|end, _| *end >= now);
        if ending.values().copied().fold(0, u64::saturating_add) >= share {
            return Err(Kind::RateAbuse);
        }
        Ok(slot)
    }
}

impl Ledger<'_> {
    /// Fails if the nonce has been seen. `expires` is its signature's.
    pub async fn record(mut self, nonce: &str, expires: i64) -> Result<(), Kind> {
        let records = &self.nonces.records;
        let key = Key::new(NONCES, &self.partition, digest(&[nonce]));
        let end = (expires + SKEW + GRAIN - 1) / GRAIN * GRAIN;
        for _ in 0..MAX_ATTEMPTS {
            let seen: Slot<Seen> = records.load(key.clone()).await.map_err(unavailable)?;
            if seen.value.is_some() {
                return Err(Kind::Replayed);
            }
            let mut tally = self.tally.value.clone().unwrap_or_default();
            *tally.ending.entry(end).or_default() += 1;
            let last = tally.ending.keys().copied().fold(end, i64::max);
            let changes = [
                seen.put(&Seen {}, self.kept_until(end))
                    .map_err(unavailable)?,
                self.tally
                    .put(&tally, self.kept_until(last))
                    .map_err(unavailable)?,
            ];
            if records.commit(&changes).await.map_err(unavailable)? {
                return Ok(());
            }
            self.tally = (self
                .nonces
                .tally_with_room(&self.partition, self.cap, self.now))
            .await?;
        }
        tracing::warn!(target: "adcp::signing", "a nonce lost every race to be stored");
        Err(Kind::Unavailable)
    }

    /// A row outlasts its signature, since a replica whose clock is behind still accepts that.
    fn kept_until(&self, end: i64) -> SystemTime {
        let left = end.saturating_sub(self.now).clamp(0, 3600) + SKEW;
        SystemTime::now() + Duration::from_secs(left.unsigned_abs())
    }
}

fn unavailable(error: StoreError) -> Kind {
    tracing::error!(target: "adcp::signing", "a signature could not be checked: {error}");
    Kind::Unavailable
}
