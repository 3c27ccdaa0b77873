//! What the ledger and a handler tell each other during one call.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use adcp::Release;
use adcp::v3_2::TaskStatus;
use adcp_runtime::__private::Payload;
use uuid::Uuid;

use super::hooks::Registered;
use super::{Ledger, Settlement, Task};
use crate::accounts::AccountKey;
use crate::idempotency::{Answer, Claim};
use crate::protocol::error::AdcpError;
use crate::protocol::exact::Exact;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::tree::Object;
use crate::seller::call::after_handler;
use crate::store::milliseconds;
use crate::tasks::TaskRecord;

const TASK_ID_PREFIX: &str = "task_";

/// One call at a seller that has a ledger.
pub(in crate::seller) struct Entry {
    pub ledger: Ledger,
    pub claim: Option<Claim>,
    /// What tells this call's hold on the claim from any other.
    pub(super) attempt: Option<String>,
    pub(super) application: Release,
    pub(super) version: WireVersion,
    pub(super) tool: &'static str,
    pub(super) caller: Option<String>,
    pub(super) account: Option<AccountKey>,
    pub(super) context: Option<Object>,
    pub(super) registered: Registered,
    /// The handler's answer, if an operator has given it.
    pub(super) settled: Option<Answer>,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    /// Whether an earlier attempt may have acted. Until that is ruled out, no failure frees the key.
    pub is_in_doubt: bool,
    /// Whether the answer is that of an earlier attempt.
    pub is_recovered: bool,
    /// The handler that a facade ran to change something, and the facade's shape.
    pub errand: Option<(String, Option<String>)>,
    pub started: Option<TaskRecord>,
    /// Whether the started task may have been stored ahead of the answer.
    pub is_saved: bool,
    /// Whether the call has ended without giving the buyer the started task.
    pub is_withdrawn: bool,
}

impl Entry {
    /// A second call gives the same task, since an answer names only one.
    pub fn start_task(
        self: &Arc<Self>,
        handler: &str,
        shape: Option<String>,
    ) -> Result<Task, AdcpError> {
        (self.ledger).admit(self.caller.as_deref(), self.version.release())?;
        let id = format!("{TASK_ID_PREFIX}{}", Uuid::new_v4().simple());
        let mut notes = self.notes();
        let record = (notes.started).get_or_insert_with(|| self.new_task(id, handler, shape));
        Ok(Task::starting(self.clone(), record.clone()))
    }

    pub fn note_errand(&self, handler: &str, shape: Option<String>) {
        self.notes().errand = Some((handler.to_owned(), shape));
    }

    /// What the `handler` of an earlier attempt came to. It is `None` if the handler is to run.
    pub async fn recover(&self, handler: &str) -> Option<Result<Payload, AdcpError>> {
        let claim = self.claim.as_ref().filter(|_| self.notes().is_in_doubt)?;
        let answer = match &self.settled {
            Some(answer) => Ok(Some(answer.clone())),
            None => match self.reconcile(claim, handler).await {
                Settlement::NotDone if self.withdraw_earlier(&claim.id).await => {
                    self.notes().is_in_doubt = false;
                    return self.registered.refusal.clone().map(Err);
                }
                settlement => settlement.answer(),
            },
        };
        let Some(answer) = answer.transpose() else {
            return Some(Err(self.ledger.0.claims.unresolved(self.version.release())));
        };
        self.notes().is_recovered = true;
        let restored = answer.and_then(|answer| answer.restore(self.application, handler));
        Some(restored.unwrap_or_else(|error| Err(after_handler(self.application, handler, error))))
    }

    /// Whether an earlier attempt may have acted, and nothing has been learnt of it.
    pub(super) fn is_unresolved(&self) -> bool {
        let notes = self.notes();
        notes.is_in_doubt && !notes.is_recovered
    }

    /// Asks again, since a stalled attempt may have acted while this one ran, and made it fail.
    pub(super) async fn is_still_not_done(&self) -> bool {
        let Some(claim) = &self.claim else {
            return true;
        };
        let errand = self.notes().errand.clone();
        let handler = errand
            .as_ref()
            .map_or(self.tool, |(handler, _)| handler.as_str());
        let is_not_done = matches!(self.reconcile(claim, handler).await, Settlement::NotDone);
        is_not_done && self.withdraw_earlier(&claim.id).await
    }

    async fn reconcile(&self, claim: &Claim, handler: &str) -> Settlement {
        let Some(hook) = &self.ledger.0.reconcile else {
            return Settlement::Unknown;
        };
        let mut claim = claim.clone();
        handler.clone_into(&mut claim.tool);
        hook(claim).await.unwrap_or_else(|error| {
            tracing::warn!(target: "adcp::seller", "a claim was not reconciled: {error}");
            Settlement::Unknown
        })
    }

    pub(super) fn new_task(&self, id: String, handler: &str, shape: Option<String>) -> TaskRecord {
        let now = milliseconds(SystemTime::now());
        TaskRecord {
            id,
            caller: self.caller.clone(),
            account: self.account.as_ref().map(|key| Exact(key.members())),
            tool: self.tool.to_owned(),
            protocol: protocol_of(self.application, self.tool).to_owned(),
            handler: handler.to_owned(),
            shape,
            release: self.version.name().to_owned(),
            claim_id: self.claim.as_ref().map(|claim| claim.id.clone()),
            context: self.context.clone().map(Exact),
            webhook: self.registered.webhook.clone(),
            reporting: self.registered.reporting.clone(),
            status: TaskStatus::Submitted.as_str().to_owned(),
            sequence: 0,
            created_at: now,
            updated_at: now,
            message: None,
            progress: None,
            error: None,
        }
    }

    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether an id has the form that [`Entry::start_task`] gives.
pub(super) fn is_own_task_id(id: &str) -> bool {
    (id.strip_prefix(TASK_ID_PREFIX))
        .is_some_and(|id| id.len() == 32 && Uuid::try_parse(id).is_ok())
}

/// A manifest sorts tools more finely than the protocols that a task can name.
fn protocol_of(application: Release, tool: &str) -> &'static str {
    match application.tool(tool).map(adcp::Tool::protocol) {
        Some("property" | "collection" | "content-standards") => "governance",
        Some("account" | "protocol" | "compliance") | None => "media-buy",
        Some(protocol) => protocol,
    }
}

/// It leaves out the webhook, which may hold credentials.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("claim", &self.claim)
            .finish_non_exhaustive()
    }
}
