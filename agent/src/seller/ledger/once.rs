//! The steps around a handler that make it run once for a key, and keep the task that it starts.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use adcp::V3_0;
use adcp::v3_2::TaskStatus;
use adcp_runtime::__private::{Payload, ValueId, ValueRef, siblings};
use futures_util::FutureExt;

use super::entry::{Entry, Notes, is_own_task_id};
use super::keyed::account_of;
use super::settlement::PURGED;
use super::{Keyed, Ledger, Task};
use crate::idempotency::{Answer, Claimed, Hold};
use crate::protocol::envelope::lacks_data;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exact::Exact;
use crate::protocol::status::is_interim;
use crate::protocol::tools::GET_TASK_STATUS;
use crate::seller::call::{Handled, OpenCall, after_handler, panicked};
use crate::seller::{Callee, Context, SellerState};
use crate::store::{MAX_RACES, contended, for_buyer};
use crate::tasks::TaskRecord;

/// How often a write after the handler is tried, since losing it leaves the claim uncertain.
const WRITE_ATTEMPTS: usize = 2;

/// What a call means for its key.
enum Verdict {
    /// Nothing was changed, so the key is free.
    Refused,
    Uncertain,
    Answered,
    /// It took effect, and this error is all that there is to show for it.
    Purged(AdcpError),
}

impl SellerState {
    /// As [`Self::run`], unless the request's key has an answer. `translated` is how the request's
    /// formats fared. That depends on what this replica has seen, so it must not fail a replay.
    #[allow(clippy::too_many_arguments)]
    pub(in crate::seller) async fn run_once(
        &self,
        ledger: &Ledger,
        call: &mut OpenCall,
        callee: Callee<'_>,
        context: Context,
        request: Payload,
        keyed: Option<Box<Keyed>>,
        translated: Result<(), AdcpError>,
    ) -> Result<Handled, AdcpError> {
        let (tool, application) = (call.exchange.tool, call.exchange.application);
        let (version, caller) = (call.resolution.version, context.caller());
        let registered = ledger.registered(call, request.root())?;
        let mut hold = None;
        if let Some(keyed) = keyed {
            ledger.admit(caller, version.release())?;
            let applicant = keyed.applicant(caller, request.root())?;
            match Box::pin(ledger.0.claims.claim(applicant, version.release())).await? {
                Claimed::Held(held) => hold = Some(held),
                Claimed::Replay(answer) => {
                    call.is_replayed = true;
                    let restored = answer.restore(application, tool);
                    let restored =
                        restored.map_err(|error| after_handler(application, tool, error));
                    return Ok((restored??, None));
                }
            }
        }
        let entry = Arc::new(Entry {
            ledger: ledger.clone(),
            claim: hold.as_ref().map(|hold| hold.claim()),
            application,
            version,
            tool,
            caller: caller.map(str::to_owned),
            account: account_of(request.root()),
            context: call.echo.members(),
            registered,
            settled: hold.as_ref().and_then(|hold| hold.settled().cloned()),
            notes: Mutex::new(Notes {
                is_in_doubt: hold.as_ref().is_some_and(|hold| hold.is_taken_over()),
                ..Notes::default()
            }),
        });

        let running = async {
            if let Some(outcome) = entry.stand_in(callee).await {
                return Ok((outcome?, None));
            }
            translated?;
            (self.run(call, callee, context.with_entry(entry.clone()), request)).await
        };
        let outcome = AssertUnwindSafe(running).catch_unwind().await;
        let mut outcome = outcome.unwrap_or_else(|_| {
            Err(if hold.is_some() {
                panicked().uncertain()
            } else {
                panicked()
            })
        });
        // A facade may refuse before it comes to its handler, which says nothing of the first attempt.
        if outcome.is_err() && entry.is_unresolved() {
            outcome = Err(ledger.0.claims.unresolved(version.release()));
        }
        let response = outcome.as_mut().map(|(response, _)| response);
        let task = (response.as_ref().ok()).and_then(|it| self.task_of(&entry, it.root()));
        if hold.is_some() || task.is_some() || entry.notes().started.is_some() {
            let response = response.map_err(|error| &*error);
            Box::pin(entry.record(hold.as_deref_mut(), response, task)).await?;
            call.is_replayed = entry.notes().is_recovered;
        }
        outcome
    }

