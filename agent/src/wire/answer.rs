//! Finds the AdCP payload or error in an MCP or A2A reply.

use std::borrow::Cow;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Map, Model, Release, V3_0};

use crate::protocol::error::{AdcpError, Issue};
use crate::protocol::payload::{Lookup, Object, printable};
use crate::protocol::status::is_interim;
use crate::protocol::surrogates::parse_reply;

/// The longest text item that is tried as JSON, in bytes.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A seller's reply, with the transport's framing taken off.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    data: Option<Object>,
    /// The payload as text, once `data` has been hollowed out to save memory.
    packed: Option<String>,
    error: Option<AdcpError>,
    is_failure: bool,
    /// The whole reply, kept when it has no payload to stand for it.
    frame: Option<Json>,
    /// What the seller says in words beside its payload, bounded and escaped.
    words: Option<String>,
    /// The state of the A2A task, or of a polled one.
    pub(crate) state: Option<TaskStatus>,
    /// Whether it answers a poll.
    pub(crate) is_polled: bool,
    /// The `adcp_version` of the polled task around the payload.
    pub(crate) task_version: Option<String>,
    pub(crate) a2a_context_id: Option<String>,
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
        parse_reply(json.as_ref()).map(Self::of_mcp)
    }

    /// Reads an A2A 1.0 or 0.3 reply: a JSON-RPC response, its `result`, or a pushed task or update.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message.
    pub fn from_a2a(json: impl AsRef<[u8]>) -> Result<Self, adcp::Error> {
        parse_reply(json.as_ref()).map(Self::of_a2a)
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
                words: words_in(&result),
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
            words: data.is_none().then(|| words_in(&result)).flatten(),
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

        let state = a2a_state(&task);
        let artifacts = task.items(&["artifacts"]);
        let in_status = || data_parts(task.items(&["status", "message", "parts"]));
        let in_artifact = || data_parts(artifacts.first()?.items(&["parts"])).next_back();
        let data = match &state {
            Some(TaskStatus::Unknown) => in_status().next().or_else(in_artifact),
            Some(state) if is_interim(state) => in_status().next(),
            Some(_) => in_artifact().or_else(|| in_status().next()),
            // An agent may answer with a message and no task.
            None => data_parts(task.items(&["parts"])).next_back(),
        };
        // A framework's `{"response": …}` wrapper is a fault of the seller, not a payload.
        let data = data.filter(|data| data.len() != 1 || data.object(&["response"]).is_none());
        let in_artifacts =
            (artifacts.iter()).flat_map(|artifact| data_parts(artifact.items(&["parts"])));
        let id = task.text(&["id"]).or_else(|| task.text(&["taskId"]));
        let has_ended_badly = state.as_ref().is_some_and(ends_badly);
        let error = has_ended_badly
            .then(|| find_error(in_artifacts.chain(in_status())))
            .flatten();
        let is_rejection = state == Some(TaskStatus::Rejected) && data.is_some() && error.is_none();
        let answer = Self {
            error,
            is_failure: has_ended_badly && !is_rejection,
            words: words_in(&task),
            a2a_context_id: task.text(&["contextId"]).map(str::to_owned),
            a2a_task_id: id.map(str::to_owned),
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
    pub(crate) fn of_task(task: Object) -> Self {
        let state = task_state(task.text(&["status"]).unwrap_or_default());
        let result = task.object(&["result"]);
        let error = (task.get("error").and_then(AdcpError::from_json))
            .or_else(|| find_error(result.into_iter().chain([&task])));
        let is_rejection = state == TaskStatus::Rejected && result.is_some();
        // With an error and no result, `completed` only says that the task is over.
        let has_only_an_error =
            state == TaskStatus::Completed && result.is_none() && error.is_some();
        let is_failure = (ends_badly(&state) && !is_rejection) || has_only_an_error;
        Self {
            data: result.filter(|_| !is_failure).cloned(),
            error: error.filter(|_| is_failure || is_rejection),
            is_failure,
            words: words_in(&task).or_else(|| words_in(result?)),
            state: Some(state),
            is_polled: true,
            task_version: task
                .text(&[crate::protocol::payload::VERSION])
                .map(str::to_owned),
            frame: Some(task.into()),
            ..Self::default()
        }
    }

    /// The unconverted payload of a call that the client makes for itself, known by one member.
    #[cfg(feature = "client")]
    pub(crate) fn into_payload(mut self, member: &str, tool: &str) -> Result<Object, AdcpError> {
        let is_payload = |data: &mut Object| !self.is_failure && data.get(member).is_some();
        let payload = self.data.take_if(is_payload);
        payload
            .ok_or_else(|| (self.stated_error()).unwrap_or_else(|| self.unstructured_error(tool)))
    }

    /// Whether it is a polled task that has not failed, and says nothing of a result.
    pub(crate) fn lacks_polled_result(&self) -> bool {
        let result = self.frame.as_ref().and_then(|task| task.get("result"));
        self.is_polled && !self.is_failure && result.is_none_or(|result| *result == Json::Null)
    }

    /// The AdCP error, whether or not the transport flags it.
    pub(crate) fn stated_error(&self) -> Option<AdcpError> {
        (self.error.clone()).or_else(|| AdcpError::in_payload(self.data.as_ref()?))
    }

    /// Whether the transport calls it a success, and nothing in it says otherwise.
    pub(crate) fn claims_success(&self) -> bool {
        let has_stray_error = self.frame.as_ref().is_some_and(|frame| {
            frame.at(&["structuredContent", "adcp_error"]).is_some()
                || text_objects(frame).any(|payload| payload.get("adcp_error").is_some())
        });
        !self.is_failure && !has_stray_error && !self.state.as_ref().is_some_and(ends_badly)
    }

    /// A task's state travels beside its payload, and the schemas look for it inside.
    pub(crate) fn with_status<'a>(&self, payload: &'a Object, release: Release) -> Cow<'a, Object> {
        // In 3.0, `completed` there would say that a buy has run its course.
        let belongs_inside = |state: &&TaskStatus| {
            **state != TaskStatus::Completed || (self.is_polled && release > V3_0)
        };
        let mut payload = Cow::Borrowed(payload);
        if let Some(state) = self.state.as_ref().filter(belongs_inside)
            && payload.get("status").is_none()
        {
            payload.to_mut().insert("status", state.as_str());
        }
        payload
    }

    /// What the seller sent: its payload, or the whole reply if that has none.
    pub(crate) fn into_wire(self) -> Json {
        let unpacked = self.packed.and_then(|json| Json::from_json(json).ok());
        (unpacked.or(self.data.map(Json::Object)).or(self.frame)).unwrap_or(Json::Null)
    }

    /// Keeps the bulk of the payload as text, which is far smaller, while its upgrade is built.
    pub(crate) fn pack(&mut self) {
        let Some(data) = &mut self.data else {
            return;
        };
        let Ok(json) = data.to_json() else {
            return;
        };
        for (name, value) in data.iter_mut() {
            let is_bulk = matches!(value, Json::Object(_) | Json::Array(_));
            if is_bulk && !["adcp_error", "error", "errors"].contains(&name) {
                *value = Json::Null;
            }
        }
        (self.packed, self.frame) = (Some(json), None);
    }

    /// Stands for a failure that the seller gave no AdCP error for. Its words are the only clue.
    pub(crate) fn unstructured_error(&self, tool: &str) -> AdcpError {
        let words = (self.words.clone()).or_else(|| words_in(self.data.as_ref()?));
        let words = words.map(|words| format!(": {words}")).unwrap_or_default();
        let message = match &self.state {
            Some(state @ (TaskStatus::Canceled | TaskStatus::Rejected)) => {
                format!("the `{tool}` task was {state}, with no AdCP error{words}")
            }
            _ => format!(
                "the seller's reply to `{tool}` holds neither a response nor an AdCP error{words}"
            ),
        };
        AdcpError::new("INTERNAL_ERROR", message)
    }

    fn of_rpc_error(reply: Json) -> Self {
        Self {
            error: rpc_error(&reply),
            is_failure: true,
            words: words_in(&reply),
            frame: Some(reply),
            ..Self::default()
        }
    }
}

