//! Takes, answers and frees claims.

use std::time::{Duration, Instant, SystemTime};

use adcp::{Release, V3_0};
use uuid::Uuid;

use super::record::{Record, State};
use super::{Answer, Applicant, Claim, Limits};
use crate::protocol::error::AdcpError;
use crate::store::{Change, Key, MAX_RACES, Records, Slot, StoreError};
use crate::store::{contended, for_buyer, milliseconds, time_of};

const TABLE: &str = "claims";
const PARTITION: &str = "all";
/// A buyer's clock may run behind ours.
const SKEW: Duration = Duration::from_secs(60);
/// How long a key is known after its window, so that a late retry is refused and does not buy.
const MEMORY: Duration = Duration::from_secs(30 * 24 * 3600);
const KEY_PREFIX_CHARS: usize = 8;

pub(crate) struct Claims {
    pub records: Records,
    pub window: Duration,
    pub lease: Duration,
    pub limits: Limits,
    /// Whether a retry can find out what became of an attempt whose lease is over.
    pub can_reconcile: bool,
}

pub(crate) enum Claimed {
    Held(Box<Hold>),
    Replay(Answer),
}

/// One call's right to answer a key.
pub(crate) struct Hold {
    id: String,
    record: Record,
    slot: Slot<Record>,
    /// What the call took over from, if an earlier attempt may have acted.
    earlier: Option<State>,
}

/// A claim that has no outcome, as it is stored now.
pub(crate) struct Unanswered {
    record: Record,
    slot: Slot<Record>,
}

impl Claims {
    /// A new key costs one write and no read. `release` is the buyer's.
    pub async fn claim(
        &self,
        applicant: Applicant<'_>,
        release: Release,
    ) -> Result<Claimed, AdcpError> {
        let id = applicant.scope.claim_id(applicant.key);
        let buckets = self.limits.buckets(&applicant.scope, applicant.is_read);
        let allowance = self.limits.take(buckets, Instant::now());
        let new = Record {
            request: applicant.request,
            caller: applicant.caller.map(str::to_owned),
            key_prefix: applicant.key.chars().take(KEY_PREFIX_CHARS).collect(),
            claimed_at: milliseconds(SystemTime::now()),
            state: self.running(),
            tasks: Vec::new(),
        };
        // The limit is on new keys, so one that is over it may still be a retry.
        let mut unread = allowance.is_ok().then(|| self.records.vacant(key(&id)));
        for _ in 0..MAX_RACES {
            let mut slot = match unread.take() {
                Some(slot) => slot,
                None => self.load(&id).await?,
            };
            let is_new = slot.value.is_none();
            let claimed = match slot.value.take() {
                None => {
                    allowance.map_err(rate_limited)?;
                    Ok(self.insert(&id, slot, new.clone()).await?)
                }
                Some(found) => self.repeat(&id, slot, found, &new, release).await,
            };
            let Some(claimed) = claimed.transpose() else {
                continue;
            };
            if !is_new && allowance.is_ok() {
                self.limits.refund(buckets);
            }
            return claimed;
        }
        Err(contended())
    }

    /// Stores the answer, and makes the `others` in the same commit. It is `false` if nothing was
    /// written, because one of those rows or the claim has changed. Call it again then, unless
    /// an answer is [standing](Hold::standing).
    pub async fn answer(
        &self,
        hold: &mut Hold,
        answer: &Answer,
        mut others: Vec<Change>,
    ) -> Result<bool, StoreError> {
        let stands = hold.slot.value.as_ref().is_some_and(|found| {
            matches!(found.state, State::Answered { .. })
                || !found.request.matches(&hold.record.request)
        });
        if !stands {
            let record = hold.record.with(State::Answered {
                answer: answer.clone(),
                replay_until: self.replay_until(),
            });
            others.push(put(&hold.slot, &record)?);
        }
        if others.is_empty() || self.records.commit(&others).await? {
            return Ok(true);
        }
        // A handler that outlasts its lease loses its row, but still knows the outcome best.
        hold.slot = self.records.load(key(&hold.id)).await?;
        Ok(false)
    }

    /// Frees the key of a request that changed nothing. It is `false` if another call has it by now.
    pub async fn free(&self, hold: &Hold) -> Result<bool, StoreError> {
        self.end(hold, |slot, _| Ok(slot.remove())).await
    }

    /// Leaves the claim as the call found it, so that retries do not hide it from the operator.
    pub async fn give_back(&self, hold: &Hold) -> Result<(), StoreError> {
        let Some(earlier) = &hold.earlier else {
            return Ok(());
        };
        let ending = self.end(hold, |slot, record| {
            put(slot, &record.with(earlier.clone()))
        });
        ending.await.map(drop)
    }

