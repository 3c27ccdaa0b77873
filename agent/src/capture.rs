//! What `adcp-rs` needs to read recorded traffic as a seller and a buyer would. None of it is
//! public API.

use adcp::v3_2::TaskStatus;
use adcp::{RELEASES, Release, V3_0, V3_2};
use adcp_runtime::__private::{Payload, ValueRef};

use crate::buyer::recognise_3_1;
use crate::protocol::error::AdcpError;
use crate::protocol::exchange::{Exchange, Role};
use crate::protocol::negotiation::{Served, Transport, WireVersion};
use crate::protocol::status::is_interim;
use crate::wire::a2a::A2aVersion;
use crate::wire::answer::Answer;
use crate::wire::events::Events;
use crate::wire::incoming::Incoming;
use crate::wire::message::Message;
use crate::wire::skim::{Skimmed, skim};

/// What a buyer finds in a reply.
pub struct Reply {
    /// The payload's pointer and its JSON. One that is in an MCP text item has an empty pointer.
    pub payload: Option<(String, String)>,
    /// Whether the transport marks the call as failed.
    pub is_failure: bool,
    /// Whether it holds an AdCP error, and the transport calls it a success.
    pub has_unflagged_error: bool,
    /// The state of an A2A task.
    pub state: Option<TaskStatus>,
    /// Whether that task goes on.
    pub is_interim: bool,
    /// That task's id.
    pub a2a_task_id: Option<String>,
}

impl Reply {
    /// Reads a JSON-RPC response, or its `result`.
    pub fn read(transport: Transport, frame: &str) -> Self {
        let frame = Incoming::new(RELEASES, frame);
        let answer = match transport {
            Transport::Mcp => Answer::of_mcp(frame),
            Transport::A2a => Answer::of_a2a(frame),
        };
        Self {
            payload: (answer.payload()).map(|payload| (payload.pointer(), payload.to_json())),
            is_failure: answer.is_failure(),
            has_unflagged_error: transport == Transport::Mcp
                && !answer.is_failure()
                && !answer.claims_success(),
            is_interim: answer.state.as_ref().is_some_and(is_interim),
            state: answer.state,
            a2a_task_id: answer.a2a_task_id,
        }
    }
}

/// The tool and the arguments in an A2A message, in either spelling. No arguments are `{}`.
///
/// # Errors
///
/// A seller's refusal of the message.
pub fn a2a_call(message: &str) -> Result<(String, &str), AdcpError> {
    let message = skim(message.as_bytes(), &["parts", "*", "data"]).ok();
    // A capture has no headers, and 0.3 takes both spellings without one.
    let call = Message::read(message.as_ref(), A2aVersion::V0_3, false)?;
    Ok((call.tool, call.arguments))
}

/// The tool that a seller serves under this name.
pub fn unaliased(name: &str) -> &str {
    crate::protocol::tools::unaliased(name)
}

/// The release in which a seller of every release serves a request, if the request settles one.
///
/// # Errors
///
/// That seller's refusal of the request's version.
pub fn served_release(
    transport: Transport,
    tool: &str,
    request: ValueRef,
) -> Result<Option<Release>, AdcpError> {
    let Some(served) = Served::new(V3_2, &Vec::from_iter(RELEASES.iter())) else {
        return Ok(None);
    };
    let resolution = served.resolve(transport, tool, request)?;
    Ok((resolution.is_negotiated).then(|| resolution.version.release()))
}

/// The release of a reply to a 3.0 request, when the reply names none.
pub fn release_of_unversioned_reply(tool: &'static str, payload: &Payload) -> Release {
    let mut exchange = Exchange::new(Role::Buyer, tool, V3_2, V3_0.into());
    recognise_3_1(&mut exchange, &Answer::default(), payload).map_or(V3_0, WireVersion::release)
}

/// A function from the next bytes of an event stream to the data of each event that they complete.
pub fn event_reader() -> impl FnMut(&[u8]) -> Vec<Vec<u8>> {
    let mut events = Events::default();
    move |bytes| events.feed(bytes)
}

/// Each value at `path`, in which `*` is every item of a list, with its pointer and its own text.
/// The last step names a member.
pub fn values_at<'a>(frame: &'a str, path: &[&str]) -> Vec<(String, &'a str)> {
    fn find<'a>(value: &Skimmed<'a>, path: &[&str], at: &str, found: &mut Vec<(String, &'a str)>) {
        match (value, path) {
            (Skimmed::Text(text), []) => found.push((at.to_owned(), text.get())),
            (Skimmed::List(items), ["*", rest @ ..]) => {
                for (index, item) in items.iter().enumerate() {
                    find(item, rest, &format!("{at}/{index}"), found);
                }
            }
            (Skimmed::Object(members), [name, rest @ ..]) => {
                if let Some(member) = members.get(name) {
                    find(member, rest, &format!("{at}/{name}"), found);
                }
            }
            _ => {}
        }
    }

    let mut found = Vec::new();
    if let [opened @ .., _] = path
        && let Ok(frame) = skim(frame.as_bytes(), opened)
    {
        find(&frame, path, "", &mut found);
    }
    found
}