    /// The task that an open response names, if it is the ledger's to keep.
    fn task_of(&self, entry: &Entry, response: ValueRef) -> Option<TaskRecord> {
        let id = response.text(&["task_id"])?;
        let status = TaskStatus::from(response.text(&["status"])?);
        if !is_interim(&status) || entry.tool == GET_TASK_STATUS {
            return None;
        }
        // A seller that answers polls itself may have tasks of its own, which it would never end here.
        if !self.polls.contains(&GET_TASK_STATUS) && !is_own_task_id(id) {
            return None;
        }
        let notes = entry.notes();
        let started = notes.started.clone().filter(|started| started.id == id);
        let mut task = started.unwrap_or_else(|| match &notes.errand {
            Some((handler, shape)) => entry.new_task(id.to_owned(), handler, shape.clone()),
            None => entry.new_task(id.to_owned(), entry.tool, None),
        });
        task.status = status.as_str().to_owned();
        task.describe(&response.read().unwrap_or_default());
        Some(task)
    }
}

impl Entry {
    /// What takes the callee's place: an earlier attempt's outcome, or the test controller's answer.
    /// A facade asks for the first itself, when it comes to its handler.
    async fn stand_in(&self, callee: Callee<'_>) -> Option<Result<Payload, AdcpError>> {
        if self.notes().is_in_doubt {
            return match callee {
                Callee::Handler(_) => Box::pin(self.recover(self.tool)).await,
                _ => None,
            };
        }
        let forced = &self.ledger.0.forced;
        let response = forced.take(self.caller.as_deref(), self.account.as_ref(), self.tool)?;
        let response = Payload::of(siblings(self.application), &response);
        Some(response.map_err(|error| AdcpError::unreadable(self.tool, Side::Response, &error)))
    }

    /// Commits what a call came to. It fails only if the buyer would be given a task that is not stored.
    async fn record(
        self: &Arc<Self>,
        mut hold: Option<&mut Hold>,
        outcome: Result<&mut Payload, &AdcpError>,
        task: Option<TaskRecord>,
    ) -> Result<(), AdcpError> {
        let verdict = match self.judge(outcome.as_deref().map_err(|error| *error)) {
            Verdict::Refused if self.notes().is_in_doubt => Verdict::Uncertain,
            verdict => verdict,
        };
        if !matches!(verdict, Verdict::Uncertain) {
            self.withdraw_unless(task.as_ref()).await;
        }
        let is_done = task.is_none() && matches!(verdict, Verdict::Answered);
        let buy = (outcome.as_ref().ok().filter(|_| is_done))
            .and_then(|response| response.root().text(&["media_buy_id"]).map(str::to_owned));
        let answer = match (verdict, outcome) {
            (Verdict::Purged(error), _) => Some(Answer::Error(Exact(error))),
            (Verdict::Answered, Ok(response)) if hold.is_some() => {
                // Each retry has its own.
                response.remove_member(ValueId::ROOT, "context");
                Answer::of_json(Some(self.application), response.to_json()).ok()
            }
            (Verdict::Answered, _) => None,
            (verdict, _) => {
                if let Some(hold) = hold {
                    self.leave(hold, matches!(verdict, Verdict::Refused)).await;
                }
                return Ok(());
            }
        };
        if task.is_some() {
            (self.ledger).admit(self.caller.as_deref(), self.version.release())?;
        }
        let mut outcome = Ok(());
        for _ in 0..WRITE_ATTEMPTS {
            let answered = hold.as_deref_mut().zip(answer.as_ref());
            outcome = self.commit(answered, task.as_ref(), buy.as_deref()).await;
            if outcome.is_ok() {
                return Ok(());
            }
        }
        self.warn("its answer was not stored");
        match outcome {
            Err(error) if task.is_some() => Err(error.uncertain()),
            _ => Ok(()),
        }
    }

