//! Finds the AdCP payload or error in an MCP or A2A reply.

use adcp::v3_2::TaskStatus;
use adcp::{Json, Map, Model};

use super::result::is_interim;
use crate::error::{AdcpError, Issue};
use crate::payload::{Lookup, Object};

/// The longest text item that is tried as JSON, in bytes.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A seller's reply, with the transport's framing taken off.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    data: Option<Object>,
    error: Option<AdcpError>,
    is_failure: bool,
    /// The whole reply, kept when it has no payload to stand for it.
    frame: Option<Json>,
    /// The state of the A2A task, or of a polled one.
    pub(crate) state: Option<TaskStatus>,
    pub(crate) a2a_context_id: Option<String>,
    /// Set while the A2A task is pending.
    pub(crate) a2a_task_id: Option<String>,
    /// How the reply breaks the A2A profile, if that is active.
    pub(crate) breaches: Vec<Issue>,
}

impl Answer {
    /// The payload of a call that succeeded, from a transport of your own.
    pub fn success(payload: Map<Json>) -> Self {
        Self {
            data: Some(payload),
            ..Self::default()
        }
    }

    /// The payload of a call that failed, from a transport of your own.
    pub fn failure(payload: Map<Json>) -> Self {
        Self {
            error: AdcpError::in_payload(&payload),
            is_failure: true,
            ..Self::success(payload)
        }
    }

    /// Reads the reply to `tools/call`: a JSON-RPC response, or its `result`.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message.
    pub fn from_mcp(json: impl AsRef<[u8]>) -> Result<Self, adcp::Error> {
        Json::from_json(json).map(Self::of_mcp)
    }

    /// Reads an A2A 1.0 or 0.3 reply: a JSON-RPC response, its `result`, or a pushed task or update.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message.
    pub fn from_a2a(json: impl AsRef<[u8]>) -> Result<Self, adcp::Error> {
        Json::from_json(json).map(Self::of_a2a)
    }

    /// The AdCP payload, in the seller's release. A failed A2A task may have one too.
    pub fn data(&self) -> Option<&Map<Json>> {
        self.data.as_ref()
    }

    /// The structured error, which is sought only in a failure.
    pub fn error(&self) -> Option<&AdcpError> {
        self.error.as_ref()
    }

    /// Whether the transport marks the call as failed.
    pub fn is_failure(&self) -> bool {
        self.is_failure
    }

    pub(crate) fn of_mcp(mut reply: Json) -> Self {
        if reply.object(&["error"]).is_some() {
            return Self::of_rpc_error(reply);
        }
        let mut result = take(&mut reply, "result").unwrap_or(reply);
        if result.is_true(&["isError"]) {
            let structured = result.object(&["structuredContent"]).cloned();
            let payloads: Vec<_> = structured
                .into_iter()
                .chain(text_objects(&result))
                .collect();
            return Self {
                error: find_error(payloads.iter()),
                is_failure: true,
                frame: Some(result),
                ..Self::default()
            };
        }
        // An error that is not flagged as one is neither data nor to be believed.
        let is_data = |payload: &Object| payload.len() != 1 || payload.get("adcp_error").is_none();
        let data = match result.object(&["structuredContent"]).map(is_data) {
            Some(true) => take(&mut result, "structuredContent").and_then(into_object),
            Some(false) => None,
            None => text_objects(&result).find(is_data),
        };
        Self {
            frame: data.is_none().then_some(result),
            data,
            ..Self::default()
        }
    }

    pub(crate) fn of_a2a(mut reply: Json) -> Self {
        if reply.object(&["error"]).is_some() {
            return Self::of_rpc_error(reply);
        }
        let mut result = take(&mut reply, "result").unwrap_or(reply);
        let wrapped = ["task", "statusUpdate", "message"].into_iter();
        let task = (wrapped.filter_map(|key| take(&mut result, key)).next()).unwrap_or(result);

        let state = task.text(&["status", "state"]).map(task_state);
        let is_pending = state.as_ref().is_some_and(is_interim);
        let is_failure = state.as_ref().is_some_and(ends_badly);
        let artifacts = task.items(&["artifacts"]);
        let in_status = || data_parts(task.items(&["status", "message", "parts"]));
        let in_artifact = || data_parts(artifacts.first()?.items(&["parts"])).next_back();
        let data = match &state {
            Some(_) if is_pending => in_status().next(),
            Some(_) => in_artifact().or_else(|| in_status().next()),
            // An agent may answer with a message and no task.
            None => data_parts(task.items(&["parts"])).next_back(),
        };
        // A framework's `{"response": …}` wrapper is a fault of the seller, not a payload.
        let data = data.filter(|data| data.len() != 1 || data.object(&["response"]).is_none());
        let in_artifacts =
            (artifacts.iter()).flat_map(|artifact| data_parts(artifact.items(&["parts"])));
        let id = task.text(&["id"]).or_else(|| task.text(&["taskId"]));
        let answer = Self {
            error: is_failure
                .then(|| find_error(in_artifacts.chain(in_status())))
                .flatten(),
            is_failure,
            a2a_context_id: task.text(&["contextId"]).map(str::to_owned),
            a2a_task_id: id.filter(|_| is_pending).map(str::to_owned),
            data: data.cloned(),
            state,
            ..Self::default()
        };
        Self {
            frame: answer.data.is_none().then_some(task),
            ..answer
        }
    }

