//! Follows a pending task to its end.

use std::sync::Arc;
use std::time::Duration;

use adcp::v3_2::TaskStatus;
use adcp::{Application, Recovery, V3_0};
use futures_util::TryFutureExt;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use super::Client;
use super::cache::lock;
use super::connection::{Connection, Link, Request};
use super::tools::REFUSALS;
use crate::buyer::{Metadata, Outgoing, Pending, TaskData, TaskHandle, TaskResult};
use crate::fallback::buyer::conclude;
use crate::net::fault::{Fault, UNAVAILABLE};
use crate::protocol::envelope::{MAJOR_VERSION, VERSION};
use crate::protocol::error::AdcpError;
use crate::protocol::text::printable;
use crate::protocol::tools::GET_TASK_STATUS;
use crate::protocol::tree::{Lookup, whole_number};
use crate::wire::answer::Answer;

/// The longest pause, in first pauses.
const MAX_BACKOFF: u32 = 30;

/// The names that sellers serve the poll under. The first is optional throughout 3.x.
const POLL_TOOLS: [&str; 3] = [GET_TASK_STATUS, "tasks_get", "tasks/get"];

/// Why a poll gave no news.
enum Miss {
    /// The seller does not serve it.
    Refused(AdcpError),
    Failed(AdcpError),
}

impl<A: Application> Client<A> {
    /// Polls a submitted or working task until it ends, needs input, or `limit` has passed. A poll
    /// that is still unanswered then is abandoned.
    ///
    /// Any other result comes back as it is, as does one that
    /// [completes by webhook](Metadata::completes_by_webhook). A poll that fails does not fail the
    /// task: a transient error is waited out, and any other ends the wait with the task still
    /// pending and [`poll_error`](Metadata::poll_error) set.
    pub async fn wait<T: TaskData>(
        &self,
        mut result: TaskResult<T>,
        limit: Duration,
    ) -> TaskResult<T> {
        let started = Instant::now();
        let left = || limit.saturating_sub(started.elapsed());
        let (mut backoff, mut was_last) = (1, false);
        while is_under_way(&result) {
            let asked = (result.metadata.poll_error.as_ref())
                .and_then(AdcpError::retry_after)
                .unwrap_or_default();
            if asked >= left() {
                break;
            }
            if was_last {
                sleep(left()).await;
                break;
            }
            // A poll at the limit could not be answered, so the last one goes halfway there.
            let pause = self.connection.poll_interval.saturating_mul(backoff);
            was_last = pause >= left();
            sleep(asked.max(if was_last { left() / 2 } else { pause })).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
            result = self.connection.poll_within(result, left()).await;
            if (result.metadata.poll_error.as_ref())
                .is_some_and(|error| error.recovery() != Recovery::Transient)
            {
                break;
            }
        }
        result
    }

    /// Asks once after a pending task, in the version that it began in. The task's result is
    /// validated and converted as if the call had returned it.
    pub async fn poll<T: TaskData>(&self, result: TaskResult<T>) -> TaskResult<T> {
        self.connection.poll_within(result, Duration::MAX).await
    }

    /// A handle on a pending task of this client's, to save for [`Self::resume`].
    ///
    /// It is `None` if the task has ended or has no id, and if the call went through an
    /// [older tool](Metadata::fallback), whose result cannot be read without the request. Save the
    /// whole result then, and for a `sync_accounts` whose accounts a registry is to record.
    pub fn task_handle<T>(&self, result: &TaskResult<T>) -> Option<TaskHandle> {
        TaskHandle::of(&self.connection.formats.1, result)
    }

    /// The pending result that a handle stands for, to [`wait`](Self::wait) on or to
    /// [`poll`](Self::poll). `T` is the response of the handle's tool.
    ///
    /// # Errors
    ///
    /// `CONFIGURATION_ERROR`, if the handle is from a client of another URL.
    pub fn resume<T: TaskData>(&self, handle: &TaskHandle) -> Result<TaskResult<T>, AdcpError> {
        handle.resume(&self.connection.formats.1)
    }
}

