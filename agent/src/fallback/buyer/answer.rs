//! The steps from the seller's answer to the caller's result.

use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Json, LossClass, LossReason, Release, Subject, Tool};
use adcp_runtime::__private::{Payload, siblings};
use tracing::Level;

use super::members::has;
use super::{Line, control, products, settlement, walk};
use crate::buyer::{Outcome, Outgoing, Pending, TaskResult};
use crate::continuations::progress::Progress;
use crate::continuations::report::FallbackReport;
use crate::fallback::rows::{CONTROL_MEDIA_BUY, GET_PRODUCTS};
use crate::fallback::schema::problems;
use crate::protocol::envelope::ENVELOPE;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::tree::{Lookup, Object, member_pointer};
use crate::protocol::warning::Warning;
use crate::wire::answer::Answer;

/// A new tool's response, made from the older tool's.
pub(super) struct Translated {
    pub response: Object,
    /// By pointers into the older response.
    pub lost: Vec<(String, LossReason)>,
}

/// Every answer comes through here, whether at once or from a poll.
pub(crate) async fn conclude(
    line: &dyn Line,
    progress: &Progress,
    outgoing: &Outgoing,
    mut outcome: Outcome,
) -> Outcome {
    let (mut progress, answer) = (progress.clone(), outcome.answer.take());
    let mut result: TaskResult<Object> = outcome.typed();
    if progress.has_fallen_back {
        if outgoing.tool() == GET_PRODUCTS {
            result = walk::gather(line, &mut progress, outgoing, result).await;
        }
        result = translate(line, &progress, outgoing, result).await;
    }
    let key = progress.request.0.text(&["idempotency_key"]);
    result.metadata.idempotency_key = key.map(String::from);

    let is_polled = answer.as_ref().is_some_and(|answer| answer.is_polled);
    if let Some(id) = &progress.operation
        && let Err(error) = settlement::settle(line.log(), id, &mut result, is_polled).await
    {
        tracing::error!(target: "adcp::fallback", "a seller's answer was not recorded: {error}");
        let message = format!("the answer stands, but it was not recorded: {error}");
        result.metadata.warnings.push(Warning::new("", message));
    }
    if let Some(Pending::Sent(sent)) = &mut result.pending {
        Arc::make_mut(sent).progress = Some(Arc::new(progress));
    }
    into_outcome(
        outgoing.call.application,
        outgoing.call.tool,
        result,
        answer,
    )
}

pub(super) fn into_outcome(
    application: Release,
    tool: Tool,
    mut result: TaskResult<Object>,
    mut answer: Option<Box<Answer>>,
) -> Outcome {
    let data = result.data.take();
    let result = match data
        .map(|it| Payload::of(siblings(application), &it))
        .transpose()
    {
        Ok(data) => result.with_data(data),
        Err(cause) => {
            let error = AdcpError::unreadable(tool.name(), Side::Response, &cause);
            TaskResult::unread(
                tool,
                answer.get_or_insert_default(),
                error,
                *result.metadata,
            )
        }
    };
    Outcome {
        tool,
        result: Box::new(result),
        answer,
    }
}

/// Gives the new tool's response where a true one can be made, and otherwise leaves a view.
async fn translate(
    line: &dyn Line,
    progress: &Progress,
    outgoing: &Outgoing,
    mut result: TaskResult<Object>,
) -> TaskResult<Object> {
    let application = outgoing.call.application;
    let mut report = FallbackReport {
        tool: outgoing.tool().to_owned(),
        losses: progress.losses.clone(),
        is_view: !result.is_failed(),
        response: None,
        purchase_continuation: None,
    };
    let translated = match (&result.data, &result.status) {
        (Some(old), TaskStatus::Completed) if progress.tool == CONTROL_MEDIA_BUY => {
            Some(control::translate(application, old))
        }
        (Some(old), TaskStatus::Completed) if outgoing.tool() == GET_PRODUCTS => {
            let (translated, issued) = products::translate(line, progress, outgoing, old).await;
            match issued {
                Ok(continuation) => report.purchase_continuation = continuation,
                Err(error) => {
                    let message = format!("no purchase continuation could be kept: {error}");
                    result.metadata.warnings.push(Warning::new("", message));
                }
            }
            translated
        }
        (Some(old), TaskStatus::Rejected) => products::rejection(progress, old),
        _ => None,
    };
    let is_true = |it: &Translated| is_valid(application, &progress.tool, &it.response);
    if let Some(Translated { response, lost }) = translated.filter(is_true) {
        (report.is_view, report.response) = (false, result.data.replace(response));
        result.status = TaskStatus::Completed;
        for (pointer, reason) in lost {
            // Every product loses something, so these are routine.
            let (hop, class, level) = ([application; 2], LossClass::Advisory, Level::DEBUG);
            (result.metadata.conversion).lose(outgoing.tool(), hop, pointer, reason, class, level);
        }
    }
    result.metadata.fallback = Some(report);
    result
}

pub(super) fn is_valid(application: Release, tool: &str, response: &Object) -> bool {
    problems(application, Subject::response(tool), response).is_ok_and(|found| found.is_empty())
}

impl Translated {
    /// Copies the members that are `kept`. Any other is lost, unless it is `used` in another way or is a
    /// part of the envelope.
    pub fn carry(old: &Object, kept: &str, used: &str) -> Self {
        let (mut response, mut lost) = (Object::new(), Vec::new());
        for (name, value) in old {
            if has(kept, name) {
                // The new responses can only say that they are replayed.
                if name != "replayed" || *value == Json::Bool(true) {
                    response.insert(name, value.clone());
                }
            } else if !has(used, name) && !ENVELOPE.contains(&name) {
                lost.push((member_pointer("", name), LossReason::FieldUnavailable));
            }
        }
        Self { response, lost }
    }
}
