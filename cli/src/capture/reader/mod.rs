//! Settles the tool, the direction and the release of each message, from its frame, from the calls
//! before it and from the flags. An error says which flag would settle it.

mod reply;
mod unframed;

use std::path::Path;

use adcp::{Direction, RELEASES, Release};
use adcp_agent::Transport;
use adcp_agent::capture::served_release;
use adcp_runtime::__private::{Payload, ValueRef};

use super::calls::{Asked, Calls, Id, Name};
use super::flags::{Flags, known_tool};
use super::frame::{Body, Call, Reply, Sites};
use super::message::{Finding, Kind, Message, Reading};
use super::shape::{Purpose, Shape};
use super::split_batch;
use super::versions::{self, VERSION};
use crate::failure::Failure;
use crate::input::causes;
use crate::names::Named;

pub const GET_CAPABILITIES: &str = "get_adcp_capabilities";

pub struct Reader {
    flags: Flags,
    calls: Calls,
    /// The calls in `--request`, each with its id.
    given: Vec<(Option<Id>, Asked)>,
    keeps_arguments: bool,
}

impl Reader {
    /// It may read any number of messages, in bounded memory.
    pub fn new(flags: Flags) -> Self {
        Self {
            flags,
            calls: Calls::new(),
            given: Vec::new(),
            keeps_arguments: false,
        }
    }

    /// Each reply then comes with the arguments of its call.
    pub fn keeping_arguments(self) -> Self {
        Self {
            keeps_arguments: true,
            ..self
        }
    }

