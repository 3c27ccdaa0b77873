//! A converted request, and the way from its answer to a result.

use std::fmt;
use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Conversion, Json, Map, Model, Recovery};
use adcp_runtime::__private::Payload;

use super::call::UNSUPPORTED;
use super::{Call, Metadata, TaskResult};
use crate::accounts::RequestAccounts;
use crate::convert::tolerance::{self, Tolerance};
use crate::convert::validation::{Check, Validation};
use crate::formats::Translation;
use crate::protocol::delivery::Delivery;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::{APPLICATION, WireVersion};
use crate::protocol::payload::{GET_CAPABILITIES, GET_TASK_STATUS, Lookup, Object, lacks_data};
use crate::protocol::report::ConversionReport;
use crate::protocol::status::is_interim;
use crate::protocol::warning::Warning;
use crate::wire::answer::Answer;

/// A larger reply is not held twice as a tree.
const MAX_UNPACKED_BYTES: usize = 256 << 10;

/// A request in the seller's release, ready to be sent once. See [`Call`].
#[derive(Clone)]
pub struct Outgoing {
    pub(crate) call: Call,
    pub(crate) version: WireVersion,
    pub(crate) report: ConversionReport,
    /// The accounts that it names, if a registry prepared it.
    pub(crate) accounts: Option<Arc<RequestAccounts>>,
    translation: Option<Translation>,
    json: String,
}

impl Outgoing {
    pub(crate) fn new(
        call: Call,
        version: WireVersion,
        json: String,
        report: ConversionReport,
        translation: Option<Translation>,
    ) -> Self {
        Self {
            call,
            version,
            report,
            accounts: None,
            translation,
            json,
        }
    }

