//! The answer in an A2A task, update or message, of 1.0 or 0.3.

use adcp::v3_2::TaskStatus;
use adcp_runtime::__private::ValueRef;

use super::errors::{find_error, words_in};
use super::{Answer, ends_badly, has_only, task_state};
use crate::protocol::status::is_interim;
use crate::wire::incoming::Incoming;

impl Answer {
    pub(crate) fn of_a2a(reply: Incoming) -> Self {
        let read = |message| Self::of_response(message, Self::of_a2a_result);
        reply.message().map(read).unwrap_or_default().within(reply)
    }

    fn of_a2a_result(result: ValueRef) -> Self {
        let mut wrappers = ["task", "statusUpdate", "message"].into_iter();
        let task = (wrappers.find_map(|key| result.object(&[key]))).unwrap_or(result);

        let state = state_of(task);
        let artifacts = task.items(&["artifacts"]);
        let in_status = || data_parts(task.at(&["status", "message"]));
        let in_artifact = || data_parts(artifacts.clone().next()).last();
        let payload = match &state {
            Some(TaskStatus::Unknown) => in_status().next().or_else(in_artifact),
            Some(state) if is_interim(state) => in_status().next(),
            Some(_) => in_artifact().or_else(|| in_status().next()),
            // An agent may answer with a message and no task.
            None => data_parts(Some(task)).last(),
        };
        // A framework's `{"response": …}` wrapper is a fault of the seller, not a payload.
        let payload = payload
            .filter(|data| !has_only(*data, "response") || data.object(&["response"]).is_none());

        let in_artifacts = artifacts.clone().map(Some).flat_map(data_parts);
        let has_ended_badly = state.as_ref().is_some_and(ends_badly);
        let error = has_ended_badly
            .then(|| find_error(in_artifacts.chain(in_status())))
            .flatten();
        let is_rejection =
            state == Some(TaskStatus::Rejected) && payload.is_some() && error.is_none();
        let id = task.text(&["id"]).or_else(|| task.text(&["taskId"]));
        Self {
            payload: payload.map(ValueRef::id),
            frame: payload.is_none().then(|| task.id()),
            error,
            is_failure: has_ended_badly && !is_rejection,
            words: words_in(task),
            a2a_context_id: task.text(&["contextId"]).map(str::to_owned),
            a2a_task_id: id.map(str::to_owned),
            state,
            ..Self::default()
        }
    }
}

/// A message has no state. Protobuf leaves an unspecified one out of its task.
fn state_of(task: ValueRef) -> Option<TaskStatus> {
    let is_task = task.object(&["status"]).is_some()
        || (task.text(&["id"]).is_some() && task.get("result").or(task.get("parts")).is_none());
    is_task.then(|| task_state(task.text(&["status", "state"]).unwrap_or_default()))
}

/// The data in the parts of a message or an artifact.
fn data_parts(owner: Option<ValueRef<'_>>) -> impl Iterator<Item = ValueRef<'_>> + Clone {
    let parts = owner.into_iter().flat_map(|owner| owner.items(&["parts"]));
    parts.filter_map(|part| part.object(&["data"]))
}
