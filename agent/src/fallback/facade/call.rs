//! One call of an old tool, and the calls of handlers that it makes.

use std::mem::take;
use std::time::Instant;

use adcp::{Conversion, Direction, Json, LossReason, Subject};
use adcp_runtime::__private::{Payload, siblings};
use tracing::level_filters::LevelFilter;

use super::draft::{Draft, MAX_FAULTS};
use super::records::CallerRecords;
use super::shape::Shape;
use super::{commitment, offers, refine};
use crate::fallback::rows::{CONTROL_MEDIA_BUY, REFINE_PROPOSALS, REQUEST_PROPOSALS};
use crate::fallback::schema::problems;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::tree::{Lookup, Object};
use crate::seller::facade::{Backend, Errand};
use crate::store::Records;

/// A handler's response or its error, still in the new tool's terms.
pub(super) type Outcome = Result<Object, AdcpError>;

pub(super) struct Call<'a> {
    pub backend: Backend<'a>,
    pub records: CallerRecords<'a>,
    pub deadline: Option<Instant>,
}

impl<'a> Call<'a> {
    pub fn new(backend: Backend<'a>, records: &'a Records) -> Self {
        Self {
            records: CallerRecords::new(records, &backend.caller()),
            backend,
            deadline: None,
        }
    }

    pub fn draft(&self, tool: &'static str) -> Draft {
        Draft::new(self.backend.application(), tool)
    }

    pub fn lose(&mut self, pointers: Vec<String>) {
        for pointer in pointers {
            self.backend.lose(pointer, LossReason::FieldUnavailable);
        }
    }

    /// What the buyer's release will leave out of a value of this schema, or `None` if all of it.
    /// A downgrade does not say in its result that it has, so a facade asks beforehand.
    pub fn rehearse(&self, schema: &str, value: &Json) -> Option<Vec<String>> {
        let (application, release) = (self.backend.application(), self.backend.buyers_release());
        if release == application {
            return Some(Vec::new());
        }
        let conversion = Conversion::new(Subject::schema(schema), application, release)
            .loss_log_level(LevelFilter::OFF);
        let value = Payload::of(siblings(application), value).ok()?;
        let report = value.convert(&conversion).ok()?.report;
        Some(Vec::from_iter(
            report.losses().iter().map(|loss| loss.pointer.clone()),
        ))
    }

    /// Refuses a draft that has faults, or that the new tool's schema does not take.
    pub fn prepare(&mut self, draft: &mut Draft) -> Result<Payload, AdcpError> {
        draft.check()?;
        let (application, tool) = (self.backend.application(), draft.shape.tool.clone());
        let unreadable = |error| AdcpError::unreadable(&tool, Side::Request, &error);
        let mut request = Payload::of(siblings(application), &draft.request).map_err(unreadable)?;
        let subject = Subject::message(&tool, Direction::Request);
        let problems = request.validate(application, subject).map_err(unreadable)?;
        for problem in problems.iter().take(MAX_FAULTS) {
            draft.refuse_source(&problem.pointer);
        }
        draft.check()?;
        self.lose(take(&mut draft.losses));
        Ok(request)
    }

    /// Runs the handler of a draft that [`Self::prepare`] has passed.
    pub async fn run(&self, draft: &Draft, request: &Payload) -> Outcome {
        let errand = Errand {
            old_tool: self.backend.tool(),
            brief: draft.brief.clone(),
            deadline: self.deadline,
            shape: serde_json::to_string(&draft.shape).ok(),
        };
        (self.backend.run(&draft.shape.tool, request, Some(errand))).await
    }

    /// Calls a handler that changes nothing. Its response is in the new tool's terms, and its
    /// failure in the old one's.
    pub async fn read(&mut self, draft: &mut Draft) -> Result<Object, AdcpError> {
        let request = self.prepare(draft)?;
        let outcome = self.run(draft, &request).await;
        match failure(&outcome) {
            Some(error) => Err(draft.shape.old_error(error)),
            None => outcome,
        }
    }

    /// Makes the one call that may change something, and gives the old tool's answer.
    pub async fn act(&mut self, mut draft: Draft) -> Result<Object, AdcpError> {
        let request = self.prepare(&mut draft)?;
        let outcome = self.run(&draft, &request).await;
        self.finish(&draft.shape, outcome).await
    }

    /// The old tool's answer to what a handler has done.
    pub async fn finish(&mut self, shape: &Shape, outcome: Outcome) -> Result<Object, AdcpError> {
        let response = outcome.map_err(|error| shape.old_error(error))?;
        let answer = async {
            if let Some(task_id) = response.text(&["task_id"]) {
                self.records.keep_task(task_id, shape).await?;
            }
            self.old_response(shape, response, "completed").await
        };
        (answer.await).map_err(|error| self.backend.after_handler(error))
    }

    /// Rewrites a response, or the result of a task whose status is `status`.
    pub async fn old_response(
        &mut self,
        shape: &Shape,
        mut response: Object,
        status: &str,
    ) -> Result<Object, AdcpError> {
        shape.place_errors(&mut response);
        match response.text(&["status"]).unwrap_or(status) {
            "completed" => {}
            "input-required" => return Ok(self.old_question(shape, response)),
            _ => return Ok(response),
        }
        match &*shape.tool {
            REQUEST_PROPOSALS => offers::proposed(self, shape, &response).await,
            REFINE_PROPOSALS => refine::refined(self, shape, &response).await,
            CONTROL_MEDIA_BUY => Ok(commitment::controlled(self, &response)),
            _ => Ok(commitment::committed(self, shape, &response)),
        }
    }

    /// A new tool may give any reason for needing input, and an old one only those that it lists.
    fn old_question(&mut self, shape: &Shape, mut question: Object) -> Object {
        let subject = Subject::message(shape.old_tool(), Direction::InputRequired);
        let problems = problems(self.backend.application(), subject, &question);
        if (problems.iter().flatten()).any(|problem| problem.pointer == "/reason") {
            question.remove("reason");
            self.lose(vec!["/reason".to_owned()]);
        }
        question
    }
}

/// A handler fails with an error, or with its response's error arm.
pub(super) fn failure(outcome: &Outcome) -> Option<AdcpError> {
    match outcome {
        Err(error) => Some(error.clone()),
        Ok(response) if response.text(&["status"]) == Some("failed") => {
            let stated = (response.get("adcp_error")).or(response.items(&["errors"]).first());
            let unstated = || AdcpError::new("INTERNAL_ERROR", "the seller gave no cause");
            Some((stated.and_then(AdcpError::from_json)).unwrap_or_else(unstated))
        }
        Ok(_) => None,
    }
}
