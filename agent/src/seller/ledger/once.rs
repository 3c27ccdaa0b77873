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
use super::{Keyed, Ledger};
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
        let registered = ledger.registered(call, request.root());
        let replay = |answer: Answer| -> Result<Handled, AdcpError> {
            let restored = answer.restore(application, tool);
            let restored = restored.map_err(|error| after_handler(application, tool, error));
            Ok((restored??, None))
        };
        let mut hold = None;
        if let Some(keyed) = keyed {
            ledger.admit(caller, version.release())?;
            let applicant = keyed.applicant(caller, request.root())?;
            match Box::pin(ledger.0.claims.claim(applicant, version.release())).await? {
                Claimed::Held(held) => hold = Some(held),
                Claimed::Replay(answer) => {
                    call.is_replayed = true;
                    return replay(answer);
                }
            }
        }
        let entry = Arc::new(Entry {
            ledger: ledger.clone(),
            claim: hold.as_ref().map(|hold| hold.claim()),
            attempt: (hold.as_ref().and_then(|hold| hold.attempt())).map(str::to_owned),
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
        // A retry can reconcile what a facade's store failed to keep, so the buyer must not give up.
        if let Err(error) = &mut outcome
            && hold.is_some()
            && error.may_have_acted()
            && (error.code() == "SERVICE_UNAVAILABLE" || error.detail("store").is_some())
        {
            *error = error.clone().uncertain();
        }
        let response = outcome.as_mut().map(|(response, _)| response);
        let task = (response.as_ref().ok()).and_then(|it| self.task_of(&entry, it.root()));
        if hold.is_some() || task.is_some() || entry.notes().started.is_some() {
            let response = response.map_err(|error| &*error);
            let standing = Box::pin(entry.record(hold.as_deref_mut(), response, task)).await?;
            if let Some(answer) = standing {
                call.is_replayed = true;
                return replay(answer);
            }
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
        if let Some(refusal) = &self.registered.refusal {
            return Some(Err(refusal.clone()));
        }
        let forced = &self.ledger.0.forced;
        let response = forced.take(self.caller.as_deref(), self.account.as_ref(), self.tool)?;
        let response = Payload::of(siblings(self.application), &response);
        Some(response.map_err(|error| AdcpError::unreadable(self.tool, Side::Response, &error)))
    }

    /// Commits what a call came to, or gives the answer that another attempt stored first. It fails
    /// if the buyer would otherwise believe in a task, a webhook or a refusal that may not hold.
    async fn record(
        &self,
        mut hold: Option<&mut Hold>,
        outcome: Result<&mut Payload, &AdcpError>,
        task: Option<TaskRecord>,
    ) -> Result<Option<Answer>, AdcpError> {
        let verdict = match self.judge(outcome.as_deref().map_err(|error| *error)) {
            Verdict::Refused if self.notes().is_in_doubt => Verdict::Uncertain,
            verdict => verdict,
        };
        let named = task.as_ref().map(|task| task.id.as_str());
        let is_withdrawn =
            !matches!(verdict, Verdict::Uncertain) && self.withdraw_unless(named).await;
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
                let Some(hold) = hold else {
                    return Ok(None);
                };
                let is_refused = matches!(verdict, Verdict::Refused);
                if is_refused && is_withdrawn {
                    return self.release(hold).await.map(|()| None);
                }
                self.leave(hold).await;
                return if is_refused {
                    Err(self.unresolved())
                } else {
                    Ok(None)
                };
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
                break;
            }
        }
        if let Err(error) = outcome {
            self.warn("its answer was not stored");
            let has_reports = buy.is_some() && self.registered.reporting.is_some();
            return if task.is_some() || has_reports {
                Err(error.uncertain())
            } else {
                Ok(None)
            };
        }
        // An equal answer is this call's own, from a write that was reported as failed.
        let standing = (hold.and_then(|hold| hold.standing().cloned()))
            .filter(|standing| !answer.as_ref().is_some_and(|own| own.is_same(standing)));
        if let Some(standing) = &standing {
            let named = (standing
                .restore(self.application, self.tool)
                .ok()
                .and_then(Result::ok))
            .and_then(|response| response.root().text(&["task_id"]).map(str::to_owned));
            self.withdraw_unless(named.as_deref()).await;
        }
        Ok(standing)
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
    /// It stores nothing if an answer is standing.
    async fn commit(
        &self,
        mut answered: Option<(&mut Hold, &Answer)>,
        task: Option<&TaskRecord>,
        buy: Option<&str>,
    ) -> Result<(), AdcpError> {
        let (claims, tasks) = (&self.ledger.0.claims, &self.ledger.0.tasks);
        for race in 0..MAX_RACES {
            let hold = answered.as_ref().map(|(hold, _)| &**hold);
            if hold.is_some_and(|hold| hold.standing().is_some()) {
                return Ok(());
            }
            let noted = hold.map(|hold| hold.tasks().to_vec());
            let mut changes = Vec::new();
            if let Some(task) = task {
                let stored = match race {
                    0 => tasks.vacant(task.caller.as_deref(), &task.id),
                    _ => (tasks.load(task.caller.as_deref(), &task.id).await).map_err(for_buyer)?,
                };
                // Its claim was settled as not done, and the work may be another task's by now.
                if (stored.task.value.as_ref())
                    .is_some_and(|it| it.status() == TaskStatus::Canceled)
                    && noted
                        .as_ref()
                        .is_some_and(|noted| !noted.contains(&task.id))
                    && self.notes().is_saved
                {
                    return Err(self.unresolved());
                }
                // One that was saved or advanced early is ahead of the answer.
                if stored.task.value.is_none() {
                    changes = tasks.changes(&stored, task, None).map_err(for_buyer)?;
                }
            }
            let mut unnamed = noted.unwrap_or_default();
            unnamed.retain(|id| task.is_none_or(|task| task.id != *id));
            let withdrawal = self
                .ledger
                .withdrawal(self.caller.as_deref(), &unnamed)
                .await;
            changes.extend(withdrawal.map_err(for_buyer)?.changes);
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

    /// Frees the key of a refused request. It fails if another attempt may have carried that out.
    async fn release(&self, hold: &Hold) -> Result<(), AdcpError> {
        if hold.is_taken_over() && !self.is_still_not_done().await {
            self.notes().is_in_doubt = true;
            self.leave(hold).await;
            return Err(self.unresolved());
        }
        for _ in 0..WRITE_ATTEMPTS {
            if let Ok(is_free) = self.ledger.0.claims.free(hold).await.map_err(for_buyer) {
                return if is_free {
                    Ok(())
                } else {
                    Err(self.unresolved())
                };
            }
        }
        self.warn("its outcome is not recorded");
        Ok(())
    }

    /// Ends a hold whose outcome is not known.
    async fn leave(&self, hold: &Hold) {
        if self.notes().is_in_doubt {
            let _logged = self
                .ledger
                .0
                .claims
                .give_back(hold)
                .await
                .map_err(for_buyer);
        }
        self.warn("its outcome is not recorded");
    }

    fn unresolved(&self) -> AdcpError {
        self.ledger.0.claims.unresolved(self.version.release())
    }

    fn warn(&self, cause: &str) {
        if let Some(claim) = &self.claim {
            let (id, tool) = (&claim.id, self.tool);
            tracing::warn!(target: "adcp::seller", "the claim {id} of a {tool} stays, since {cause}");
        }
    }
}
