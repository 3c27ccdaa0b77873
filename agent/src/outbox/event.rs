//! One webhook, from the commit that causes it until it is delivered or dropped.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::registration::{Authentication, Registration};
use crate::store::{Change, Key, Records, Slot, StoreError, digest};

/// Events that are to be sent. A partition is one stream, in the order of its events.
pub(crate) const PENDING: &str = "outbox";
/// Events that wait for an operator, in one partition.
const DEAD: &str = "outbox_dead";

/// How long an event is kept after its last change. It is longer than any horizon.
const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

/// It holds credentials, so it has no `Debug`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Event {
    /// The body's `idempotency_key`.
    pub id: String,
    /// The id of its task, or of its report's buy.
    pub subject: String,
    pub caller: Option<String>,
    pub kind: Kind,
    /// Its place among the events of its subject.
    pub sequence: u64,
    pub url: String,
    pub authentication: Option<Authentication>,
    pub body: Body,
    pub created_at: SystemTime,
    pub attempts: u32,
    /// The horizon counts from here.
    pub first_attempt_at: Option<SystemTime>,
    /// The end of a worker's lease, or of the pause after a failure.
    pub not_before: Option<SystemTime>,
    /// How often it has made way for other events since its last attempt.
    pub deferrals: u32,
    /// Why the last attempt failed, or why there can be none.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// A task's change to a state that is still open.
    Open,
    Final,
    Report,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Body {
    /// What every attempt sends.
    Ready(String),
    /// What the buyer's release could not carry, and the seller's own note of how to try again.
    Unconverted { payload: String, origin: String },
}

impl Event {
    /// The first event of its subject, with no caller. Set `sequence` and `caller` if it is not.
    pub fn new(id: String, subject: &str, kind: Kind, to: &Registration, body: Body) -> Self {
        Self {
            id,
            subject: subject.to_owned(),
            caller: None,
            kind,
            sequence: 1,
            url: to.url.clone(),
            authentication: to.authentication.clone(),
            body,
            created_at: SystemTime::now(),
            attempts: 0,
            first_attempt_at: None,
            not_before: None,
            deferrals: 0,
            failure: None,
        }
    }

    /// The change that adds it to the outbox, or to the dead events if it has nothing to send.
    pub fn enqueue(&self, records: &Records) -> Result<Change, StoreError> {
        match self.body {
            Body::Ready(_) => self.due_in(&records.vacant(self.pending_key()), SystemTime::now()),
            Body::Unconverted { .. } => self.kept_in(&records.vacant(dead_key(&self.id))),
        }
    }

    /// The changes that move it from its `pending` slot to the dead events.
    #[cfg(feature = "client")]
    pub fn bury(&self, records: &Records, pending: &Slot<Self>) -> Result<[Change; 2], StoreError> {
        let grave = records.vacant(dead_key(&self.id));
        Ok([pending.remove(), self.kept_in(&grave)?])
    }

    pub fn due_in(&self, slot: &Slot<Self>, due_at: SystemTime) -> Result<Change, StoreError> {
        slot.put_due(self, SystemTime::now() + RETENTION, due_at)
    }

    pub fn kept_in(&self, slot: &Slot<Self>) -> Result<Change, StoreError> {
        slot.put(self, SystemTime::now() + RETENTION)
    }

    /// The part of its URL that holds no secret.
    pub fn origin(&self) -> String {
        let url = url::Url::parse(&self.url);
        (url.map(|url| url.origin().ascii_serialization())).unwrap_or_default()
    }

    /// The id keeps apart two events with one number, as when a buy's id is used again.
    pub fn pending_key(&self) -> Key {
        let family = match self.kind {
            Kind::Open | Kind::Final => "task",
            Kind::Report => "reports",
        };
        let stream = digest(&[family, self.caller.as_deref().unwrap_or(""), &self.subject]);
        Key::new(
            PENDING,
            stream,
            format!("{:020}-{}", self.sequence, self.id),
        )
    }
}

pub(super) fn dead_key(id: &str) -> Key {
    Key::new(DEAD, "all", id)
}
