//! A result whose data is still a tape, and the step that reads it as the caller's type.

use adcp::v3_2::TaskStatus;
use adcp::{Recovery, Tool};
use adcp_runtime::__private::Payload;

use super::{TaskData, TaskResult};
use crate::protocol::error::{AdcpError, Side};
use crate::wire::answer::Answer;

/// A result that has no type yet, and the answer to hand back if it does not fit one.
pub(crate) struct Outcome {
    pub tool: Tool,
    pub result: Box<TaskResult<Payload>>,
    pub answer: Option<Box<Answer>>,
}

impl Outcome {
    pub fn unanswered(tool: Tool, result: TaskResult<Payload>) -> Self {
        Self {
            tool,
            result: Box::new(result),
            answer: None,
        }
    }

    /// Reads the data as the tool's response type, straight from the tape.
    pub fn typed<T: TaskData>(mut self) -> TaskResult<T> {
        let is_view = self.result.metadata.is_view();
        let data = self.result.data.take().map(|mut data| {
            data.settle();
            T::read_data(data.root(), is_view)
        });
        match data.transpose() {
            Ok(data) => self.result.with_data(data),
            Err(cause) => self.misfit(&cause).with_data(None),
        }
    }

    /// A task that is pending goes on, whatever the shape of its progress.
    fn misfit(self, cause: &adcp::Error) -> TaskResult<Payload> {
        let (mut result, mut answer) = (*self.result, self.answer.unwrap_or_default());
        result.metadata.wire_response = Some(answer.to_wire());
        if result.is_failed() || result.pending.is_some() {
            return result;
        }
        let error = AdcpError::unreadable(self.tool.name(), Side::Response, cause);
        if result.status != TaskStatus::Rejected {
            return TaskResult::unread(self.tool, &mut answer, error, *result.metadata);
        }
        let error = error.with_recovery(Recovery::Terminal);
        TaskResult {
            status: result.status,
            ..TaskResult::failed_locally(error, *result.metadata)
        }
    }
}
