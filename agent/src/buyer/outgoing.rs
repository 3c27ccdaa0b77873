//! A converted request, and the way from its answer to a result.

use std::fmt;
use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Map, Model, Recovery};
use adcp_runtime::__private::{Payload, ValueRef};

use super::{Call, Metadata, Outcome, Pending, TaskResult};
use crate::accounts::RequestAccounts;
use crate::continuations::progress::Progress;
use crate::formats::Translation;
use crate::protocol::delivery::Delivery;
use crate::protocol::envelope::lacks_data;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::Exchange;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::report::ConversionReport;
use crate::protocol::status::is_interim;
use crate::protocol::tools::GET_TASK_STATUS;
use crate::protocol::warning::Warning;
use crate::wire::answer::Answer;

/// A request in the seller's release, ready to be sent once. See [`Call`].
#[derive(Clone)]
pub struct Outgoing {
    pub(crate) call: Call,
    pub(crate) version: WireVersion,
    /// As it stands once the request is converted. Each answer goes on from a copy.
    pub(crate) exchange: Exchange,
    /// The accounts that it names, if a registry prepared it.
    pub(crate) accounts: Option<Arc<RequestAccounts>>,
    pub(super) translation: Option<Translation>,
    /// The tape that `json` was written from.
    pub(crate) sent: Arc<Payload>,
    pub(super) json: String,
    /// What is still to be done with the answer to a call that may have fallen back.
    pub(crate) progress: Option<Arc<Progress>>,
}

