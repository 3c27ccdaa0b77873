//! The durable claims by which each event, and each task's final result, is acted on once.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::protocol::digest::canonical_digest;
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::status::is_interim;
use crate::protocol::tree::{Lookup, Object};
use crate::store::{Change, Key, MAX_RACES, Records, Slot, StoreError, contended, digest};
use crate::webhook::REPORT_TASK_TYPE;

const DAY: u64 = 24 * 3600;
/// A day more than the longest horizon that a seller may have.
const EVENT_RETENTION: Duration = Duration::from_secs(8 * DAY);
/// Longer than a seller is likely to answer polls for the task.
const RESULT_RETENTION: Duration = Duration::from_secs(90 * DAY);

/// The members in which two tellings of one result may differ.
const FRAMING: [&str; 8] = [
    "status",
    "task_id",
    "message",
    "context",
    "context_id",
    "replayed",
    VERSION,
    MAJOR_VERSION,
];

/// What became of an event or a polled result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Publication {
    /// The handler has acted on it now.
    Published,
    /// The handler had already acted on it, or on its task's final result.
    Repeated,
    /// The handler is acting on it elsewhere, and may yet fail. Try again later.
    InProgress,
    /// Its key came first with another body, or its task with another final result.
    Conflict,
    /// The polled result does not show how the task ended, so the handler was not run.
    NotFinal,
}

/// The first claim on an event's key, or on a task's end.
#[derive(Clone, Serialize, Deserialize)]
struct Receipt<T> {
    first: T,
    /// `None` once the handler has succeeded.
    leased_until: Option<SystemTime>,
}

/// How a task ended, in digests.
#[derive(Clone, Serialize, Deserialize)]
struct Ending {
    status: String,
    is_polled: bool,
    /// Of each id in a completed task's result, such as its `media_buy_id`, by that of its name.
    #[serde(default)]
    each_id: BTreeMap<String, String>,
    result: Option<String>,
}

/// An event, as far as claims are concerned.
pub(super) struct Arrival {
    /// The key of its receipt, and its body's hash. A polled result has neither.
    event: Option<(Key, String)>,
    /// Where its task's end is recorded. A report has no task.
    task: Option<Key>,
    ending: Option<Ending>,
}

/// The right to run the handler, until the lease ends.
pub(super) struct Hold {
    event: Option<Slot<Receipt<String>>>,
    ending: Option<Slot<Receipt<Ending>>>,
    pub is_retry: bool,
}

impl Arrival {
    /// `payload` is in the application's release. `hash` is that of its body, if it was pushed.
    pub fn new(seller: &str, payload: &Object, hash: Option<String>) -> Result<Self, AdcpError> {
        let text = |name| payload.text(&[name]).unwrap_or_default();
        let key = |table, name| Key::new(table, digest(&[seller]), digest(&[text(name)]));
        let is_task = text("task_type") != REPORT_TASK_TYPE;
        let is_final = is_task && !is_interim(&text("status").into());
        let ending = is_final.then(|| Ending::of(payload, hash.is_none()));
        Ok(Self {
            ending: ending.transpose()?,
            event: hash.map(|hash| (key("receipts", "idempotency_key"), hash)),
            task: is_task.then(|| key("task_endings", "task_id")),
        })
    }

    /// Gives a hold, or the reason why the handler is not to run.
    pub async fn claim(
        &self,
        records: &Records,
        lease: Duration,
    ) -> Result<Result<Hold, Publication>, AdcpError> {
        for _ in 0..MAX_RACES {
            let now = SystemTime::now();
            let mut event: Option<Slot<Receipt<String>>> = None;
            if let Some((key, hash)) = &self.event {
                let slot = event.insert(records.load(key.clone()).await?);
                if let Some(bar) = bar(slot, now, |first| first == hash) {
                    return Ok(Err(bar));
                }
            }
            let mut ending: Option<Slot<Receipt<Ending>>> = None;
            if let Some(key) = &self.task {
                let slot = records.load(key.clone()).await?;
                let bar = match &self.ending {
                    Some(own) => bar(&slot, now, |first| own.agrees_with(first)),
                    None => slot.value.as_ref().map(|_| Publication::Repeated),
                };
                if let Some(bar) = bar {
                    return Ok(Err(bar));
                }
                ending = self.ending.as_ref().map(|_| slot);
            }

            let is_retry = event.as_ref().is_some_and(|slot| slot.value.is_some())
                || ending.as_ref().is_some_and(|slot| slot.value.is_some());
            let (mut changes, until) = (Vec::new(), Some(now + lease));
            let hash = self.event.as_ref().map(|(_, hash)| hash);
            let hold = Hold {
                event: write(event, hash, until, EVENT_RETENTION, &mut changes)?,
                ending: write(
                    ending,
                    self.ending.as_ref(),
                    until,
                    RESULT_RETENTION,
                    &mut changes,
                )?,
                is_retry,
            };
            if records.commit(&changes).await? {
                return Ok(Ok(hold));
            }
        }
        Err(contended())
    }
}

