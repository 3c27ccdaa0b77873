//! Follows a pending task to its end.

use std::time::Duration;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Model, Recovery};
use tokio::time::{Instant, sleep};

use super::{Client, Link, Outcome, Request};
use crate::error::Side;
use crate::payload::{GET_TASK_STATUS, MAJOR_VERSION, Object, VERSION};
use crate::{AdcpError, Answer, Metadata, Outgoing, TaskResult};

/// The longest pause, in first pauses.
const MAX_BACKOFF: u32 = 30;

impl Client {
    /// Polls a submitted or working task until it ends, needs input, or `limit` has passed.
    ///
    /// Any other result comes back as it is, as does one that
    /// [completes by webhook](Metadata::completes_by_webhook). A poll that fails does not fail the
    /// task: a transient error is waited out, and any other ends the wait with the task still
    /// pending and [`poll_error`](Metadata::poll_error) set.
    pub async fn wait<T: Model>(
        &self,
        mut result: TaskResult<T>,
        limit: Duration,
    ) -> TaskResult<T> {
        let started = Instant::now();
        let mut backoff = 1;
        while matches!(result.status, TaskStatus::Submitted | TaskStatus::Working)
            && can_poll(&result)
        {
            let asked = result
                .metadata
                .poll_error
                .as_ref()
                .and_then(AdcpError::retry_after);
            let left = limit.saturating_sub(started.elapsed());
            if left.is_zero() || asked.is_some_and(|asked| asked > left) {
                break;
            }
            let pause = self.0.poll_interval.saturating_mul(backoff);
            sleep(pause.max(asked.unwrap_or_default()).min(left)).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
            result = self.poll(result).await;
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
    pub async fn poll<T: Model>(&self, mut result: TaskResult<T>) -> TaskResult<T> {
        let Some(outgoing) = result.pending.clone().filter(|_| can_poll(&result)) else {
            return result;
        };
        match self.ask(&outgoing, &result.metadata).await {
            Ok(outcome) => {
                let mut news = outcome.typed::<T>(outgoing.tool());
                let (before, after) = (result.metadata, &mut news.metadata);
                after.task_id = after.task_id.take().or(before.task_id);
                after.a2a_context_id = after.a2a_context_id.take().or(before.a2a_context_id);
                news
            }
            Err(error) => {
                result.metadata.poll_error = Some(error);
                result
            }
        }
    }

    async fn ask(&self, outgoing: &Outgoing, pending: &Metadata) -> Result<Outcome, AdcpError> {
        let options = &outgoing.call.options;
        let timeout = options.timeout.unwrap_or(self.0.timeout);
        if let (Link::A2a(link), Some(id)) = (&self.0.link, &pending.a2a_task_id) {
            let answer = link.task(id, timeout).await?;
            if answer.state.is_none() {
                return Err(answer
                    .error()
                    .cloned()
                    .unwrap_or_else(Answer::unstructured_error));
            }
            return Ok(self.read(outgoing, answer).await);
        }

        let arguments = question(outgoing, pending.task_id.as_deref().unwrap_or_default())
            .map_err(|error| AdcpError::unreadable(GET_TASK_STATUS, Side::Request, &error))?;
        // A poll is a call of its own, which continues no A2A task.
        let mut options = options.clone();
        options.a2a_task_id = None;
        let request = Request {
            tool: GET_TASK_STATUS,
            arguments: &arguments,
            is_mutating: false,
            timeout,
            options: Some(&options),
        };
        let task = self
            .exchange(request)
            .await?
            .into_payload("task_id", GET_TASK_STATUS)?;
        let mut outcome = self.read(outgoing, Answer::of_task(task)?).await;
        let losses = outcome.result.metadata.conversion.losses.iter_mut();
        for loss in losses.skip(outgoing.report.losses.len()) {
            loss.pointer.insert_str(0, "/result");
        }
        Ok(outcome)
    }
}

fn can_poll<T>(result: &TaskResult<T>) -> bool {
    let metadata = &result.metadata;
    let has_tool = |outgoing: &Outgoing| outgoing.version.release().tool(GET_TASK_STATUS).is_some();
    (result.pending.as_deref()).is_some_and(|outgoing| {
        metadata.a2a_task_id.is_some() || (metadata.task_id.is_some() && has_tool(outgoing))
    })
}

/// A poll repeats the version and the account that the task began with, as they went on the wire.
fn question(outgoing: &Outgoing, task_id: &str) -> Result<String, adcp::Error> {
    let mut sent = Object::from_json(outgoing.json())?;
    let mut question = Object::from([
        ("task_id", Json::from(task_id)),
        ("include_result", true.into()),
    ]);
    for name in [VERSION, MAJOR_VERSION, "account"] {
        question.extend(sent.remove(name).map(|value| (name, value)));
    }
    question.to_json()
}
