//! The application's handle on a task.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use adcp::v3_2::TaskStatus;
use adcp::{Direction, Json, Model, Subject, V3_0};
use adcp_runtime::__private::{Payload, siblings};

use super::status::complete_result;
use super::{Entry, Ledger};
use crate::accounts::AccountKey;
use crate::convert::part::Part;
use crate::protocol::envelope::lacks_data;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exact::Exact;
use crate::protocol::status::is_interim;
use crate::protocol::tree::{Lookup, Object, list};
use crate::store::{Change, MAX_RACES, StoreError, contended, milliseconds, time_of};
use crate::tasks::{TaskRecord, TaskResultRecord};

/// Work that goes on after its call has been answered. Start one with
/// [`Context::start_task`](crate::Context::start_task), and find it again in any process through
/// the [`Ledger`].
///
/// What it tells is as of when it was found. Each method that advances it commits before it returns,
/// and gives `false` if the task had already ended: the first final state stands. Their data is in
/// the application's release, and about the [tool](Self::tool) whose handler started the task.
///
/// They fail with `VALIDATION_ERROR` if the data is invalid, with `CONFIGURATION_ERROR` if no seller
/// has been built with the ledger, and when the store fails.
#[derive(Clone)]
pub struct Task {
    ledger: Ledger,
    record: Box<TaskRecord>,
    /// The call that started it, which may not have stored it yet.
    entry: Option<Arc<Entry>>,
}

/// A task's next status, and what goes with it.
struct Step {
    status: TaskStatus,
    data: Option<Object>,
    error: Option<AdcpError>,
}

#[allow(clippy::missing_errors_doc)]
impl Task {
    /// The `task_id` that its buyer polls by.
    pub fn id(&self) -> &str {
        &self.record.id
    }

    /// The id of the caller that started it, unless that is anonymous.
    pub fn caller(&self) -> Option<&str> {
        self.record.caller.as_deref()
    }

    /// The account that its request named.
    pub fn account(&self) -> Option<AccountKey> {
        account_of(&self.record)
    }

