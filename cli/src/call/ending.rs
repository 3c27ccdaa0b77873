//! Prints a result, and says what is known of the call and what is safe to do next.

use std::fmt::Display;
use std::process::ExitCode;

use adcp::Json;
use adcp::v3_2::TaskStatus;
use adcp_agent::{AdcpError, Delivery, Outgoing};
use adcp_runtime::__private::Printable;
use tokio::time::timeout;

use super::handle::HANDLE;
use super::signals::Signal;
use super::survey::{capabilities, replay_seconds};
use super::{COURTESY, Outcome, Session, errors, remarks};
use crate::failure::Failure;

const LOOK_FIRST: &str = "look up what the seller has, with a read such as get_media_buys";

#[derive(Clone, Copy)]
pub enum Status {
    /// The run did what was asked, which may have been to start a task.
    Done,
    Failed,
    /// The seller may have acted, or may yet. A script must not take it for a refusal.
    Unsettled,
    Stopped(Signal),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Done => 0,
            Status::Failed => 1,
            Status::Unsettled => 3,
            Status::Stopped(Signal(code)) => code,
        })
    }
}

pub struct Ending<'a> {
    pub session: &'a Session<'a>,
    pub result: Outcome,
    pub is_mutating: bool,
    pub signal: Option<Signal>,
}