impl Connection {
    async fn poll_within<T: TaskData>(
        &self,
        mut result: TaskResult<T>,
        limit: Duration,
    ) -> TaskResult<T> {
        let Some(outgoing) = self.take_up(&mut result).filter(|_| can_poll(&result)) else {
            return result;
        };
        // Only the question is abandoned. An answer that has come is always recorded.
        match timeout(limit, self.ask(&outgoing, &result.metadata)).await {
            Ok(Ok(answer)) => return self.read_news(&outgoing, answer, *result.metadata).await,
            Ok(Err(Miss::Refused(_))) if outgoing.version.release() == V3_0 => {
                result.metadata.completes_by_webhook = true;
                result.metadata.poll_error = None;
            }
            Ok(Err(Miss::Refused(error) | Miss::Failed(error))) => {
                result.metadata.poll_error = Some(error);
            }
            Err(_) => {}
        }
        result
    }

    /// The request of a pending task. One that was saved is restored, or else `poll_error` says why not.
    fn take_up<T>(&self, result: &mut TaskResult<T>) -> Option<Arc<Outgoing>> {
        let restored = match result.pending.as_ref()? {
            Pending::Sent(outgoing) => return Some(outgoing.clone()),
            Pending::Saved(call) => call.restore(self.application, &self.formats),
        };
        let metadata = &mut result.metadata;
        let outgoing = restored.map_err(|error| metadata.poll_error = Some(error));
        let outgoing = Arc::new(outgoing.ok()?);
        // A release that only the application's tables have could not be deserialized.
        if metadata.sent_version.is_none() {
            metadata.sent_version = Some(outgoing.version);
            metadata.conversion = outgoing.exchange.report.clone();
        }
        result.pending = Some(Pending::Sent(outgoing.clone()));
        Some(outgoing)
    }

    async fn read_news<T: TaskData>(
        &self,
        outgoing: &Outgoing,
        answer: Answer,
        before: Metadata,
    ) -> TaskResult<T> {
        let mut news = self.read(outgoing, answer).await;
        carry_over(outgoing, before, &mut news.result.metadata);
        match &outgoing.progress {
            Some(progress) => Box::pin(conclude(self, progress, outgoing, news))
                .await
                .typed(),
            None => news.typed(),
        }
    }

    async fn ask(&self, outgoing: &Outgoing, pending: &Metadata) -> Result<Answer, Miss> {
        let timeout = outgoing.call.options.timeout.unwrap_or(self.timeout);
        let answer = match (&self.link, &pending.a2a_task_id) {
            (Link::A2a(link), Some(id)) => (self
                .prepare_signer()
                .and_then(|()| link.task(id, timeout))
                .await)
                .and_then(|answer| own_a2a_task(answer, id))
                .map_err(Miss::Failed)?,
            _ => {
                let id = pending.task_id.as_deref().unwrap_or_default();
                let task = self.fetch_task(outgoing, id, timeout).await?;
                own_task(task, id, outgoing.tool()).map_err(Miss::Failed)?
            }
        };
        if answer.state == Some(TaskStatus::Unknown) {
            let message = "the seller gives the task no status that we know";
            return Err(Miss::Failed(AdcpError::new(UNAVAILABLE, message)));
        }
        Ok(answer)
    }

    /// Tries each of the poll's names until the seller does not refuse one.
    async fn fetch_task(
        &self,
        outgoing: &Outgoing,
        id: &str,
        timeout: Duration,
    ) -> Result<Answer, Miss> {
        let arguments = question(outgoing, id);
        // A poll is a call of its own, which continues no A2A task, and no context that may expire.
        let mut options = outgoing.call.options.clone();
        (options.a2a_task_id, options.a2a_context_id) = (None, None);
        let request = |tool| Request {
            tool,
            arguments: &arguments,
            is_mutating: false,
            release: Some(outgoing.version.release()),
            timeout,
            options: Some(&options),
        };

        let (mut names, proven) = (POLL_TOOLS, *lock(&self.poll_tool));
        names.sort_by_key(|name| (proven != Some(*name), !self.is_listed(name)));
        let [likeliest, others @ ..] = names;
        // Its refusal is the one to report, since the others may only be unknown.
        let refusal = match self.fetch_task_as(likeliest, request(likeliest)).await {
            Err(Miss::Refused(error)) => error,
            outcome => return outcome,
        };
        for name in others {
            match self.fetch_task_as(name, request(name)).await {
                Err(Miss::Refused(_)) => {}
                outcome => return outcome,
            }
        }
        Err(Miss::Refused(refusal))
    }