    /// The tool whose handler started it. Behind a facade, the buyer called another.
    #[expect(
        clippy::misnamed_getters,
        reason = "the record's `tool` is the buyer's"
    )]
    pub fn tool(&self) -> &str {
        &self.record.handler
    }

    /// The [`claim_id`](crate::Context::claim_id) of the call that started it.
    pub fn claim_id(&self) -> Option<&str> {
        self.record.claim_id.as_deref()
    }

    /// Its status.
    pub fn status(&self) -> TaskStatus {
        self.record.status()
    }

    /// When it was started.
    pub fn created_at(&self) -> SystemTime {
        time_of(self.record.created_at)
    }

    /// The response that hands this task to the buyer, for the handler to return. It fails for a
    /// response type that has no `submitted` form.
    pub fn submitted<R: Model>(&self) -> Result<R, AdcpError> {
        let response = Object::from([("status", "submitted"), ("task_id", self.id())]);
        response.cast().map_err(|error| self.unreadable(&error))
    }

    /// Stores a new task now, and not with the handler's answer. Call it before you give the id to
    /// another process, which might look for it too soon. If the handler then answers without the
    /// task, it is canceled.
    pub async fn save(&self) -> Result<(), AdcpError> {
        let (tasks, record) = (&self.ledger.0.tasks, &*self.record);
        if !self.begin_saving() {
            return Ok(());
        }
        for _ in 0..MAX_RACES {
            let stored = tasks.load(self.caller(), self.id()).await?;
            if stored.task.value.is_some() {
                return Ok(());
            }
            let mut changes = tasks.changes(&stored, record, None)?;
            changes.extend(self.noting().await?);
            if tasks.0.commit(&changes).await? {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Makes it `working`. `progress` is the tool's working form, such as
    /// `{"percentage": 40, "current_step": "review"}`.
    pub async fn progress(&self, progress: &impl Model) -> Result<bool, AdcpError> {
        let data = self.checked(Direction::Working, progress)?;
        self.advance(Step::to(TaskStatus::Working, Some(data)))
            .await
    }

    /// Makes it `input-required`. `question` is the tool's form for that, such as
    /// `{"reason": "APPROVAL_REQUIRED"}`. No request resumes a task, so it is for the application
    /// to move it on.
    pub async fn require_input(&self, question: &impl Model) -> Result<bool, AdcpError> {
        let data = self.checked(Direction::InputRequired, question)?;
        (self.advance(Step::to(TaskStatus::InputRequired, Some(data)))).await
    }

    /// Makes it `auth-required`.
    pub async fn require_auth(&self) -> Result<bool, AdcpError> {
        self.advance(Step::to(TaskStatus::AuthRequired, None)).await
    }

    /// Ends it with the response that the handler would have returned. The response's error arm
    /// makes it `failed`, and its rejected arm `rejected`.
    pub async fn complete(&self, response: &impl Model) -> Result<bool, AdcpError> {
        let application = self.ledger.seller()?.served.application();
        let data = self.checked(Direction::Response, response)?;
        let payload = Payload::of(siblings(application), &data);
        let payload = payload.map_err(|error| self.unreadable(&error))?;
        let (root, error) = (payload.root(), AdcpError::in_message(payload.root()));
        // In 3.0 the status beside data is that of what was made.
        let is_of_task = application != V3_0 || lacks_data(root);
        let stated = data.text(&["status"]).map(TaskStatus::from);
        let status = match stated.filter(|status| is_of_task || is_interim(status)) {
            Some(status) if is_interim(&status) => {
                let message = "the response that ends a task cannot have an open status";
                return Err(AdcpError::new("VALIDATION_ERROR", message).with_field("/status"));
            }
            Some(status @ (TaskStatus::Failed | TaskStatus::Rejected)) => status,
            _ if lacks_data(root) && error.is_some() => TaskStatus::Failed,
            _ => TaskStatus::Completed,
        };
        self.advance(Step {
            error: error.filter(|_| status != TaskStatus::Completed),
            ..Step::to(status, Some(data))
        })
        .await
    }

    /// Ends it as `failed`.
    pub async fn fail(&self, error: AdcpError) -> Result<bool, AdcpError> {
        self.advance(Step::ending(TaskStatus::Failed, error)).await
    }

    /// Ends it as `rejected`: the seller has declined to do it.
    pub async fn reject(&self, reason: AdcpError) -> Result<bool, AdcpError> {
        (self.advance(Step::ending(TaskStatus::Rejected, reason))).await
    }

    /// Ends it as `canceled`.
    pub async fn cancel(&self) -> Result<bool, AdcpError> {
        self.advance(Step::to(TaskStatus::Canceled, None)).await
    }

    pub(super) fn stored(ledger: &Ledger, record: TaskRecord) -> Self {
        Self {
            ledger: ledger.clone(),
            record: Box::new(record),
            entry: None,
        }
    }

    pub(super) fn starting(entry: Arc<Entry>, record: TaskRecord) -> Self {
        Self {
            ledger: entry.ledger.clone(),
            record: Box::new(record),
            entry: Some(entry),
        }
    }

    /// Whether it is stored with this response as its result.
    pub(crate) async fn has_result(&self, response: &Object) -> Result<bool, AdcpError> {
        let data = self.checked(Direction::Response, response)?;
        let stored = self.ledger.0.tasks.load(self.caller(), self.id()).await?;
        Ok(stored
            .result
            .value
            .is_some_and(|result| result.json.0 == data))
    }

    pub(super) fn record(&self) -> &TaskRecord {
        &self.record
    }

    async fn advance(&self, step: Step) -> Result<bool, AdcpError> {
        let (seller, tasks) = (self.ledger.seller()?, &self.ledger.0.tasks);
        let result = step.data.clone().map(|data| TaskResultRecord {
            release: seller.served.application().name().to_owned(),
            json: Exact(data),
        });
        for _ in 0..MAX_RACES {
            let stored = tasks.load(self.caller(), self.id()).await?;
            let mut task = match &stored.task.value {
                Some(task) if task.is_open() => task.clone(),
                // Work that a handler has spawned may outrun the handler's answer.
                None if self.begin_saving() => TaskRecord::clone(&self.record),
                _ => return Ok(false),
            };
            let is_news = task.status() != step.status;
            task.sequence = task.sequence.saturating_add(is_news.into());
            task.status = step.status.as_str().to_owned();
            task.updated_at = task.updated_at.max(milliseconds(SystemTime::now()));
            task.error = step.error.clone().map(Exact);
            task.describe(step.data.as_ref().unwrap_or(&Object::new()));
            let mut changes = Vec::new();
            if is_news {
                changes = self.ledger.announce(&task, result.as_ref()).await?;
            }
            changes.extend(tasks.changes(&stored, &task, result.as_ref())?);
            if stored.task.value.is_none() {
                changes.extend(self.noting().await?);
            }
            if tasks.0.commit(&changes).await? {
                return Ok(true);
            }
        }
        Err(contended())
    }

    async fn noting(&self) -> Result<Option<Change>, StoreError> {
        match &self.entry {
            Some(entry) => entry.noting(self.id()).await,
            None => Ok(None),
        }
    }

    /// Whether this handle may store the task for the first time.
    fn begin_saving(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| {
            let mut notes = entry.notes();
            notes.is_saved |= !notes.is_withdrawn;
            !notes.is_withdrawn
        })
    }

    /// A final state stands, so data that no poll could deliver is refused while it can be mended.
    fn checked(&self, direction: Direction, data: &impl Model) -> Result<Object, AdcpError> {
        let (seller, tool) = (self.ledger.seller()?, self.tool());
        let (application, unreadable) =
            (seller.served.application(), |error| self.unreadable(&error));
        let mut data = Payload::of(siblings(application), data).map_err(unreadable)?;
        if direction == Direction::Response {
            let has_account = self.record.account.is_some();
            complete_result(application, tool, &mut data, has_account).map_err(unreadable)?;
        }
        if (application.tool(tool)).is_some_and(|it| it.directions().any(|own| own == direction)) {
            let part = Part {
                subject: Subject::message(tool, direction),
                ..Part::response(tool, seller.response_validation)
            };
            part.validate(application, &mut data)?;
        }
        data.root().read().map_err(unreadable)
    }

    fn unreadable(&self, error: &adcp::Error) -> AdcpError {
        AdcpError::unreadable(self.tool(), Side::Response, error)
    }
}

impl Step {
    fn to(status: TaskStatus, data: Option<Object>) -> Self {
        Self {
            status,
            data,
            error: None,
        }
    }

    /// Its result is the error arm that every response has.
    fn ending(status: TaskStatus, error: AdcpError) -> Self {
        let data = Object::from([
            ("status", Json::from("failed")),
            ("adcp_error", error.clone().into()),
            ("errors", list([error.clone()])),
        ]);
        Self {
            error: Some(error),
            ..Self::to(status, Some(data))
        }
    }
}

pub(super) fn account_of(task: &TaskRecord) -> Option<AccountKey> {
    AccountKey::of(&task.account.clone()?.0.into())
}

/// It leaves out the webhook, which may hold credentials.
impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("id", &self.id())
            .field("tool", &self.tool())
            .field("status", &self.record.status)
            .finish_non_exhaustive()
    }
}