/// The AdCP error of a JSON-RPC error. In A2A 1.0 the `data` may be a list of typed details.
pub(crate) fn rpc_error(reply: &Json) -> Option<AdcpError> {
    let is_struct = |detail: &&Json| {
        let name = detail
            .text(&["@type"])
            .and_then(|url| url.rsplit('/').next());
        name == Some("google.protobuf.Struct")
    };
    let structs = reply.items(&["error", "data"]).iter().filter(is_struct);
    (reply.at(&["error", "data"]).into_iter())
        .chain(structs.filter_map(|detail| detail.get("value")))
        .find_map(|data| AdcpError::from_json(data.get("adcp_error")?))
}

/// The first thing that a frame or a payload says in words, bounded and escaped.
fn words_in(reply: &impl Lookup) -> Option<String> {
    const PARTS: [&[&str]; 3] = [&["content"], &["status", "message", "parts"], &["parts"]];
    const MEMBERS: [&[&str]; 9] = [
        &["error", "message"],
        &["error"],
        &["adcp_error", "message"],
        &["message"],
        &["reason"],
        &["detail"],
        &["structuredContent", "error", "message"],
        &["structuredContent", "error"],
        &["structuredContent", "message"],
    ];
    let artifacts = reply.items(&["artifacts"]).iter();
    let parts = (PARTS.into_iter().flat_map(|path| reply.items(path)))
        .chain(artifacts.flat_map(|artifact| artifact.items(&["parts"])));
    let errors = reply.items(&["errors"]).iter();
    (parts.filter_map(|part| part.text(&["text"])))
        .chain(MEMBERS.into_iter().filter_map(|path| reply.text(path)))
        .chain(errors.filter_map(|error| error.as_str().or(error.text(&["message"]))))
        .map(str::trim)
        .find(|words| !words.is_empty())
        .map(printable)
}

/// A message has no state. Protobuf leaves an unspecified one out of its task.
fn a2a_state(task: &Json) -> Option<TaskStatus> {
    let is_task = task.object(&["status"]).is_some()
        || (task.text(&["id"]).is_some() && task.get("result").or(task.get("parts")).is_none());
    is_task.then(|| task_state(task.text(&["status", "state"]).unwrap_or_default()))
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
        .filter_map(|text| parse_reply(text.as_bytes()).ok())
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
