//! A converted request, and the way from its answer to a result.

use std::fmt;
use std::sync::Arc;

use adcp::v3_2::TaskStatus;
use adcp::{Conversion, Json, Map, Model, Recovery};

use super::call::UNSUPPORTED;
use super::result::is_interim;
use super::{Answer, Call, Delivery, Metadata, TaskResult};
use crate::accounts::Addressed;
use crate::error::{AdcpError, Side};
use crate::formats::Translation;
use crate::negotiation::{APPLICATION, WireVersion};
use crate::payload::{GET_TASK_STATUS, Lookup, MAJOR_VERSION, Object, VERSION};
use crate::report::ConversionReport;
use crate::validation::Check;

/// A request in the seller's release, ready to be sent once. See [`Call`].
#[derive(Clone)]
pub struct Outgoing {
    pub(crate) call: Call,
    pub(crate) version: WireVersion,
    pub(crate) report: ConversionReport,
    /// The accounts that it names, if a registry prepared it.
    pub(crate) accounts: Option<Arc<Addressed>>,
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
    pub fn finish(&self, answer: Answer) -> TaskResult<Map<Json>> {
        self.read(&answer)
    }

    /// As [`Self::finish`], with the data as the tool's response type.
    pub fn finish_as<T: Model>(&self, answer: Answer) -> TaskResult<T> {
        (self.read(&answer)).typed(self.tool(), Some(answer.into_wire()))
    }

    /// The result of a request that got no answer.
    pub fn fail<T>(&self, mut error: AdcpError, delivery: Delivery) -> TaskResult<T> {
        if delivery == Delivery::Unknown && self.call.tool.is_mutating() {
            error = error.with_recovery(Recovery::Terminal).with_suggestion(
                "Find out whether the seller acted. If it declares idempotency, the same request with the same key is safe to repeat.",
            );
        }
        let mut metadata = self.call.metadata(self.report.clone());
        metadata.delivery = delivery;
        TaskResult::failed_locally(error, metadata)
    }

    pub(crate) fn read(&self, answer: &Answer) -> TaskResult<Object> {
        let mut metadata = self.call.metadata(self.report.clone());
        metadata.delivery = Delivery::Answered;
        metadata.a2a_context_id = answer.a2a_context_id.clone();
        let wire = || Some(answer.clone().into_wire());
        if !answer.is_failure()
            && let Err(error) = self.check(self.version).judge_issues(&answer.breaches)
        {
            metadata.wire_response = wire();
            return TaskResult::failed_locally(error.with_recovery(Recovery::Terminal), metadata);
        }

        let interim = answer.state.clone().filter(is_interim);
        let upgraded = match answer.data() {
            Some(payload) if !answer.is_failure() => {
                Some(self.upgrade(answer, payload, &mut metadata.conversion))
            }
            _ => None,
        };
        match (upgraded, interim) {
            (Some(Ok(data)), interim) => {
                let status = interim.unwrap_or_else(|| self.status_of(&data));
                if status == TaskStatus::Failed {
                    metadata.wire_response = wire();
                    return reported_failure(AdcpError::in_payload(&data), metadata);
                }
                self.result(status, Some(data), answer, metadata)
            }
            // Progress data is a courtesy, and the task goes on whatever its shape.
            (_, Some(status)) => {
                metadata.wire_response = wire();
                self.result(status, None, answer, metadata)
            }
            (Some(Err(error)), None) => {
                metadata.wire_response = wire();
                match answer
                    .data()
                    .filter(|payload| self.reports_failure(payload))
                {
                    Some(payload) => reported_failure(AdcpError::in_payload(payload), metadata),
                    // The seller has acted, so correcting and resending could buy twice.
                    None => TaskResult::failed_locally(
                        error.with_recovery(Recovery::Terminal),
                        metadata,
                    ),
                }
            }
            (None, None) => {
                metadata.wire_response = wire();
                let mut result = reported_failure(answer.error().cloned(), metadata);
                if let Some(state @ (TaskStatus::Canceled | TaskStatus::Rejected)) = &answer.state {
                    result.status = state.clone();
                }
                result
            }
        }
    }

