//! Prints a result, and says what is known of the call and what is safe to do next.

use std::collections::HashSet;
use std::fmt::Display;
use std::process::ExitCode;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Loss, LossReason};
use adcp_agent::{AdcpError, Delivery, Outgoing};
use adcp_runtime::__private::Printable;
use tokio::time::timeout;

use super::plan::HANDLE;
use super::screen::Screen;
use super::signals::Signal;
use super::survey::{capabilities, replay_seconds};
use super::{COURTESY, Outcome, Session, errors};
use crate::failure::Failure;

const LOOK_FIRST: &str = "look up what the seller has, with a read such as get_media_buys";

#[derive(Clone, Copy)]
pub enum Status {
    Completed,
    Failed,
    /// The task is open, or the seller may have acted. A script must not take it for a refusal.
    Unsettled,
    Stopped(Signal),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Completed => 0,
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
        self.note_reply();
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

    /// What was lost or odd, beyond what was said before the request left.
    fn note_reply(&self) {
        let (screen, metadata) = (&self.session.screen, &self.result.metadata);
        let (report, request) = (&metadata.conversion, self.session.departure.request());
        if let Some((sent, read)) = metadata.sent_version.zip(report.wire_version)
            && sent != read
        {
            screen.note(format_args!("the seller answered in {read}"));
        }
        fn name(loss: &Loss) -> (&str, &str, LossReason) {
            (&loss.pointer, loss.source_version, loss.reason)
        }
        let said = request
            .map(Outgoing::report)
            .into_iter()
            .flat_map(|it| &it.losses);
        let said: HashSet<_> = said.map(name).collect();
        screen.notes(
            "loss",
            (report.losses.iter()).filter(|loss| !said.contains(&name(loss))),
        );
        note_fallback(screen, &self.result);

        let warnings = metadata
            .warnings
            .iter()
            .map(|warning| match warning.pointer.as_str() {
                "" => Printable(&warning.message).to_string(),
                pointer => format!("{}: {}", Printable(pointer), Printable(&warning.message)),
            });
        let migrations = report.account_identity_migration_pending.iter().map(|it| {
            let (pointer, release) = (Printable(&it.pointer), &it.provisioned_wire_version);
            format!("{pointer}: the key is still sent as it was when the account was opened, in {release}")
        });
        let unrecorded = (metadata.unrecorded_accounts.iter()).map(|pointer| {
            format!(
                "{}: no row answers this account, so it is not recorded",
                Printable(pointer)
            )
        });
        let unwritten = (metadata.account_store_error.iter())
            .map(|error| format!("the answer stands, but it was not recorded: {error}"));
        screen.notes(
            "warning",
            unwritten
                .chain(migrations)
                .chain(unrecorded)
                .chain(warnings),
        );

        let continuation =
            (metadata.fallback.as_ref()).and_then(|it| it.purchase_continuation.as_ref());
        if continuation.is_some() && self.session.arguments.operations.is_none() {
            screen.note("warning: the purchase continuation ends with this run; to redeem one, add --operations sqlite:PATH");
        }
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
        let replayed = result.data.as_ref().and_then(|data| data.get("replayed"));
        if replayed == Some(&Json::Bool(true)) {
            self.note("warning: this is the answer to an earlier request with this idempotency_key, and nothing new was done");
        }
        if result.metadata.completes_by_webhook {
            self.note(format_args!(
                "warning: the task has completed, and only its webhook has the result; do not send the request again, but {LOOK_FIRST}"
            ));
        }
        Status::Completed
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
        let state = match (self.signal, &metadata.poll_error) {
            (None, None) => "is still",
            _ => "was last seen as",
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
        let has_id = metadata.task_id.is_some() || metadata.a2a_task_id.is_some();
        let tool = self.session.departure.request().map(Outgoing::tool);
        match has_handle {
            _ if metadata.completes_by_webhook => {
                self.hint(format_args!("it cannot be polled; wait for its webhook, or {LOOK_FIRST}"));
            }
            true if is_question => self.hint(
                "save this output as RESULT; `adcp-rs call URL TOOL FILE --resume RESULT` answers it, and `adcp-rs call URL --resume RESULT` polls it",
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
            _ => {}
        }
        Status::Unsettled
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

pub fn note_fallback(screen: &Screen, result: &Outcome) {
    if let Some(report) = &result.metadata.fallback {
        let view = if report.is_view {
            ", whose response the data is"
        } else {
            ""
        };
        screen.note(format_args!("the call goes through {}{view}", report.tool));
        screen.notes("accepted loss", &report.losses);
    }
}

/// Whether waiting can help.
pub fn is_under_way(result: &Outcome) -> bool {
    matches!(result.status, TaskStatus::Submitted | TaskStatus::Working)
        && !result.metadata.completes_by_webhook
}

pub fn task_name(result: &Outcome) -> String {
    let metadata = &result.metadata;
    match metadata.task_id.as_ref().or(metadata.a2a_task_id.as_ref()) {
        Some(id) => format!("task {}", Printable(id)),
        None => "the task".to_owned(),
    }
}