impl Outgoing {
    /// The tool's name.
    pub fn tool(&self) -> &'static str {
        self.call.tool.name()
    }

    /// The arguments to send.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The version that it is written in.
    pub fn version(&self) -> WireVersion {
        self.version
    }

    /// What converting it has lost.
    pub fn report(&self) -> &ConversionReport {
        &self.exchange.report
    }

    /// Validates the seller's answer and converts it to the application's release. One that cannot be
    /// converted is handed back whole in the result's metadata.
    pub fn finish(&self, answer: Answer) -> TaskResult<Map<Json>> {
        self.finish_as(answer)
    }

    /// As [`Self::finish`], with the data as the tool's response type.
    pub fn finish_as<T: Model>(&self, answer: Answer) -> TaskResult<T> {
        self.read(answer).typed()
    }

    /// The result of a request that got no answer.
    pub fn fail<T>(&self, mut error: AdcpError, delivery: Delivery) -> TaskResult<T> {
        if delivery == Delivery::Unknown && self.call.tool.is_mutating() {
            error = error.with_recovery(Recovery::Terminal).with_suggestion(
                "Find out whether the seller acted. If it declares idempotency, the same request with the same key is safe to repeat.",
            );
        }
        TaskResult::failed_locally(error, self.metadata(self.exchange.clone(), delivery))
    }

    pub(crate) fn read(&self, mut answer: Answer) -> Outcome {
        Outcome {
            tool: self.call.tool,
            result: Box::new(self.judge(&mut answer)),
            answer: Some(Box::new(answer)),
        }
    }

    /// Converts the answer's payload, and decides what the two say about the call.
    fn judge(&self, answer: &mut Answer) -> TaskResult<Payload> {
        let mut exchange = self.exchange.clone();
        if !answer.is_failure()
            && let Err(error) = (self.response_part()).judge_issues(exchange.peer, &answer.breaches)
        {
            let metadata = self.metadata_of(answer, exchange);
            return self.failure(answer, Some(error), metadata);
        }

        let is_unknown = answer.state == Some(TaskStatus::Unknown);
        let upgraded = if answer.is_failure() || is_unknown {
            Ok(None)
        } else {
            self.upgrade(&mut exchange, answer)
        };
        let mut metadata = self.metadata_of(answer, exchange);
        match (upgraded, answer.state.clone()) {
            (Ok(Some(data)), Some(TaskStatus::Rejected)) => {
                let stated = answer.error().map(|error| format!("rejected with {error}"));
                (metadata.warnings).extend(stated.map(|message| Warning::new("", message)));
                self.result(TaskStatus::Rejected, Some(data), answer, metadata)
            }
            (Ok(Some(data)), Some(state)) if is_interim(&state) => {
                self.result(state, Some(data), answer, metadata)
            }
            (Ok(Some(data)), _) if self.reports_failure(data.root()) => {
                metadata.wire_response = Some(answer.to_wire());
                match AdcpError::in_message(data.root()) {
                    Some(error) => TaskResult::failed(error, metadata),
                    None => {
                        TaskResult::failed_locally(answer.unstructured_error(self.tool()), metadata)
                    }
                }
            }
            (Ok(Some(data)), _) => self.result(
                self.status_of(data.root(), answer, &metadata),
                Some(data),
                answer,
                metadata,
            ),
            // Progress data is a courtesy, and the task goes on whatever its shape.
            (_, Some(state)) if is_interim(&state) => self.result(state, None, answer, metadata),
            (Ok(None), Some(state @ TaskStatus::Completed)) if answer.lacks_polled_result() => {
                metadata.completes_by_webhook = true;
                self.result(state, None, answer, metadata)
            }
            (upgraded, _) => self.failure(answer, upgraded.err(), metadata),
        }
    }

    /// The result of an answer that gives no data. `fault` is why its payload could not be read.
    fn failure(
        &self,
        answer: &mut Answer,
        fault: Option<AdcpError>,
        mut metadata: Metadata,
    ) -> TaskResult<Payload> {
        metadata.wire_response = Some(answer.to_wire());
        let unstructured = || answer.unstructured_error(self.tool());
        let is_reported = answer
            .payload()
            .is_some_and(|data| self.reports_failure(data));
        // Beside data, a 3.0 `rejected` may be the state of a buy that now exists.
        let is_rejected = (answer.payload())
            .is_some_and(|data| lacks_data(data) && data.text(&["status"]) == Some("rejected"));
        if answer.claims_success() && !is_reported && !is_rejected {
            let error = fault.unwrap_or_else(unstructured);
            return TaskResult::unread(self.call.tool, answer, error, metadata);
        }
        let mut result = match answer.stated_error() {
            Some(error) => TaskResult::failed(error, metadata),
            None => TaskResult::failed_locally(unstructured(), metadata),
        };
        if let Some(state @ (TaskStatus::Canceled | TaskStatus::Rejected)) = &answer.state {
            result.status = state.clone();
        } else if is_rejected {
            result.status = TaskStatus::Rejected;
        }
        result
    }

    fn metadata(&self, exchange: Exchange, delivery: Delivery) -> Metadata {
        Metadata {
            delivery,
            sent_version: Some(self.version),
            warnings: exchange.warnings,
            ..self.call.metadata(exchange.report)
        }
    }

    fn metadata_of(&self, answer: &Answer, exchange: Exchange) -> Metadata {
        Metadata {
            a2a_context_id: answer.a2a_context_id.clone(),
            ..self.metadata(exchange, Delivery::Answered)
        }
    }

    fn status_of(&self, data: ValueRef, answer: &Answer, metadata: &Metadata) -> TaskStatus {
        // Some tools have a `status` of their own, which then draws no warning. Some sellers give
        // the state of a buy there, as 3.0 did.
        let has_ended = answer.is_polled || data.get("media_buy_id").is_some();
        let is_unknown = self.tool() == GET_TASK_STATUS
            || (!has_ended && (metadata.warnings.iter()).any(|it| it.pointer == "/status"));
        match data.text(&["status"]).and_then(|name| name.parse().ok()) {
            Some(TaskStatus::Other(_)) if is_unknown => TaskStatus::Unknown,
            None | Some(TaskStatus::Other(_)) => TaskStatus::Completed,
            Some(status) => status,
        }
    }

    /// Some sellers answer with a failure, and do not flag it on the transport.
    fn reports_failure(&self, payload: ValueRef) -> bool {
        let has_only_errors = lacks_data(payload) && AdcpError::in_message(payload).is_some();
        match payload.text(&["status"]) {
            // A poll's `status` is that of the task which it asks about.
            Some("failed") => self.tool() != GET_TASK_STATUS || has_only_errors,
            None | Some("completed") => has_only_errors,
            Some(_) => false,
        }
    }

    fn result(
        &self,
        status: TaskStatus,
        data: Option<Payload>,
        answer: &Answer,
        mut metadata: Metadata,
    ) -> TaskResult<Payload> {
        if data.is_none() {
            metadata.wire_response = Some(answer.to_wire());
        }
        let is_held_by_a2a = answer.state.as_ref().is_some_and(is_interim);
        // A `get_task_status` call has ended, whatever it says of its task.
        let goes_on = is_held_by_a2a || (is_interim(&status) && self.tool() != GET_TASK_STATUS);
        let pending = goes_on.then(|| Pending::Sent(Arc::new(self.clone())));
        if goes_on {
            metadata.task_id = answer.task_id.clone();
            metadata.a2a_task_id = answer.a2a_task_id.clone().filter(|_| is_held_by_a2a);
            metadata.completes_by_webhook =
                matches!(status, TaskStatus::Submitted | TaskStatus::Working)
                    && !answer.is_polled
                    && metadata.task_id.is_none()
                    && metadata.a2a_task_id.is_none();
        }
        TaskResult {
            status,
            data,
            adcp_error: None,
            metadata: Box::new(metadata),
            pending,
        }
    }
}

/// It leaves out the request, which may hold credentials.
impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outgoing")
            .field("tool", &self.tool())
            .field("report", &self.exchange.report)
            .finish_non_exhaustive()
    }
}