    fn upgrade(
        &self,
        answer: &Answer,
        payload: &Object,
        report: &mut ConversionReport,
    ) -> Result<Object, AdcpError> {
        // A seller may answer in a lower release than it was asked in, and say so.
        let echo = payload.text(&[VERSION]).and_then(WireVersion::from_name);
        let version = echo
            .filter(|echo| echo.release() < self.version.release())
            .filter(|echo| echo.release().tool(self.tool()).is_some())
            .unwrap_or(self.version);
        report.wire_version = Some(version);

        let payload = &*Translation::unmixed(self.tool(), version.release(), payload, report);
        let check = self.check(version);
        let unreadable = |error| AdcpError::unreadable(self.tool(), Side::Response, &error);
        let json = match answer.state.as_ref().filter(|state| is_interim(state)) {
            // A2A carries an interim status beside the data, and the schemas look for it inside.
            Some(state) if payload.get("status").is_none() => {
                let mut payload = payload.clone();
                payload.insert("status", state.as_str());
                payload.to_json()
            }
            _ => payload.to_json(),
        };
        let json = json.map_err(unreadable)?;
        // The answer is read against what the caller asked, of which the seller may have seen less.
        let asked = (!self.report.losses.is_empty()).then(|| self.call.request.to_json());
        let asked = asked.transpose().map_err(unreadable)?;
        let conversion = Conversion::new(check.subject(), check.release, APPLICATION)
            .__negotiated()
            .request(asked.as_ref().unwrap_or(&self.json));
        let converted = conversion.run(&json).map_err(|error| {
            report.losses.extend_from_slice(error.losses());
            check.explain(&json, UNSUPPORTED, &error)
        })?;
        report.losses.extend_from_slice(converted.report.losses());
        check.judge(converted.report.source_problems())?;
        let mut response = Object::from_json(converted.value).map_err(unreadable)?;
        if let Some(translation) = &self.translation {
            translation.receive(self.tool(), &mut response, report)?;
        }
        Ok(response)
    }

    fn check(&self, version: WireVersion) -> Check<'static> {
        Check {
            mode: self.call.options.response_validation,
            tool: self.tool(),
            side: Side::Response,
            release: version.release(),
        }
    }

    fn status_of(&self, data: &Object) -> TaskStatus {
        if self.reports_failure(data) {
            return TaskStatus::Failed;
        }
        match data.text(&["status"]).and_then(|name| name.parse().ok()) {
            // A poll's `status` is that of the task which it asks about.
            _ if self.tool() == GET_TASK_STATUS => TaskStatus::Completed,
            None | Some(TaskStatus::Other(_)) => TaskStatus::Completed,
            Some(status) => status,
        }
    }

    /// Some sellers answer with a failure, and do not flag it on the transport.
    fn reports_failure(&self, payload: &Object) -> bool {
        const FRAMING: [&str; 8] = [
            "adcp_error",
            "errors",
            "status",
            "message",
            "context",
            "ext",
            VERSION,
            MAJOR_VERSION,
        ];
        let has_only_errors = payload.iter().all(|(name, _)| FRAMING.contains(&name))
            && AdcpError::in_payload(payload).is_some();
        match payload.text(&["status"]) {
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
        let pending = is_interim(&status).then(|| Arc::new(self.clone()));
        if pending.is_some() {
            let task_id = answer.data().and_then(|data| data.text(&["task_id"]));
            metadata.task_id = task_id.map(str::to_owned);
            metadata.a2a_task_id = answer.a2a_task_id.clone();
            metadata.completes_by_webhook =
                matches!(status, TaskStatus::Submitted | TaskStatus::Working)
                    && metadata.a2a_task_id.is_none()
                    && self.version.release().tool(GET_TASK_STATUS).is_none();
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

fn reported_failure(error: Option<AdcpError>, metadata: Metadata) -> TaskResult<Object> {
    match error {
        Some(error) => TaskResult::failed(error, metadata),
        None => TaskResult::failed_locally(Answer::unstructured_error(), metadata),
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