    /// A saved task changes the row under its holder, so a lost race need not be a lost hold.
    async fn end(
        &self,
        hold: &Hold,
        change: impl Fn(&Slot<Record>, &Record) -> Result<Change, StoreError>,
    ) -> Result<bool, StoreError> {
        let mut next = change(&hold.slot, &hold.record)?;
        for _ in 0..MAX_RACES {
            if self.records.commit(&[next]).await? {
                return Ok(true);
            }
            let slot = self.records.load::<Record>(key(&hold.id)).await?;
            next = match &slot.value {
                None => return Ok(true),
                Some(found) if found.attempt().is_some_and(|it| hold.attempt() == Some(it)) => {
                    change(&slot, found)?
                }
                Some(_) => return Ok(false),
            };
        }
        Err(StoreError::unavailable(
            "too many calls are writing one claim",
        ))
    }

    pub async fn unanswered(&self, id: &str) -> Result<Option<Unanswered>, StoreError> {
        let mut slot = self.records.load::<Record>(key(id)).await?;
        let record = slot.value.take().filter(|it| it.attempt().is_some());
        Ok(record.map(|record| Unanswered { record, slot }))
    }

    /// The claims whose leases are over, in the order in which those ended. A store's list of what
    /// is due has no cursor, so this reads the claims before `after` too.
    pub async fn uncertain(
        &self,
        after: Option<&Claim>,
        limit: usize,
    ) -> Result<Vec<Claim>, StoreError> {
        fn place(claim: &Claim) -> (i64, &str) {
            (claim.lease_until, &claim.id)
        }
        let (now, mut wanted) = (SystemTime::now(), limit.saturating_add(1));
        loop {
            let due = self.records.due::<Record>(TABLE, now, wanted).await?;
            let claim = |slot: &Slot<Record>| Some(slot.value.as_ref()?.claim(&slot.key().name));
            let mut claims = Vec::from_iter(due.iter().flatten().filter_map(claim));
            claims.sort_by(|a, b| place(a).cmp(&place(b)));
            let is_all = due.len() < wanted;
            // The store may have cut short those of the last millisecond, in any order.
            let cut = claims.last().map(|it| it.lease_until).filter(|_| !is_all);
            claims.retain(|it| {
                Some(it.lease_until) != cut && after.is_none_or(|after| place(after) < place(it))
            });
            if is_all || claims.len() >= limit {
                claims.truncate(limit);
                return Ok(claims);
            }
            wanted = wanted.saturating_mul(2);
        }
    }

    /// Gives an uncertain claim the answer that `decide` finds for it, or else frees its key along
    /// with what `withdraw` makes of its caller's saved tasks. It is `false` if no such claim is
    /// uncertain.
    pub async fn settle<F: Future<Output = Result<Vec<Change>, StoreError>>>(
        &self,
        id: &str,
        decide: impl Fn(&Claim) -> Result<Option<Answer>, AdcpError>,
        withdraw: impl Fn(Option<String>, Vec<String>) -> F,
    ) -> Result<bool, AdcpError> {
        // A store need not take other names than the library's.
        if id.len() != 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(false);
        }
        for _ in 0..MAX_RACES {
            let slot = self.records.load::<Record>(key(id)).await?;
            let is_uncertain = |found: &&Record| match found.state {
                State::Running { lease_until, .. } => left(lease_until).is_none(),
                _ => false,
            };
            let Some(found) = slot.value.as_ref().filter(is_uncertain) else {
                return Ok(false);
            };
            let answer = decide(&found.claim(id))?;
            let changes = match answer {
                Some(answer) => {
                    let replay_until = self.replay_until();
                    let settled = State::Settled {
                        answer,
                        replay_until,
                    };
                    vec![put(&slot, &found.with(settled))?]
                }
                None => {
                    let mut changes = withdraw(found.caller.clone(), found.tasks.clone()).await?;
                    changes.push(slot.remove());
                    changes
                }
            };
            if self.records.commit(&changes).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    /// Judges a request whose key is known. It is `None` if a race was lost.
    async fn repeat(
        &self,
        id: &str,
        mut slot: Slot<Record>,
        found: Record,
        new: &Record,
        release: Release,
    ) -> Result<Option<Claimed>, AdcpError> {
        let state = match &found.state {
            State::Answered { replay_until, .. } | State::Settled { replay_until, .. }
                if left(*replay_until).is_none() =>
            {
                let message = "this idempotency key is past its replay window; find out whether its request succeeded before you use a new one";
                return Err(AdcpError::new("IDEMPOTENCY_EXPIRED", message));
            }
            _ if !found.request.matches(&new.request) => return Err(AdcpError::key_conflict()),
            State::Answered { answer, .. } => return Ok(Some(Claimed::Replay(answer.clone()))),
            // No handler will run, so there is nothing to keep other retries from.
            State::Settled { .. } => {
                slot.value = Some(found.clone());
                return Ok(Some(Claimed::Held(Box::new(Hold {
                    id: id.to_owned(),
                    earlier: Some(found.state.clone()),
                    slot,
                    record: found,
                }))));
            }
            State::Running { lease_until, .. } => match left(*lease_until) {
                // Most handlers end long before their leases do.
                Some(_) => return Err(in_flight(release, since(found.claimed_at).min(self.lease))),
                None if !self.can_reconcile => return Err(in_flight(release, self.lease)),
                None => self.running(),
            },
        };
        let record = found.with(state);
        let change = put(&slot, &record).map_err(for_buyer)?;
        let hold = Hold {
            id: id.to_owned(),
            slot: slot.after(change.clone(), record.clone()),
            record,
            earlier: Some(found.state),
        };
        let is_held = self.records.commit(&[change]).await.map_err(for_buyer)?;
        Ok(is_held.then(|| Claimed::Held(Box::new(hold))))
    }

    async fn insert(
        &self,
        id: &str,
        slot: Slot<Record>,
        record: Record,
    ) -> Result<Option<Claimed>, AdcpError> {
        let change = put(&slot, &record).map_err(for_buyer)?;
        let hold = Hold {
            id: id.to_owned(),
            slot: slot.after(change.clone(), record.clone()),
            record,
            earlier: None,
        };
        match self.records.commit(&[change]).await {
            Ok(is_held) => Ok(is_held.then(|| Claimed::Held(Box::new(hold)))),
            Err(error) => {
                // The row may be there all the same, and no handler will run for it.
                let _is_still_down = self.free(&hold).await;
                Err(for_buyer(error))
            }
        }
    }

    async fn load(&self, id: &str) -> Result<Slot<Record>, AdcpError> {
        self.records.load(key(id)).await.map_err(for_buyer)
    }

    fn running(&self) -> State {
        State::Running {
            attempt: Uuid::new_v4().simple().to_string(),
            lease_until: milliseconds(SystemTime::now() + self.lease),
        }
    }

    fn replay_until(&self) -> i64 {
        milliseconds(SystemTime::now() + self.window + SKEW)
    }

    /// The refusal of a retry whose first attempt cannot be accounted for.
    pub fn unresolved(&self, release: Release) -> AdcpError {
        in_flight(release, self.lease)
    }
}

impl Unanswered {
    pub fn attempt(&self) -> Option<&str> {
        self.record.attempt()
    }