    /// What a polled task says, as the answer to the call that began it.
    #[cfg(feature = "client")]
    pub(crate) fn of_task(task: Object) -> Result<Self, AdcpError> {
        let state = task_state(task.text(&["status"]).unwrap_or_default());
        if state == TaskStatus::Unknown {
            let message = "the seller does not know the task's status";
            return Err(AdcpError::new("SERVICE_UNAVAILABLE", message));
        }
        let is_failure = ends_badly(&state);
        let mut data = task.object(&["result"]).cloned();
        let error = (task.get("error").and_then(AdcpError::from_json))
            .or_else(|| find_error(data.iter().chain([&task])));
        // The task's status stands for that of its result.
        if let Some(result) = data
            .as_mut()
            .filter(|result| result.get("status").is_none())
        {
            result.insert("status", state.as_str());
        }
        Ok(Self {
            data: data.filter(|_| !is_failure),
            error: error.filter(|_| is_failure),
            is_failure,
            frame: Some(task.into()),
            state: Some(state),
            ..Self::default()
        })
    }

    /// The unconverted payload of a call that the client makes for itself, known by one member.
    #[cfg(feature = "client")]
    pub(crate) fn into_payload(self, member: &str, tool: &str) -> Result<Object, AdcpError> {
        let stated = (self.error).or_else(|| AdcpError::in_payload(self.data.as_ref()?));
        let payload = self
            .data
            .filter(|data| !self.is_failure && data.get(member).is_some());
        payload.ok_or_else(|| {
            let message = format!(
                "the seller's reply to `{tool}` holds neither a response nor an AdCP error"
            );
            stated.unwrap_or_else(|| AdcpError::new("INTERNAL_ERROR", message))
        })
    }

    /// What the seller sent: its payload, or the whole reply if that has none.
    pub(crate) fn into_wire(self) -> Json {
        (self.data.map(Json::Object).or(self.frame)).unwrap_or(Json::Null)
    }

    /// Stands for a failure that the seller gave no AdCP error for.
    pub(crate) fn unstructured_error() -> AdcpError {
        AdcpError::new(
            "INTERNAL_ERROR",
            "the seller's reply holds neither a response nor an AdCP error",
        )
    }

    fn of_rpc_error(reply: Json) -> Self {
        Self {
            error: (reply.at(&["error", "data", "adcp_error"])).and_then(AdcpError::from_json),
            is_failure: true,
            frame: Some(reply),
            ..Self::default()
        }
    }
}

fn ends_badly(state: &TaskStatus) -> bool {
    !is_interim(state) && *state != TaskStatus::Completed
}

/// Any `adcp_error` comes before any `errors[0]`.
fn find_error<'a>(payloads: impl Iterator<Item = &'a Object> + Clone) -> Option<AdcpError> {
    let stated = |payload: &Object| AdcpError::from_json(payload.get("adcp_error")?);
    (payloads.clone().find_map(stated))
        .or_else(|| payloads.into_iter().find_map(AdcpError::in_payload))
}

fn text_objects(result: &Json) -> impl Iterator<Item = Object> {
    (result.items(&["content"]).iter())
        .filter_map(|item| item.text(&["text"]))
        .filter(|text| text.len() <= MAX_TEXT_BYTES)
        .filter_map(|text| Object::from_json(text).ok())
}

fn data_parts(parts: &[Json]) -> impl DoubleEndedIterator<Item = &Object> + Clone {
    parts.iter().filter_map(|part| part.object(&["data"]))
}

/// Reads `TASK_STATE_INPUT_REQUIRED` and `input-required` alike.
fn task_state(name: &str) -> TaskStatus {
    let name = name.strip_prefix("TASK_STATE_").unwrap_or(name);
    match name.to_ascii_lowercase().replace('_', "-").parse() {
        Ok(TaskStatus::Other(_)) | Err(_) => TaskStatus::Unknown,
        Ok(state) => state,
    }
}

/// Takes out a member that is an object.
fn take(parent: &mut Json, key: &str) -> Option<Json> {
    match parent {
        Json::Object(members) if members.object(&[key]).is_some() => members.remove(key),
        _ => None,
    }
}

fn into_object(value: Json) -> Option<Object> {
    match value {
        Json::Object(members) => Some(members),
        _ => None,
    }
}
