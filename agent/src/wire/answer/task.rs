//! The answer in a polled AdCP task.

use adcp::v3_2::TaskStatus;
use adcp_runtime::__private::ValueRef;

use super::errors::{find_error, words_in};
use super::{Answer, ends_badly, task_state};
use crate::protocol::envelope::VERSION;
use crate::protocol::error::AdcpError;

impl Answer {
    /// What the task that is this answer's payload says, as the answer to the call that began it.
    pub(crate) fn into_polled(self) -> Self {
        let polled = self.payload().map(Self::of_task).unwrap_or_default();
        polled.within(self.reply)
    }

    fn of_task(task: ValueRef) -> Self {
        let state = task_state(task.text(&["status"]).unwrap_or_default());
        let result = task.object(&["result"]);
        let error = (task.get("error").and_then(AdcpError::from_value))
            .or_else(|| find_error(result.into_iter().chain([task])));
        let is_rejection = state == TaskStatus::Rejected && result.is_some();
        // With an error and no result, `completed` only says that the task is over.
        let has_only_an_error =
            state == TaskStatus::Completed && result.is_none() && error.is_some();
        let is_failure = (ends_badly(&state) && !is_rejection) || has_only_an_error;
        Self {
            payload: result.filter(|_| !is_failure).map(ValueRef::id),
            frame: Some(task.id()),
            error: error.filter(|_| is_failure || is_rejection),
            is_failure,
            words: words_in(task).or_else(|| words_in(result?)),
            state: Some(state),
            is_polled: true,
            task_version: task.text(&[VERSION]).map(str::to_owned),
            ..Self::default()
        }
    }
}
