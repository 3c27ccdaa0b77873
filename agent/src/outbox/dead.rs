//! Events that will not be sent unless an operator says so.

use std::time::SystemTime;

use uuid::Uuid;

use super::event::{Body, Event, dead_key};
use crate::store::{Records, Slot, StoreError};

/// How many rows are read at a time.
const PAGE: usize = 128;

/// A webhook that was given up on, or that its buyer's release cannot carry. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadWebhook {
    /// Its `idempotency_key`, by which it is retried or dropped.
    pub id: String,
    /// The id of its task, or of the buy that it reports on.
    pub subject: String,
    /// The caller that registered it, unless that is anonymous.
    pub caller: Option<String>,
    /// The scheme, host and port of its URL.
    pub origin: String,
    /// When its event happened.
    pub created_at: SystemTime,
    /// How often it was posted.
    pub attempts: u32,
    /// Whether it could not be written in its buyer's release.
    pub is_unconvertible: bool,
    /// What went wrong last. Never show it to the buyer, who could map your network by it.
    pub reason: String,
}

pub(crate) struct Graveyard<'a>(pub &'a Records);

impl Graveyard<'_> {
    pub async fn list(&self, after: &str, limit: usize) -> Result<Vec<DeadWebhook>, StoreError> {
        let (mut after, mut dead) = (dead_key(after), Vec::new());
        // Expired rows take up places in a page, and a short list must mean that there are no more.
        while dead.len() < limit {
            let page = self.0.page(&after, PAGE.min(limit - dead.len())).await?;
            let Some(last) = page.last() else {
                break;
            };
            after = last.key().clone();
            dead.extend((page.into_iter()).filter_map(|slot| slot.value.map(DeadWebhook::of)));
        }
        Ok(dead)
    }

    pub async fn find(&self, id: &str) -> Result<Option<(Slot<Event>, Event)>, StoreError> {
        // An operator's text may be nothing that a store takes as a name.
        if Uuid::try_parse(id).is_err() {
            return Ok(None);
        }
        let mut slot = self.0.load(dead_key(id)).await?;
        Ok(slot.value.take().map(|event| (slot, event)))
    }

    /// Makes an event due again, with a new horizon.
    pub async fn revive(&self, grave: &Slot<Event>, event: Event) -> Result<bool, StoreError> {
        let event = Event {
            attempts: 0,
            first_attempt_at: None,
            not_before: None,
            deferrals: 0,
            failure: None,
            ..event
        };
        let changes = [grave.remove(), event.enqueue(self.0)?];
        self.0.commit(&changes).await
    }
}

impl DeadWebhook {
    fn of(event: Event) -> Self {
        Self {
            origin: event.origin(),
            id: event.id,
            subject: event.subject,
            caller: event.caller,
            created_at: event.created_at,
            attempts: event.attempts,
            is_unconvertible: matches!(event.body, Body::Unconverted { .. }),
            reason: event.failure.unwrap_or_default(),
        }
    }
}