    /// The tool's name.
    pub fn tool(&self) -> &'static str {
        self.call.tool.name()
    }

    /// The arguments to send.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Validates the seller's answer and converts it to 3.2. One that cannot be converted is handed
    /// back whole in the result's metadata.
    pub fn finish(&self, mut answer: Answer) -> TaskResult<Map<Json>> {
        self.read(&mut answer)
    }

    /// As [`Self::finish`], with the data as the tool's response type.
    pub fn finish_as<T: Model>(&self, mut answer: Answer) -> TaskResult<T> {
        (self.read(&mut answer)).typed(self.tool(), Some(answer))
    }

    /// The result of a request that got no answer.
    pub fn fail<T>(&self, mut error: AdcpError, delivery: Delivery) -> TaskResult<T> {
        if delivery == Delivery::Unknown && self.call.tool.is_mutating() {
            error = error.with_recovery(Recovery::Terminal).with_suggestion(
                "Find out whether the seller acted. If it declares idempotency, the same request with the same key is safe to repeat.",
            );
        }
        TaskResult::failed_locally(error, self.metadata(delivery))
    }

    pub(crate) fn read(&self, answer: &mut Answer) -> TaskResult<Object> {
        let mut metadata = self.metadata(Delivery::Answered);
        metadata.a2a_context_id = answer.a2a_context_id.clone();
        if !answer.is_failure()
            && let Err(error) = self.check(self.version).judge_issues(&answer.breaches)
        {
            return self.failure(answer, Some(error), metadata);
        }

        let is_unknown = answer.state == Some(TaskStatus::Unknown);
        let upgraded = if answer.is_failure() || is_unknown {
            Ok(None)
        } else {
            self.upgrade(answer, &mut metadata)
        };
        match (upgraded, answer.state.clone()) {
            (Ok(Some(data)), Some(TaskStatus::Rejected)) => {
                let stated = answer.error().map(|error| format!("rejected with {error}"));
                (metadata.warnings).extend(stated.map(|message| Warning::new("", message)));
                self.result(TaskStatus::Rejected, Some(data), answer, metadata)
            }
            (Ok(Some(data)), Some(state)) if is_interim(&state) => {
                self.result(state, Some(data), answer, metadata)
            }
            (Ok(Some(data)), _) if self.reports_failure(&data) => {
                metadata.wire_response = Some(answer.clone().into_wire());
                match AdcpError::in_payload(&data) {
                    Some(error) => TaskResult::failed(error, metadata),
                    None => {
                        TaskResult::failed_locally(answer.unstructured_error(self.tool()), metadata)
                    }
                }
            }
            (Ok(Some(data)), _) => self.result(
                self.status_of(&data, answer, &metadata),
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
        answer: &Answer,
        fault: Option<AdcpError>,
        mut metadata: Metadata,
    ) -> TaskResult<Object> {
        metadata.wire_response = Some(answer.clone().into_wire());
        let unstructured = || answer.unstructured_error(self.tool());
        let is_reported = answer.data().is_some_and(|data| self.reports_failure(data));
        // Beside data, a 3.0 `rejected` may be the state of a buy that now exists.
        let is_rejected = (answer.data())
            .is_some_and(|data| lacks_data(data) && data.text(&["status"]) == Some("rejected"));
        if answer.claims_success() && !is_reported && !is_rejected {
            return TaskResult::unread(self.tool(), fault.unwrap_or_else(unstructured), metadata);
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

    /// Every payload is converted here, whether it came at once or from a poll.
    fn upgrade(
        &self,
        answer: &mut Answer,
        metadata: &mut Metadata,
    ) -> Result<Option<Object>, AdcpError> {
        let Some(payload) = answer.data() else {
            return Ok(None);
        };
        let (version, recognised) = self.recognise(answer, payload, &mut metadata.warnings);
        let report = &mut metadata.conversion;
        report.wire_version = Some(version);

        let check = self.check(version);
        let unreadable = |error| AdcpError::unreadable(self.tool(), Side::Response, &error);
        let mut exchange = Exchange::new(Role::Buyer, self.tool(), APPLICATION, version);
        let mut tape = Payload::of(exchange.releases(), &*recognised).map_err(unreadable)?;
        Translation::unmix(&mut exchange, &mut tape);
        report.losses.append(&mut exchange.report.losses);
        let payload: Object = tape.root().read().map_err(unreadable)?;
        let json = payload.to_json().map_err(unreadable)?;
        (metadata.warnings).extend(tolerance::broken_texts(&payload, &json));
        drop(payload);
        drop(recognised);
        if json.len() > MAX_UNPACKED_BYTES {
            answer.pack();
        }
        // The answer is read against what the caller asked, of which the seller may have seen less.
        let asked = (!self.report.losses.is_empty()).then(|| self.call.request.to_json());
        let asked = asked.transpose().map_err(unreadable)?;
        let conversion = Conversion::new(check.subject(), check.release, APPLICATION)
            .__negotiated()
            .request(asked.as_ref().unwrap_or(&self.json));
        let conversion = self.tolerance().apply_to(conversion);
        let converted = conversion.run(&json).map_err(|error| {
            report.losses.extend_from_slice(error.losses());
            // An invalid reply is the likelier cause, so it is named first.
            (check.judge(error.source_problems()).err())
                .unwrap_or_else(|| AdcpError::unconvertible(UNSUPPORTED, &error))
        })?;
        report.losses.extend_from_slice(converted.report.losses());
        (metadata.warnings).extend(tolerance::warnings(&converted.report, ""));
        check.judge(converted.report.source_problems())?;
        let mut response =
            Payload::parse(exchange.releases(), converted.value).map_err(unreadable)?;
        if let Some(translation) = &self.translation {
            translation.receive(&mut exchange, &mut response)?;
            report.losses.append(&mut exchange.report.losses);
        }
        response.root().read().map(Some).map_err(unreadable)
    }

    fn tolerance(&self) -> Tolerance {
        let options = &self.call.options;
        match options.response_validation {
            Validation::Tolerant if options.keeps_partial_results => Tolerance::FaultyItems,
            Validation::Tolerant => Tolerance::Novelties,
            // Discovery asks for this mode, to read whatever it can.
            Validation::Warn if self.tool() == GET_CAPABILITIES => Tolerance::Novelties,
            _ => Tolerance::None,
        }
    }

    fn metadata(&self, delivery: Delivery) -> Metadata {
        Metadata {
            delivery,
            sent_version: Some(self.version),
            ..self.call.metadata(self.report.clone())
        }
    }

    fn check(&self, version: WireVersion) -> Check<'static> {
        Check {
            mode: self.call.options.response_validation,
            tool: self.tool(),
            side: Side::Response,
            release: version.release(),
        }
    }

    fn status_of(&self, data: &Object, answer: &Answer, metadata: &Metadata) -> TaskStatus {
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
    fn reports_failure(&self, payload: &Object) -> bool {
        let has_only_errors = lacks_data(payload) && AdcpError::in_payload(payload).is_some();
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
        data: Option<Object>,
        answer: &Answer,
        mut metadata: Metadata,
    ) -> TaskResult<Object> {
        if data.is_none() {
            metadata.wire_response = Some(answer.clone().into_wire());
        }
        let is_held_by_a2a = answer.state.as_ref().is_some_and(is_interim);
        // A `get_task_status` call has ended, whatever it says of its task.
        let goes_on = is_held_by_a2a || (is_interim(&status) && self.tool() != GET_TASK_STATUS);
        let pending = goes_on.then(|| Arc::new(self.clone()));
        if goes_on {
            let task_id = answer.data().and_then(|data| data.text(&["task_id"]));
            metadata.task_id = task_id.map(str::to_owned);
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
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}