    pub fn release_flag(&self) -> &'static str {
        self.flags.release_flag
    }

    pub fn unanswered(&self) -> u64 {
        self.calls.unanswered
    }

    /// Takes the text of `--request`: a call, a batch of them, or bare arguments.
    pub fn give_request(&mut self, path: &Path, text: &str) -> Result<(), Failure> {
        for json in split_batch(text) {
            let given = self
                .request_in(json)
                .map_err(|cause| Failure::in_file(path, cause))?;
            self.given.extend(given);
        }
        if self.given.is_empty() {
            return Err(Failure::in_file(
                path,
                "--request takes a call of a tool, and this holds none",
            ));
        }
        Ok(())
    }

    fn request_in(&self, json: &str) -> Result<Option<(Option<Id>, Asked)>, String> {
        let tape = parse(json)?;
        let root = tape.root();
        let call = match Shape::of(root) {
            Some(Shape::McpCall(params)) => Some(Call::of_mcp(json, root, &params)),
            Some(Shape::A2aCall(message)) => Call::of_a2a(json, root, &message),
            Some(_) => None,
            None => {
                let (release, arguments) = (versions::stated(root), Some(json.into()));
                return Ok(Some((
                    None,
                    Asked {
                        tool: None,
                        release,
                        arguments,
                        wants_reports: false,
                    },
                )));
            }
        };
        let Some(call) = call.transpose().map_err(|finding| finding.to_string())? else {
            return Ok(None);
        };
        let tool = known_tool(&call.tool).map_err(|error| error.to_string())?;
        Ok(Some((
            Id::of(root),
            self.asked(call.transport, tool, &call.arguments),
        )))
    }

    /// Reads one JSON object.
    pub fn read<'a>(&mut self, json: &'a str) -> Result<Reading<'a>, String> {
        let tape = parse(json)?;
        let root = tape.root();
        let Some(shape) = Shape::of(root) else {
            return self.unframed(json, tape);
        };
        let id = Id::of(root);
        let is_aside = matches!(shape, Shape::OtherResult | Shape::Error)
            && id.as_ref().is_some_and(|id| self.calls.answer_aside(id));
        let reply = match shape {
            _ if is_aside => return Ok(Reading::Nothing(reply::TO_NO_TOOL)),
            Shape::McpCall(params) => return self.call(id, Call::of_mcp(json, root, &params)),
            Shape::A2aCall(message) => {
                return match Call::of_a2a(json, root, &message) {
                    Some(call) => self.call(id, call),
                    None => Ok(self.other(id, Purpose::Other, "an A2A message with no data part")),
                };
            }
            Shape::OtherRequest(purpose) => {
                return Ok(self.other(
                    id,
                    purpose,
                    "a request or a notification that calls no tool",
                ));
            }
            Shape::OtherResult => return self.other_result(id, root),
            Shape::McpResult(base) => Reply::read(Transport::Mcp, json, root, &base),
            Shape::A2aResult(base) => Reply::read(Transport::A2a, json, root, &base),
            Shape::Error => Reply::of_error(json, root),
        };
        self.reply(id, reply)
    }

    fn other(&mut self, id: Option<Id>, purpose: Purpose, what: &'static str) -> Reading<'static> {
        if let Some(id) = id {
            self.calls.add_other(&id, purpose);
        }
        Reading::Nothing(what)
    }

    /// A result of no known shape is a fault only where it is known to answer a call.
    fn other_result(&mut self, id: Option<Id>, root: ValueRef) -> Result<Reading<'static>, String> {
        let is_deferred = root.at(&["result", "task"]).is_some()
            || root
                .text(&["result", "resultType"])
                .is_some_and(|kind| kind != "complete");
        let is_for_call = id.as_ref().is_some_and(|id| {
            self.given.iter().any(|(own, _)| own.as_ref() == Some(id)) || self.calls.awaits(id)
        });
        let body = match is_for_call && !is_deferred {
            true => Body::Faulty("its `result` must be a tool's result in MCP, or a task in A2A"),
            false => Body::Nothing(reply::TO_NO_TOOL),
        };
        self.reply(id, Reply::with(body))
    }

    fn call<'a>(
        &mut self,
        id: Option<Id>,
        call: Result<Call<'a>, Finding>,
    ) -> Result<Reading<'a>, String> {
        let call = match call {
            Ok(call) => call,
            Err(finding) => {
                self.other(id, Purpose::Other, "");
                return Ok(Reading::Refused {
                    what: Named::unknown(Direction::Request),
                    finding,
                });
            }
        };
        let tool = match known_tool(&call.tool) {
            Ok(tool) => tool,
            Err(error) => {
                self.other(id, Purpose::Other, "");
                return Ok(Reading::UnknownTool(error));
            }
        };
        let (asked, arguments) = (
            self.asked(call.transport, tool, &call.arguments),
            call.arguments.root(),
        );
        for registration in ["push_notification_config", "reporting_webhook"] {
            if let Some(operation) = arguments.text(&[registration, "operation_id"]) {
                self.calls.name(Name::Operation(operation), &asked);
            }
        }
        if let Some(id) = id {
            self.calls.add_call(&id, asked);
        }
        self.flags.agree_on_tool(tool)?;
        self.flags.agree_on_direction(Direction::Request)?;

        let refused = |pointer: &str, message| {
            let finding = Finding {
                pointer: pointer.to_owned(),
                keyword: "version",
                message,
            };
            Ok(Reading::Refused {
                what: Named::message(tool, Direction::Request),
                finding,
            })
        };
        let served = match served_release(call.transport, tool, arguments) {
            // Discovery names no release on purpose, on either transport.
            Ok(None) if tool == GET_CAPABILITIES => RELEASES.iter().next_back(),
            Ok(served) => served,
            Err(error) => {
                let (pointer, message) = version_refusal(&error);
                return refused(pointer, message);
            }
        };
        let (claim, flag) = (arguments.text(&[VERSION]), self.flags.release_flag);
        let release = self
            .flags
            .release(served.filter(|_| claim.is_some()))?
            .or(served);
        let release = release.ok_or_else(|| {
            format!("an A2A call that names no release is read in its seller's newest; name that with {flag}")
        })?;
        let named = self.flags.message(tool, Direction::Request, release)?;
        let note = match claim {
            Some(claim) if RELEASES.get(claim).is_err() => Some(format!(
                "its adcp_version is above the newest release, so a seller reads it as {release}"
            )),
            None if self.flags.release.is_none() => Some(format!(
                "the call has no adcp_version, so a seller reads it as {release}; {flag} names another release"
            )),
            None if tool != GET_CAPABILITIES => served.filter(|it| *it != release).map(|served| {
                format!(
                    "the call has no adcp_version, so a seller reads it as {served}, though {flag} says {release}"
                )
            }),
            _ => None,
        };
        if named.direction.is_some() && release.tool(tool).is_none() {
            return refused(
                "/adcp_version",
                format!("the call is in {release}, which has no `{tool}`"),
            );
        }
        Ok(Reading::Message(Message {
            note,
            ..message(
                Kind::Framed,
                named,
                release,
                call.arguments,
                Sites::only(call.site),
            )
        }))
    }

    fn asked(&self, transport: Transport, tool: &'static str, arguments: &Payload) -> Asked {
        let root = arguments.root();
        // A seller answers unversioned discovery in its own newest release.
        let is_open = tool == GET_CAPABILITIES && root.get(VERSION).is_none();
        let release = served_release(transport, tool, root).ok().flatten();
        Asked {
            tool: Some(tool),
            release: release.filter(|_| !is_open),
            wants_reports: root.get("reporting_webhook").is_some(),
            arguments: self.keeps_arguments.then(|| arguments.source().into()),
        }
    }
}

fn version_refusal(error: &adcp_agent::AdcpError) -> (&'static str, String) {
    let is_major = error.message().contains("adcp_major_version");
    let pointer = if is_major {
        "/adcp_major_version"
    } else {
        "/adcp_version"
    };
    let message = match (error.code(), is_major) {
        ("VERSION_UNSUPPORTED", _) => error.message(),
        (_, true) => "must be an integer",
        (_, false) => "must be a string such as \"3.1\", with no patch",
    };
    (pointer, message.to_owned())
}

fn parse(json: &str) -> Result<Payload, String> {
    Payload::parse(RELEASES, json).map_err(|error| causes::of_message(json, &error))
}

fn message(kind: Kind, named: Named, release: Release, payload: Payload, sites: Sites) -> Message {
    let warnings = Vec::from_iter(sites.warning());
    Message {
        kind,
        named,
        release,
        payload,
        sites,
        state: None,
        has_history: false,
        request: None,
        note: None,
        warnings,
    }
}