    fn judge(&self, outcome: Result<&Payload, &AdcpError>) -> Verdict {
        let of_error = |error: AdcpError| match error {
            error if error.code() == PURGED => Verdict::Purged(error),
            error if error.may_have_acted() => Verdict::Uncertain,
            _ => Verdict::Refused,
        };
        let response = match outcome {
            Ok(response) => response.root(),
            Err(error) => return of_error(error.clone()),
        };
        let error = AdcpError::in_message(response);
        let has_task = response.get("task_id").is_some();
        match response.text(&["status"]) {
            Some("input-required" | "auth-required") if !has_task => Verdict::Refused,
            Some("submitted" | "working" | "input-required" | "auth-required") => Verdict::Answered,
            // In 3.0 the status beside data is that of what was made.
            Some("failed")
                if self.application != V3_0 || error.is_some() || lacks_data(response) =>
            {
                error.map_or(Verdict::Refused, of_error)
            }
            _ if lacks_data(response) => error.map_or(Verdict::Answered, of_error),
            _ => Verdict::Answered,
        }
    }

    /// Stores an answer together with its new task, or with the reporting webhook of its `buy`.
    async fn commit(
        &self,
        mut answered: Option<(&mut Hold, &Answer)>,
        task: Option<&TaskRecord>,
        buy: Option<&str>,
    ) -> Result<(), AdcpError> {
        let (claims, tasks) = (&self.ledger.0.claims, &self.ledger.0.tasks);
        for race in 0..MAX_RACES {
            let mut changes = Vec::new();
            if let Some(task) = task {
                let stored = match race {
                    0 => tasks.vacant(task.caller.as_deref(), &task.id),
                    _ => (tasks.load(task.caller.as_deref(), &task.id).await).map_err(for_buyer)?,
                };
                // One that was saved or advanced early is ahead of the answer.
                if stored.task.value.is_none() {
                    changes = tasks.changes(&stored, task, None).map_err(for_buyer)?;
                }
            }
            if let Some(buy) = buy {
                let (reporting, caller) =
                    (self.registered.reporting.as_ref(), self.caller.as_deref());
                changes.extend(
                    (self.ledger.subscribe(reporting, caller, buy).await).map_err(for_buyer)?,
                );
            }
            let is_committed = match &mut answered {
                Some((hold, answer)) => claims.answer(hold, answer, changes).await,
                None if changes.is_empty() => Ok(true),
                None => tasks.0.commit(&changes).await,
            };
            if is_committed.map_err(for_buyer)? {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Ends a hold that has no answer.
    async fn leave(&self, hold: &Hold, is_refused: bool) {
        let claims = &self.ledger.0.claims;
        if is_refused {
            for _ in 0..WRITE_ATTEMPTS {
                if claims.free(hold).await.map_err(for_buyer).is_ok() {
                    return;
                }
            }
        } else if self.notes().is_in_doubt {
            let _logged = claims.give_back(hold).await.map_err(for_buyer);
        }
        self.warn("its outcome is not recorded");
    }

    /// Ends a task that the handler started and then did not answer with.
    async fn withdraw_unless(self: &Arc<Self>, named: Option<&TaskRecord>) {
        let saved = {
            let mut notes = self.notes();
            let is_unnamed =
                |started: &TaskRecord| named.is_none_or(|named| named.id != started.id);
            let unnamed = notes.started.clone().filter(is_unnamed);
            notes.is_withdrawn = unnamed.is_some();
            unnamed.filter(|_| notes.is_saved)
        };
        if let Some(task) = saved
            && let Err(error) = Task::stored(&self.ledger, task).withdraw().await
        {
            tracing::error!(target: "adcp::seller", "an unused task was left open: {error}");
        }
    }

    fn warn(&self, cause: &str) {
        if let Some(claim) = &self.claim {
            let (id, tool) = (&claim.id, self.tool);
            tracing::warn!(target: "adcp::seller", "the claim {id} of a {tool} stays, since {cause}");
        }
    }
}