    async fn fetch_task_as(
        &self,
        name: &'static str,
        request: Request<'_>,
    ) -> Result<Answer, Miss> {
        let answer = self.call_tool(request).await?;
        let is_unfinished = answer.state.as_ref().is_some_and(is_running);
        let stated = answer.stated_error();
        match (answer.holding("task_id", name), stated) {
            (Ok(task), _) => {
                *lock(&self.poll_tool) = Some(name);
                Ok(task)
            }
            (Err(_), None) if is_unfinished => {
                let message = format!("the seller has not finished `{name}`");
                Err(Miss::Failed(AdcpError::new(UNAVAILABLE, message)))
            }
            (Err(error), Some(_)) if !REFUSALS.contains(&error.code()) => Err(Miss::Failed(error)),
            (Err(error), _) => Err(Miss::Refused(error)),
        }
    }
}

/// Some servers give their JSON-RPC error for an unknown tool an HTTP status too.
impl From<Fault> for Miss {
    fn from(Fault { error, body, .. }: Fault) -> Self {
        let status = error.detail("http_status").and_then(whole_number);
        let is_rpc_error = body.is_some_and(|body| body.object(&["error"]).is_some());
        if REFUSALS.contains(&error.code()) || (is_rpc_error && matches!(status, Some(400 | 404))) {
            return Self::Refused(error);
        }
        Self::Failed(error)
    }
}

/// Keeps the ids that a poll need not repeat, and leads the answer's pointers into the polled task.
fn carry_over(outgoing: &Outgoing, before: Metadata, after: &mut Metadata) {
    after.a2a_context_id = after.a2a_context_id.take().or(before.a2a_context_id);
    if before.a2a_task_id.is_some() {
        after.task_id = after.task_id.take().or(before.task_id);
        return;
    }
    after.task_id = before.task_id;
    let of_request = outgoing.exchange.report.losses.len();
    let losses = after.conversion.losses.iter_mut().skip(of_request);
    let warnings = after.warnings.iter_mut();
    (losses.map(|loss| &mut loss.pointer))
        .chain(warnings.map(|warning| &mut warning.pointer))
        .for_each(|pointer| pointer.insert_str(0, "/result"));
}

fn is_running(status: &TaskStatus) -> bool {
    use TaskStatus::{Submitted, Unknown, Working};
    matches!(status, Submitted | Working | Unknown)
}

fn is_under_way<T>(result: &TaskResult<T>) -> bool {
    is_running(&result.status) && can_poll(result) && !result.metadata.completes_by_webhook
}

fn can_poll<T>(result: &TaskResult<T>) -> bool {
    let metadata = &result.metadata;
    result.pending.is_some() && (metadata.a2a_task_id.is_some() || metadata.task_id.is_some())
}

/// Reads a polled AdCP task, unless it is another than the one that was asked after.
fn own_task(task: Answer, id: &str, tool: &str) -> Result<Answer, AdcpError> {
    let found = task.task_id.as_deref().unwrap_or_default();
    if found != id {
        return Err(another_task("task_id", found, id));
    }
    match (task.payload().and_then(|it| it.text(&["task_type"])), tool) {
        (None, _) | (Some("media_buy_delivery"), "get_media_buy_delivery") => {}
        (Some(found), _) if found == tool => {}
        (Some(found), _) => return Err(another_task("task_type", found, tool)),
    }
    Ok(task.into_polled())
}

fn own_a2a_task(mut answer: Answer, id: &str) -> Result<Answer, AdcpError> {
    if answer.state.is_none() {
        return Err((answer.stated_error()).unwrap_or_else(|| answer.unstructured_error("GetTask")));
    }
    let found = answer.a2a_task_id.get_or_insert_with(|| id.to_owned());
    if found != id {
        return Err(another_task("id", found, id));
    }
    answer.is_polled = true;
    Ok(answer)
}

fn another_task(member: &str, found: &str, own: &str) -> AdcpError {
    let (found, own) = (printable(found), printable(own));
    let message =
        format!("the poll was answered for another task: its {member} is `{found}`, not `{own}`");
    AdcpError::new("INTERNAL_ERROR", message).with_recovery(Recovery::Terminal)
}

/// A poll repeats the version and the account that the task began with, as they went on the wire.
fn question(outgoing: &Outgoing, task_id: &str) -> String {
    let mut question = format!(r#"{{"task_id":{},"include_result":true"#, json!(task_id));
    for name in [VERSION, MAJOR_VERSION, "account"] {
        if let Some(value) = outgoing.sent.root().get(name) {
            question += &format!(r#","{name}":"#);
            value.append_json(&mut question);
        }
    }
    question + "}"
}
