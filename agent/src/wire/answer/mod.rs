//! Finds the AdCP payload or error in an MCP or A2A reply.

mod a2a;
mod errors;
mod mcp;
#[cfg(feature = "client")]
mod task;

use std::fmt;
use std::sync::OnceLock;

use adcp::v3_2::TaskStatus;
use adcp::{Json, Map, RELEASES, Release, V3_0};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

pub(crate) use self::errors::rpc_error;
use self::errors::words_in;
use super::incoming::Incoming;
use crate::protocol::error::{AdcpError, Issue};
use crate::protocol::status::is_interim;
use crate::protocol::tree::Object;

/// A seller's reply, with the transport's framing taken off.
#[derive(Clone, Default)]
pub struct Answer {
    reply: Incoming,
    /// The AdCP payload in the reply.
    payload: Option<ValueId>,
    /// The payload as a tree, once [`Self::data`] has been asked for it.
    data: OnceLock<Option<Object>>,
    /// What is around the payload, kept when it is a polled task or has no payload to stand for it.
    frame: Option<ValueId>,
    error: Option<AdcpError>,
    is_failure: bool,
    /// What the seller says in words beside its payload, bounded and escaped.
    words: Option<String>,
    /// The state of the A2A task, or of a polled one.
    pub(crate) state: Option<TaskStatus>,
    /// Whether it answers a poll.
    pub(crate) is_polled: bool,
    /// The `adcp_version` of the polled task around the payload.
    pub(crate) task_version: Option<String>,
    /// The payload's `task_id`, which is still needed when its tape has been taken.
    pub(crate) task_id: Option<String>,
    pub(crate) a2a_context_id: Option<String>,
    pub(crate) a2a_task_id: Option<String>,
    /// How the reply breaks the A2A profile, if that is active.
    pub(crate) breaches: Vec<Issue>,
}

impl Answer {
    /// The payload of a call that succeeded, from a transport of your own.
    pub fn success(payload: Map<Json>) -> Self {
        let answer = Self {
            payload: Some(ValueId::ROOT),
            ..Self::default()
        };
        answer.within(Incoming::of_members(payload))
    }

    /// The payload of a call that failed, from a transport of your own.
    pub fn failure(payload: Map<Json>) -> Self {
        let answer = Self::success(payload);
        Self {
            error: answer.stated_error(),
            is_failure: true,
            ..answer
        }
    }

    /// Reads the reply to `tools/call`: a JSON-RPC response, or its `result`.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message.
    pub fn from_mcp(json: impl AsRef<[u8]>) -> Result<Self, adcp::Error> {
        let reply = Incoming::new(RELEASES, json.as_ref());
        reply.checked().map(Self::of_mcp)
    }

    /// Reads an A2A 1.0 or 0.3 reply: a JSON-RPC response, its `result`, or a pushed task or update.
    ///
    /// # Errors
    ///
    /// The text is not JSON within the limits of a message.
    pub fn from_a2a(json: impl AsRef<[u8]>) -> Result<Self, adcp::Error> {
        let reply = Incoming::new(RELEASES, json.as_ref());
        reply.checked().map(Self::of_a2a)
    }

    /// The AdCP payload, in the seller's release. A failed A2A task may have one too.
    pub fn data(&self) -> Option<&Map<Json>> {
        let read = || self.payload()?.read().ok();
        (self.reply.members()).or_else(|| self.data.get_or_init(read).as_ref())
    }

    /// The structured error, which is sought only in a failure.
    pub fn error(&self) -> Option<&AdcpError> {
        self.error.as_ref()
    }

    /// Whether the transport marks the call as failed.
    pub fn is_failure(&self) -> bool {
        self.is_failure
    }