    pub fn tasks(&self) -> &[String] {
        &self.record.tasks
    }

    /// The change that makes these its saved tasks.
    pub fn with_tasks(mut self, tasks: Vec<String>) -> Result<Change, StoreError> {
        self.record.tasks = tasks;
        put(&self.slot, &self.record)
    }
}

impl Hold {
    pub fn attempt(&self) -> Option<&str> {
        self.record.attempt()
    }

    /// The answer that this request was found to have, when a write was lost.
    pub fn standing(&self) -> Option<&Answer> {
        match &self.found()?.state {
            State::Answered { answer, .. } => Some(answer),
            _ => None,
        }
    }

    /// The tasks that were saved for this request, as of the last read or write.
    pub fn tasks(&self) -> &[String] {
        self.found().map_or(&[], |found| found.tasks.as_slice())
    }

    fn found(&self) -> Option<&Record> {
        (self.slot.value.as_ref()).filter(|found| found.request.matches(&self.record.request))
    }

    pub fn claim(&self) -> Claim {
        self.record.claim(&self.id)
    }

    /// Whether an earlier attempt may have acted.
    pub fn is_taken_over(&self) -> bool {
        self.earlier.is_some()
    }

    /// The handler's answer, if an operator has given it.
    pub fn settled(&self) -> Option<&Answer> {
        match &self.earlier {
            Some(State::Settled { answer, .. }) => Some(answer),
            _ => None,
        }
    }
}

fn key(id: &str) -> Key {
    Key::new(TABLE, PARTITION, id)
}

/// A claim of unknown outcome never expires. It falls due, which is how it is listed.
fn put(slot: &Slot<Record>, record: &Record) -> Result<Change, StoreError> {
    match record.state {
        State::Running { lease_until, .. } => {
            slot.put_timed(record, None, Some(time_of(lease_until)))
        }
        State::Settled { replay_until, .. } | State::Answered { replay_until, .. } => {
            slot.put_timed(record, time_of(replay_until).checked_add(MEMORY), None)
        }
    }
}

fn left(until: i64) -> Option<Duration> {
    time_of(until).duration_since(SystemTime::now()).ok()
}

fn since(time: i64) -> Duration {
    time_of(time).elapsed().unwrap_or_default()
}

fn in_flight(release: Release, wait: Duration) -> AdcpError {
    let code = if release == V3_0 {
        "SERVICE_UNAVAILABLE"
    } else {
        "IDEMPOTENCY_IN_FLIGHT"
    };
    let message =
        "the outcome of this request is not known yet; send it again with the same idempotency key";
    AdcpError::new(code, message).with_retry_after(wait)
}

fn rate_limited(wait: Duration) -> AdcpError {
    AdcpError::new("RATE_LIMITED", "too many new idempotency keys").with_retry_after(wait)
}
