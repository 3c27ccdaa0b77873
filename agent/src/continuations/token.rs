//! What a purchase continuation is bound to.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

use super::log::OperationLog;
use super::report::FallbackLoss;
use crate::store::{Slot, StoreError, digest};

pub(crate) const LIFETIME: Duration = Duration::from_secs(5 * 60);

/// A stored format. The buyer and the seller are bound by its partition.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Binding {
    /// The account's key, as text.
    pub account: String,
    pub version: String,
    /// The ids of each product's prices.
    pub offers: BTreeMap<String, BTreeSet<String>>,
    pub losses: Vec<FallbackLoss>,
    pub expires_at: SystemTime,
    /// The row name and the hash of the one operation that it serves.
    pub claimed_by: Option<(String, String)>,
}

/// 128 random bits.
pub(crate) fn new_token() -> Result<String, StoreError> {
    let mut bits = [0; 16];
    (SystemRandom::new().fill(&mut bits))
        .map_err(|_| StoreError::unavailable("the system gave no random numbers for a token"))?;
    Ok(hex::encode(bits))
}

impl OperationLog {
    pub(crate) async fn binding(&self, token: &str) -> Result<Slot<Binding>, StoreError> {
        let key = self.key("purchase_continuations", &digest(&[token]));
        self.records().load(key).await
    }
}
