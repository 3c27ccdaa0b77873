//! Ends the tasks that were stored ahead of an answer, and that no buyer was given.

use std::time::SystemTime;

use adcp::v3_2::TaskStatus;

use super::{Entry, Ledger};
use crate::protocol::error::AdcpError;
use crate::protocol::tree::Object;
use crate::store::{Change, MAX_RACES, StoreError, contended, milliseconds};
use crate::tasks::TaskRecord;

#[derive(Default)]
pub(super) struct Withdrawal {
    pub changes: Vec<Change>,
    /// Whether one of the tasks has completed, so that its request took effect.
    pub is_too_late: bool,
}

impl Ledger {
    /// What cancels those of these tasks that are open, with no webhook.
    pub(super) async fn withdrawal(
        &self,
        caller: Option<&str>,
        ids: &[String],
    ) -> Result<Withdrawal, StoreError> {
        let (tasks, mut withdrawal) = (&self.0.tasks, Withdrawal::default());
        for id in ids {
            let stored = tasks.load(caller, id).await?;
            match &stored.task.value {
                Some(task) if task.is_open() => {
                    (withdrawal.changes).extend(tasks.changes(&stored, &canceled(task), None)?);
                }
                Some(task) => withdrawal.is_too_late |= task.status() == TaskStatus::Completed,
                None => {}
            }
        }
        Ok(withdrawal)
    }
}

impl Entry {
    /// What notes a task in the claim, for the commit that first stores the task.
    pub(super) async fn noting(&self, task_id: &str) -> Result<Option<Change>, StoreError> {
        let Some(claim) = &self.claim else {
            return Ok(None);
        };
        let Some(claim) = self.ledger.0.claims.unanswered(&claim.id).await? else {
            return Ok(None);
        };
        let mut tasks = claim.tasks().to_vec();
        tasks.retain(|id| id != task_id);
        tasks.push(task_id.to_owned());
        claim.with_tasks(tasks).map(Some)
    }

    /// Ends the tasks of attempts that are said to have done nothing. It is `false` if that cannot
    /// be relied on: one has completed, the claim has moved on, or the store failed.
    pub(super) async fn withdraw_earlier(&self, claim_id: &str) -> bool {
        logged(self.try_withdraw_earlier(claim_id).await)
    }

    async fn try_withdraw_earlier(&self, claim_id: &str) -> Result<bool, AdcpError> {
        let claims = &self.ledger.0.claims;
        for _ in 0..MAX_RACES {
            let claim = claims.unanswered(claim_id).await?;
            let Some(claim) = claim.filter(|it| it.attempt() == self.attempt.as_deref()) else {
                return Ok(false);
            };
            let mut withdrawal = (self
                .ledger
                .withdrawal(self.caller.as_deref(), claim.tasks()))
            .await?;
            if withdrawal.is_too_late || claim.tasks().is_empty() {
                return Ok(!withdrawal.is_too_late);
            }
            // In one commit, since a stalled handler may yet answer with its task.
            withdrawal.changes.push(claim.with_tasks(Vec::new())?);
            if claims.records.commit(&withdrawal.changes).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    /// Ends the task that the handler started, unless it is the one `named` in the answer. It is
    /// `false` if that task has completed, or still may.
    pub(super) async fn withdraw_unless(&self, named: Option<&str>) -> bool {
        let saved = {
            let mut notes = self.notes();
            let unnamed = (notes.started.clone()).filter(|it| named != Some(it.id.as_str()));
            notes.is_withdrawn = unnamed.is_some();
            unnamed.filter(|_| notes.is_saved)
        };
        match saved {
            Some(task) => logged(self.withdraw_own(&task).await),
            None => true,
        }
    }

    async fn withdraw_own(&self, started: &TaskRecord) -> Result<bool, AdcpError> {
        let tasks = &self.ledger.0.tasks;
        for _ in 0..MAX_RACES {
            let stored = tasks.load(self.caller.as_deref(), &started.id).await?;
            // If it is absent, its first write may be under way, and must find it ended.
            let task = stored.task.value.as_ref().unwrap_or(started);
            if !task.is_open() {
                return Ok(task.status() != TaskStatus::Completed);
            }
            let changes = tasks.changes(&stored, &canceled(task), None)?;
            if tasks.0.commit(&changes).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }
}

fn canceled(task: &TaskRecord) -> TaskRecord {
    let mut task = task.clone();
    TaskStatus::Canceled.as_str().clone_into(&mut task.status);
    task.updated_at = task.updated_at.max(milliseconds(SystemTime::now()));
    task.error = None;
    task.describe(&Object::new());
    task
}

fn logged(outcome: Result<bool, AdcpError>) -> bool {
    outcome.unwrap_or_else(|error| {
        tracing::error!(target: "adcp::seller", "an unused task may be left open: {error}");
        false
    })
}