impl Hold {
    /// After a failure the receipts stay, so that the retry must still be the same event.
    pub async fn end(self, records: &Records, has_succeeded: bool) -> Result<(), StoreError> {
        let (mut changes, until) = (
            Vec::new(),
            (!has_succeeded).then_some(SystemTime::UNIX_EPOCH),
        );
        write(self.event, None, until, EVENT_RETENTION, &mut changes)?;
        write(self.ending, None, until, RESULT_RETENTION, &mut changes)?;
        // The first commit may have been made though it failed, and the second then changes nothing.
        match records.commit(&changes).await {
            Ok(_) => Ok(()),
            Err(_) => records.commit(&changes).await.map(drop),
        }
    }
}

/// Why an earlier receipt keeps the handler from running, if it does.
fn bar<T>(
    slot: &Slot<Receipt<T>>,
    now: SystemTime,
    is_same: impl FnOnce(&T) -> bool,
) -> Option<Publication> {
    let receipt = slot.value.as_ref()?;
    match receipt.leased_until {
        _ if !is_same(&receipt.first) => Some(Publication::Conflict),
        None => Some(Publication::Repeated),
        Some(until) => (now < until).then_some(Publication::InProgress),
    }
}

/// Adds the change that sets a receipt's lease, and gives the slot as it will then be.
fn write<T: Clone + Serialize>(
    slot: Option<Slot<Receipt<T>>>,
    own: Option<&T>,
    leased_until: Option<SystemTime>,
    retention: Duration,
    changes: &mut Vec<Change>,
) -> Result<Option<Slot<Receipt<T>>>, StoreError> {
    let earlier = slot.as_ref().and_then(|slot| slot.value.as_ref());
    let first = earlier.map(|receipt| &receipt.first).or(own).cloned();
    let (Some(slot), Some(first)) = (slot, first) else {
        return Ok(None);
    };
    let receipt = Receipt {
        first,
        leased_until,
    };
    let change = slot.put(&receipt, SystemTime::now() + retention)?;
    changes.push(change.clone());
    Ok(Some(slot.after(change, receipt)))
}

impl Ending {
    fn of(payload: &Object, is_polled: bool) -> Result<Self, AdcpError> {
        let status = payload.text(&["status"]).unwrap_or_default();
        let mut result = payload.object(&["result"]).cloned().unwrap_or_default();
        for name in FRAMING {
            result.remove(name);
        }
        let each_id = (result.iter())
            .filter(|(name, _)| status == "completed" && name.ends_with("_id"))
            .filter_map(|(name, id)| Some((digest(&[name]), digest(&[id.as_str()?]))))
            .collect();
        let result = Some(result).filter(|members| !members.is_empty());
        Ok(Self {
            status: status.to_owned(),
            is_polled,
            each_id,
            result: result.map(|it| canonical_digest(&it.into())).transpose()?,
        })
    }

    /// A client translates a polled result and may read it in another release, so against a pushed
    /// one only the ids can be compared. What one of the two leaves out is no difference.
    fn agrees_with(&self, other: &Self) -> bool {
        let agree = |own: Option<&String>, other: Option<&String>| {
            own.is_none() || other.is_none() || own == other
        };
        self.status == other.status
            && (self.each_id.iter()).all(|(name, id)| agree(Some(id), other.each_id.get(name)))
            && (self.is_polled
                || other.is_polled
                || agree(self.result.as_ref(), other.result.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::subscription::Terms;
    use super::*;

    #[test]
    fn a_polled_and_a_pushed_result_are_compared_by_the_ids_that_both_have() {
        let ending = |result, is_polled| {
            let payload = json!({"status": "completed", "result": result});
            Ending::of(&serde_json::from_value(payload).unwrap(), is_polled).unwrap()
        };
        let polled = ending(json!({"media_buy_id": "b-1", "proposal_id": "p-1"}), true);
        for (pushed, agrees) in [
            (json!({"media_buy_id": "b-1"}), true),
            (json!({"media_buy_id": "b-1", "order_id": "o-1"}), true),
            (json!({"media_buy_id": "b-2"}), false),
        ] {
            let pushed = ending(pushed, false);
            assert_eq!(
                [polled.agrees_with(&pushed), pushed.agrees_with(&polled)],
                [agrees; 2]
            );
        }
    }

    #[test]
    fn stored_records_keep_their_form() {
        let ending = json!({
            "first": {"status": "completed", "is_polled": true, "each_id": {"a": "b"}, "result": null},
            "leased_until": {"secs_since_epoch": 5, "nanos_since_epoch": 0},
        });
        assert_eq!(
            json!(Receipt::<Ending>::deserialize(&ending).unwrap()),
            ending
        );
        let event = json!({"first": "sha256:a", "leased_until": null});
        assert_eq!(
            json!(Receipt::<String>::deserialize(&event).unwrap()),
            event
        );
        let terms =
            json!({"seller": "trails", "release": "3.1", "token": "ab", "authentication": null});
        assert_eq!(json!(Terms::deserialize(&terms).unwrap()), terms);
    }
}
