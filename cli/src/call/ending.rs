//! Prints a result, and says what is known of the call and what is safe to do next.

use std::collections::HashSet;
use std::process::ExitCode;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Loss, LossReason};
use adcp_agent::{AdcpError, Delivery, Outgoing, idempotency_key};
use adcp_runtime::__private::Printable;
use tokio::time::timeout;

use super::plan::HANDLE;
use super::screen::Screen;
use super::signals::Signal;
use super::survey::replay_seconds;
use super::{COURTESY, Outcome, Session};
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
        note_error(self.session, error, &self.result).await;
        let says = |name| error.detail(name) == Some(&Json::Bool(true));
        match metadata.delivery {
            Delivery::NotSent => self.note("the request was not sent"),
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
            Delivery::Answered if !error.is_indefinite() => {}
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
        match () {
            () if metadata.completes_by_webhook => {
                self.hint(format_args!("it cannot be polled; wait for its webhook, or {LOOK_FIRST}"));
            }
            () if has_handle && is_question => self.hint(
                "save this output as RESULT; `adcp-rs call URL TOOL FILE --resume RESULT` answers it, and `adcp-rs call URL --resume RESULT` polls it",
            ),
            () if has_handle => {
                self.hint("save this output as RESULT, and poll with `adcp-rs call URL --resume RESULT --wait SECONDS` and the same options");
                if arguments.accounts.is_some() && tool == Some("sync_accounts") {
                    self.note("warning: --resume cannot record the accounts; only a run that waits for the answer does");
                }
            }
            () if has_id && is_recorded => {
                self.hint("run the same command again, with --wait SECONDS; it polls, since --operations has the task");
            }
            () if is_question => self.hint("the seller wants more than the request gave; `data` may say what"),
            () if self.is_mutating => self.hint(self.how_to_repeat().await),
            () => {}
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
        let capabilities = timeout(COURTESY, super::survey::capabilities(&self.session.client));
        Some(replay_seconds(&capabilities.await.ok()?.ok()?))
    }

    fn note(&self, line: impl std::fmt::Display) {
        self.session.screen.note(line);
    }

    fn hint(&self, line: impl std::fmt::Display) {
        self.note(format_args!("hint: {line}"));
    }
}

/// The end of a run that was interrupted before its request left.
pub fn unsent(session: &Session, signal: Signal) -> Status {
    session.screen.note("interrupted; the request was not sent");
    Status::Stopped(signal)
}

pub fn note_fallback(screen: &Screen, result: &Outcome) {
    if let Some(report) = &result.metadata.fallback {
        let view = if report.is_view {
            ", whose response the data is"
        } else {
            ""
        };
        screen.note(format_args!("falling back to {}{view}", report.tool));
        screen.notes("accepted loss", &report.losses);
    }
}

/// The error, its further faults, and the flag or the edit that would mend it.
pub async fn note_error(session: &Session<'_>, error: &AdcpError, result: &Outcome) {
    let (screen, metadata) = (&session.screen, &result.metadata);
    screen.note(format_args!("error: {error}"));
    let text = |item: &Json, name| {
        Printable(item.get(name).and_then(Json::as_str).unwrap_or_default()).to_string()
    };
    let issues = items(error.members().get("issues").or(error.detail("issues")));
    if issues.len() > 1 {
        let lines = issues.iter().map(|issue| match text(issue, "pointer") {
            pointer if pointer.is_empty() => text(issue, "message"),
            pointer => format!("{pointer}: {}", text(issue, "message")),
        });
        screen.notes("problem", lines);
    } else if let Some(field) = error
        .field()
        .filter(|field| !error.message().contains(field))
    {
        screen.note(format_args!("at: {}", Printable(field)));
    }
    let fields = items(error.detail("unsupported_fields"));
    screen.notes(
        "cannot be sent",
        fields.iter().skip(1).map(|field| text(field, "path")),
    );
    if let Some(delay) = error.retry_after() {
        screen.note(format_args!(
            "the seller asks for a pause of {} s",
            delay.as_secs()
        ));
    }
    // Where the outcome is unknown, the advice on repeating takes the place of the client's.
    if let Some(suggestion) = error
        .suggestion()
        .filter(|_| metadata.delivery != Delivery::Unknown)
    {
        screen.note(format_args!("suggestion: {}", Printable(suggestion)));
    }

    let unaccepted = items(error.detail("unaccepted_losses")).iter();
    let unaccepted: Vec<_> = unaccepted.filter_map(Json::as_str).collect();
    let is_unsent = metadata.delivery == Delivery::NotSent;
    let lacks_key = |issue: &Json| {
        text(issue, "message").contains("idempotency_key")
            || text(issue, "pointer") == "/idempotency_key"
    };
    let hint = match error.code() {
        "IDEMPOTENCY_CONFLICT" => Some("an earlier request has this idempotency_key; send that one unchanged to get its answer, or use a new key to act again".to_owned()),
        _ if is_unsent && metadata.idempotency_key.is_none() && issues.iter().any(lacks_key) => Some(format!(
            r#"add "idempotency_key": "{}" to the request, and keep it for any repeat"#,
            idempotency_key()
        )),
        _ if error.detail("legacy_fallback").is_some() => Some("--fallback uses the older tool".to_owned()),
        _ if is_unsent && !unaccepted.is_empty() && session.arguments.fallback => {
            Some(format!("to consent, add --accept {}", unaccepted.join(",")))
        }
        // A version is chosen only once the seller has been reached, unless a flag gives it.
        _ if is_unsent && metadata.conversion.wire_version.is_some() && session.departure.request().is_none() => None,
        code if is_unsent || code.starts_with("AUTH_") => {
            let remedy = session.signals.during(Box::pin(session.seller.remedy(error)));
            remedy.await.ok().flatten()
        }
        _ => None,
    };
    hint.into_iter()
        .for_each(|hint| screen.note(format_args!("hint: {hint}")));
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

pub fn items(list: Option<&Json>) -> &[Json] {
    list.and_then(Json::as_array).map_or(&[], Vec::as_slice)
}