    pub(crate) fn payload(&self) -> Option<ValueRef<'_>> {
        self.reply.value(self.payload?)
    }

    /// Gives the payload away to be converted. Whatever reads it afterwards parses the reply again.
    pub(crate) fn take_payload(&mut self) -> Option<Result<Payload, adcp::Error>> {
        Some(self.reply.take(self.payload?))
    }

    /// What the seller sent: its payload, or the whole reply if that has none.
    pub(crate) fn to_wire(&self) -> Json {
        let given = self.reply.members().cloned().map(Json::Object);
        (given.or_else(|| self.reply.tree(self.payload.or(self.frame)?))).unwrap_or(Json::Null)
    }

    /// As [`Self::to_wire`], as a tape that is given away.
    pub(crate) fn take_wire(&mut self) -> Option<Payload> {
        self.reply.take(self.payload.or(self.frame)?).ok()
    }

    /// The answer to a call that the client makes for itself, whose payload is known by one member.
    #[cfg(feature = "client")]
    pub(crate) fn holding(self, member: &str, tool: &str) -> Result<Self, AdcpError> {
        if !self.is_failure && self.payload().is_some_and(|it| it.get(member).is_some()) {
            return Ok(self);
        }
        Err((self.stated_error()).unwrap_or_else(|| self.unstructured_error(tool)))
    }

    /// Whether it is a polled task that has not failed, and says nothing of a result.
    pub(crate) fn lacks_polled_result(&self) -> bool {
        let result = self.frame().and_then(|task| task.get("result"));
        self.is_polled && !self.is_failure && result.is_none_or(ValueRef::is_null)
    }

    /// The AdCP error, whether or not the transport flags it.
    pub(crate) fn stated_error(&self) -> Option<AdcpError> {
        (self.error.clone()).or_else(|| AdcpError::in_message(self.payload()?))
    }

    /// Whether the transport calls it a success, and nothing in it says otherwise.
    pub(crate) fn claims_success(&self) -> bool {
        let has_stray_error = |frame| mcp::has_stray_error(&self.reply, frame);
        !self.is_failure
            && !self.frame().is_some_and(has_stray_error)
            && !self.state.as_ref().is_some_and(ends_badly)
    }

    /// A task's state travels beside its payload, and the schemas of `release` look for it inside.
    pub(crate) fn lend_status(
        &self,
        payload: &mut Payload,
        release: Release,
    ) -> Result<(), adcp::Error> {
        // In 3.0, `completed` there would say that a buy has run its course.
        let belongs_inside = |state: &&TaskStatus| {
            **state != TaskStatus::Completed || (self.is_polled && release > V3_0)
        };
        if let Some(state) = self.state.as_ref().filter(belongs_inside)
            && payload.root().get("status").is_none()
        {
            payload.set_text(ValueId::ROOT, "status", state.as_str())?;
        }
        Ok(())
    }

    /// Stands for a failure that the seller gave no AdCP error for. Its words are the only clue.
    pub(crate) fn unstructured_error(&self, tool: &str) -> AdcpError {
        let words = (self.words.clone()).or_else(|| words_in(self.payload()?));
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

    fn frame(&self) -> Option<ValueRef<'_>> {
        self.reply.value(self.frame?)
    }

    /// Completes an answer with the reply that its ids lead into.
    fn within(mut self, reply: Incoming) -> Self {
        self.reply = reply;
        let task_id = self.payload().and_then(|it| it.text(&["task_id"]));
        self.task_id = task_id.map(str::to_owned);
        self
    }

    /// Reads a JSON-RPC error, or else has `read` look into the result.
    fn of_response(message: ValueRef, read: impl FnOnce(ValueRef) -> Self) -> Self {
        if message.object(&["error"]).is_none() {
            return read(message.object(&["result"]).unwrap_or(message));
        }
        Self {
            error: rpc_error(message),
            is_failure: true,
            words: words_in(message),
            frame: Some(message.id()),
            ..Self::default()
        }
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer")
            .field("data", &self.data())
            .field("error", &self.error)
            .field("is_failure", &self.is_failure)
            .field("words", &self.words)
            .field("state", &self.state)
            .finish_non_exhaustive()
    }
}

fn ends_badly(state: &TaskStatus) -> bool {
    !is_interim(state) && *state != TaskStatus::Completed
}

/// Reads `TASK_STATE_INPUT_REQUIRED` and `input-required` alike.
fn task_state(name: &str) -> TaskStatus {
    let name = name.strip_prefix("TASK_STATE_").unwrap_or(name);
    match name.to_ascii_lowercase().replace('_', "-").parse() {
        Ok(TaskStatus::Other(_)) | Err(_) => TaskStatus::Unknown,
        Ok(state) => state,
    }
}

/// Whether `name` is all that an object has.
fn has_only(object: ValueRef, name: &str) -> bool {
    object.members().map(|(key, _)| key).eq([name])
}