impl Ending<'_> {
    pub async fn tell(self) -> Result<Status, Failure> {
        let (session, result) = (self.session, &self.result);
        let handle =
            (session.client.task_handle(result)).and_then(|it| serde_json::to_string(&it).ok());
        let printed = self.print(handle.as_deref());
        remarks::note_reply(session, result);
        let status = match &result.adcp_error {
            Some(error) => self.failure(error).await,
            None if result.is_pending() => self.open_task(handle.is_some()).await,
            None => self.end(),
        };
        match printed {
            Ok(()) | Err(Failure::ClosedPipe) => {}
            // The status of an input error would say that nothing was sent.
            Err(failure) if self.is_mutating && !matches!(status, Status::Failed) => {
                failure.report();
                let status = &result.status;
                self.note(format_args!(
                    "the result is lost, and its status was {status}; {LOOK_FIRST}"
                ));
                return Ok(Status::Unsettled);
            }
            Err(failure) => return Err(failure),
        }
        Ok(self.signal.map_or(status, Status::Stopped))
    }

    fn print(&self, handle: Option<&str>) -> Result<(), Failure> {
        let mut json = self.result.to_json()?;
        if let Some(handle) = handle {
            json.pop();
            json += &format!(r#","{HANDLE}":{handle}}}"#);
        }
        self.session.screen.print_json(&json)
    }

    fn end(&self) -> Status {
        let result = &self.result;
        if result.status != TaskStatus::Completed {
            self.note(format_args!(
                "error: {} is {}",
                task_name(result),
                Printable(result.status.as_str())
            ));
            return Status::Failed;
        }
        if result.metadata.completes_by_webhook {
            self.note(format_args!(
                "warning: the task has completed, and only its webhook has the result; do not send the request again, but {LOOK_FIRST}"
            ));
        }
        Status::Done
    }

    async fn failure(&self, error: &AdcpError) -> Status {
        let metadata = &self.result.metadata;
        errors::explain(self.session, error, &self.result).await;
        let says = |name| error.detail(name) == Some(&Json::Bool(true));
        let was_stopped = matches!(
            self.result.status,
            TaskStatus::Canceled | TaskStatus::Rejected
        );
        match metadata.delivery {
            Delivery::NotSent => self.note("this run did not send the request"),
            _ if !self.is_mutating => {}
            _ if says("seller_acted") || says("handler_completed") => {
                let ids = metadata.identifiers.iter();
                let ids =
                    ids.map(|(pointer, id)| format!("{} is {}", Printable(pointer), Printable(id)));
                self.session.screen.notes("in the reply", ids);
                self.note(format_args!(
                    "the seller has acted: do not send the request again, but {LOOK_FIRST}"
                ));
                return Status::Unsettled;
            }
            Delivery::Answered if was_stopped || !error.is_indefinite() => {}
            _ => {
                self.note("the outcome is unknown: the seller may have acted, so a new idempotency_key could act twice");
                // Only a repeat could tell more, and these say that a repeat did not.
                match [
                    "INVALID_STATE",
                    "IDEMPOTENCY_EXPIRED",
                    "COMMITTED_RESOURCE_PURGED",
                ]
                .contains(&error.code())
                {
                    true => self.hint(LOOK_FIRST),
                    false => self.hint(self.how_to_repeat().await),
                }
                return Status::Unsettled;
            }
        }
        Status::Failed
    }

    async fn open_task(&self, has_handle: bool) -> Status {
        let (result, arguments) = (&self.result, self.session.arguments);
        let metadata = &result.metadata;
        if let Some(error) = &metadata.poll_error {
            self.note(format_args!("warning: the last poll gave no news: {error}"));
        }
        let state = if self.has_news() {
            "is still"
        } else {
            "was last seen as"
        };
        self.note(format_args!(
            "{} {state} {}, and has not been canceled",
            task_name(result),
            result.status
        ));
        let is_question = matches!(
            result.status,
            TaskStatus::InputRequired | TaskStatus::AuthRequired
        );
        let is_recorded = arguments.operations.is_some() && metadata.fallback.is_some();
        let has_id = has_id(result);
        let tool = self.session.departure.request().map(Outgoing::tool);
        match has_handle {
            _ if metadata.completes_by_webhook => {
                self.hint(format_args!("it cannot be polled; wait for its webhook, or {LOOK_FIRST}"));
            }
            true if is_question => self.hint(
                "`data` may say what the seller wants, which this command cannot give; a new request could act beside this task. Save this output as RESULT, and poll with `adcp-rs call URL --resume RESULT`",
            ),
            true => {
                self.hint("save this output as RESULT, and poll with `adcp-rs call URL --resume RESULT --wait SECONDS` and the same options");
                if arguments.accounts.is_some() && tool == Some("sync_accounts") {
                    self.note("warning: --resume cannot record the accounts; only a run that waits for the answer does");
                }
            }
            _ if has_id && is_recorded => {
                self.hint("run the same command again, with --wait SECONDS; it polls, since --operations has the task");
            }
            _ if is_question => self.hint("the seller wants more than the request gave; `data` may say what"),
            _ if self.is_mutating => {
                if has_id {
                    self.note("a call through an older tool is polled only by a repeat with --wait, or from --operations");
                }
                self.hint(self.how_to_repeat().await);
            }
            _ if has_id => self.hint("run the same command again, with --wait SECONDS"),
            _ => self.hint("run the same command again later"),
        }
        match is_under_way(result) && arguments.wait.is_none() && !self.has_missed_poll() {
            true => Status::Done,
            false => Status::Unsettled,
        }
    }

    fn has_missed_poll(&self) -> bool {
        let metadata = &self.result.metadata;
        metadata.poll_error.is_some()
            || (self.session.arguments.resume.is_some() && metadata.completes_by_webhook)
    }

    /// Whether the status is the task's present one. A replay, the seller's or a store's, is not.
    fn has_news(&self) -> bool {
        let arguments = self.session.arguments;
        let has_asked = arguments.resume.is_some()
            || arguments.wait.is_some_and(|seconds| seconds > 0)
            || self.session.departure.request().is_some();
        has_asked
            && self.signal.is_none()
            && !self.has_missed_poll()
            && !remarks::is_replayed(&self.result)
    }

    /// A repeat is safe only with the same key and bytes, at a seller that replays them.
    async fn how_to_repeat(&self) -> String {
        let metadata = &self.result.metadata;
        let sent = self.session.departure.request().map(Outgoing::version);
        let (Some(key), Some(version)) = (&metadata.idempotency_key, sent) else {
            let why = match sent {
                Some(_) => {
                    "the request has no idempotency_key, so a repeat would be a new request; "
                }
                None => "",
            };
            return format!("{why}{LOOK_FIRST}");
        };
        let repeat = format!(
            "run the same command with --wire-version {version}, and the request unchanged (idempotency_key {})",
            Printable(key)
        );
        match self.replay_window().await {
            Some(Some(seconds)) => format!(
                "the seller replays a key for {seconds} s, so within that time it is safe to {repeat}"
            ),
            Some(None) => format!(
                "the seller does not promise to replay a key, so even the same request could act twice; first {LOOK_FIRST}"
            ),
            None => format!(
                "if `adcp-rs call URL` shows that the seller replays keys, {repeat}; otherwise first {LOOK_FIRST}"
            ),
        }
    }

    /// It is `None` if the capabilities are not at hand.
    async fn replay_window(&self) -> Option<Option<u64>> {
        if self.session.arguments.server_version.is_some() {
            return None;
        }
        let declared = timeout(COURTESY, capabilities(&self.session.client));
        Some(replay_seconds(&declared.await.ok()?.ok()?))
    }

    fn note(&self, line: impl Display) {
        self.session.screen.note(line);
    }

    fn hint(&self, line: impl Display) {
        self.note(format_args!("hint: {line}"));
    }
}

/// The end of a run that was interrupted before its request left.
pub fn unsent(session: &Session, signal: Signal) -> Status {
    session
        .screen
        .note("interrupted; this run did not send the request");
    Status::Stopped(signal)
}

/// Whether the seller has taken the task on, and needs nothing more for it.
pub fn is_under_way(result: &Outcome) -> bool {
    matches!(result.status, TaskStatus::Submitted | TaskStatus::Working)
}

pub fn has_id(result: &Outcome) -> bool {
    result.metadata.task_id.is_some() || result.metadata.a2a_task_id.is_some()
}

pub fn task_name(result: &Outcome) -> String {
    let metadata = &result.metadata;
    match metadata.task_id.as_ref().or(metadata.a2a_task_id.as_ref()) {
        Some(id) => format!("task {}", Printable(id)),
        None => "the task".to_owned(),
    }
}
