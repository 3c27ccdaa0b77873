//! Makes a retry reach the handler as the request that it first saw.
//!
//! A facade adds versions, revisions and digests that it looks up. If a retry looked again, the
//! handler would see another request under the same key, and refuse to replay a buy that it has made.

use adcp::Recovery;

use super::call::{Call, failure};
use super::draft::Draft;
use super::records::{Pin, fingerprint};
use crate::accounts::AccountKey;
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::tree::{Lookup, Object};
use crate::protocol::wire_error::pointer_of;
use crate::store::{MAX_RACES, contended};

/// The record of one idempotency key.
pub(super) struct Pinned {
    /// The old tool, the account and the key.
    name: [String; 3],
    request: String,
    /// Whether this call looked the values up, so that no earlier one can have used them.
    is_first: bool,
    /// The proposal that it accepts, by the buyer's id.
    proposal: Option<String>,
}

impl Pinned {
    pub fn new(draft: &Draft, old: &Object) -> Result<Self, AdcpError> {
        let account = old.get("account").and_then(AccountKey::of);
        let key = draft.request.text(&["idempotency_key"]).unwrap_or_default();
        Ok(Self {
            name: [
                draft.shape.old_tool().to_owned(),
                account.map(|key| key.to_string()).unwrap_or_default(),
                key.to_owned(),
            ],
            // A retry may bring new credentials. Whether the rest may differ is the handler's rule.
            request: fingerprint(old, &["reporting_webhook"])?,
            is_first: false,
            proposal: old.text(&["proposal_id"]).map(str::to_owned),
        })
    }

    /// What an earlier attempt found.
    pub async fn recall(&mut self, call: &Call<'_>) -> Result<Option<Object>, AdcpError> {
        self.claim(call, None).await
    }

    /// Keeps what this attempt found, or gives what a racing one has kept.
    pub async fn keep(&mut self, call: &Call<'_>, found: Object) -> Result<Object, AdcpError> {
        Ok(self.claim(call, Some(found)).await?.unwrap_or_default())
    }

    /// As [`Call::act`]. It forgets the values once they are known not to have been acted on.
    pub async fn act(self, call: &mut Call<'_>, mut draft: Draft) -> Result<Object, AdcpError> {
        let request = match call.prepare(&mut draft) {
            Ok(request) => request,
            Err(refusal) => {
                self.free(call, false).await;
                return Err(refusal);
            }
        };
        let outcome = call.run(&draft, &request).await;
        if let Some(error) = failure(&outcome).filter(|error| !error.may_have_acted()) {
            let is_ours = |field| draft.shape.old_place(&pointer_of(field)).is_none();
            let is_stale = error.code() == "CONFLICT" || error.field().is_some_and(is_ours);
            if is_stale || error.recovery() == Recovery::Correctable {
                self.free(call, is_stale).await;
            }
        }
        call.finish(&draft.shape, outcome).await
    }

    async fn claim(
        &mut self,
        call: &Call<'_>,
        found: Option<Object>,
    ) -> Result<Option<Object>, AdcpError> {
        for _ in 0..MAX_RACES {
            let mut slot = call.records.pin(&self.name()).await?;
            let pin = match (slot.value.take(), &found) {
                (None, None) => return Ok(None),
                (None, Some(found)) => Pin {
                    request: self.request.clone(),
                    found: Exact(found.clone()),
                    is_retried: false,
                },
                // The two requests may go to two handlers, and neither would see the conflict.
                (Some(pin), _) if pin.request != self.request => {
                    return Err(AdcpError::key_conflict());
                }
                (Some(pin), _) if pin.is_retried => return Ok(Some(pin.found.0)),
                (Some(pin), _) => Pin {
                    is_retried: true,
                    ..pin
                },
            };
            if call.records.keep_pin(&slot, &pin).await? {
                self.is_first = !pin.is_retried;
                return Ok(Some(pin.found.0));
            }
        }
        Err(contended())
    }

    /// The refusal of a retry says nothing about the attempt before it, unless it is about the
    /// values themselves: a handler that had acted on them would have replayed its answer.
    async fn free(&self, call: &Call<'_>, is_stale: bool) {
        // A failure has been logged, and the buyer is better served by the refusal.
        if let Ok(slot) = call.records.pin(&self.name()).await
            && let Some(pin) = slot
                .value
                .as_ref()
                .filter(|pin| pin.request == self.request)
            && (is_stale || (self.is_first && !pin.is_retried))
            && matches!(call.records.free_pin(&slot).await, Ok(true))
            && let Some(id) = &self.proposal
        {
            let _logged = call.records.count_acceptance(id, -1).await;
        }
    }

    fn name(&self) -> [&str; 3] {
        self.name.each_ref().map(String::as_str)
    }
}
