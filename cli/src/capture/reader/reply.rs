//! Pairs a reply with its call.

use adcp::v3_2::TaskStatus;
use adcp::{Direction, RELEASES, Release, V3_0};
use adcp_agent::capture::release_of_unversioned_reply;
use adcp_agent::{Transport, WireVersion};
use adcp_runtime::__private::Payload;

use super::{GET_CAPABILITIES, Reader, message, parse};
use crate::capture::calls::{Asked, Id, Name, Request};
use crate::capture::flags::known_tool;
use crate::capture::frame::{Body, Reply, Sites};
use crate::capture::message::{Failed, Finding, Kind, Message, Reading};
use crate::capture::shape::Purpose;
use crate::capture::versions::{self, VERSION};
use crate::names::Named;

pub const TO_NO_TOOL: &str = "a reply to a request that calls no AdCP tool";

impl Reader {
    pub(super) fn reply<'a>(
        &mut self,
        id: Option<Id>,
        reply: Reply<'a>,
    ) -> Result<Reading<'a>, String> {
        let request = id
            .as_ref()
            .and_then(|id| self.calls.answer(id, reply.goes_on));
        let is_in_doubt =
            matches!(&request, Some(Request::Calls { asked, .. }) if asked.tool.is_none());
        let asked = match request {
            Some(Request::Calls { asked, .. }) if !is_in_doubt => Some(asked),
            Some(Request::Calls { .. } | Request::Other(Purpose::Poll)) | None => {
                self.unpaired(&reply)
            }
            // A seller's error is its own, whatever it was asked.
            Some(Request::Other(_)) if matches!(reply.body, Body::Error(_)) => None,
            Some(Request::Other(_)) => return Ok(Reading::Nothing(TO_NO_TOOL)),
        };
        let asked = match (asked, &reply.body) {
            (Some(asked), _) => asked,
            (None, Body::Nothing(what)) if self.given.is_empty() || !reply.goes_on => {
                return Ok(Reading::Nothing(what));
            }
            (None, _) => self.given_for(id.as_ref())?,
        };
        if let Some(task) = reply
            .a2a_task_id
            .as_ref()
            .filter(|_| reply.goes_on && asked.tool.is_some())
        {
            self.calls.name(Name::A2aTask(task), &asked);
        }
        let tool = asked.tool.or(self.flags.tool);
        if !matches!(reply.body, Body::Nothing(_)) {
            self.flags.agree_on_direction(Direction::Response)?;
            tool.map_or(Ok(()), |tool| self.flags.agree_on_tool(tool))?;
        }

        match reply.body {
            Body::Nothing(what) => Ok(Reading::Nothing(what)),
            Body::Faulty(fault) => Ok(Reading::Refused {
                what: tool.map_or(Named::unknown(Direction::Response), |tool| {
                    Named::message(tool, Direction::Response)
                }),
                finding: Finding::of_frame(fault),
            }),
            Body::Error(sites) => {
                let payload = parse(&sites.own.json())?;
                let release = self
                    .flags
                    .release(versions::stated(payload.root()))?
                    .or(asked.release);
                let is_in_rpc_error = sites.own.pointer.starts_with("/error/");
                Ok(Reading::Failed(Failed {
                    tool,
                    release,
                    payload,
                    sites,
                    is_in_rpc_error,
                }))
            }
            Body::Payload(_) if is_in_doubt && tool.is_none() => Err(
                "calls of different tools wait under this reply's id; keep each connection's \
                 messages together, or give the reply alone, with its call in --request"
                    .to_owned(),
            ),
            Body::Payload(sites) => {
                let has_history = reply.history.is_some();
                self.response(Asked { tool, ..asked }, sites, reply.state, has_history)
            }
        }
    }

    /// A polled or a pushed A2A task is known by its own id, or by the call in its history.
    fn unpaired(&mut self, reply: &Reply) -> Option<Asked> {
        let task = reply.a2a_task_id.as_deref();
        task.and_then(|task| self.calls.named(Name::A2aTask(task)))
            .or_else(|| {
                let (tool, arguments) = reply.history.as_ref()?;
                Some(self.asked(
                    Transport::A2a,
                    known_tool(tool).ok()?,
                    &parse(arguments).ok()?,
                ))
            })
    }

    /// The call in `--request` that has this id. Where either has none, it is the only call there.
    pub(super) fn given_for(&self, id: Option<&Id>) -> Result<Asked, String> {
        let mut same = self
            .given
            .iter()
            .filter(|(own, _)| id.is_some() && own.as_ref() == id);
        match (same.next_back(), &self.given[..]) {
            (Some((_, asked)), _) => Ok(asked.clone()),
            (None, []) => Ok(Asked::default()),
            (None, [(own, asked)]) if own.is_none() || id.is_none() => Ok(asked.clone()),
            (None, _) => Err(
                "no call in --request has this reply's id; give the call that it answers, \
                              or name its tool with --tool instead"
                    .to_owned(),
            ),
        }
    }

    fn response<'a>(
        &mut self,
        asked: Asked,
        sites: Sites<'a>,
        state: Option<TaskStatus>,
        has_history: bool,
    ) -> Result<Reading<'a>, String> {
        let payload = parse(&sites.own.json())?;
        let root = payload.root();
        if asked.tool.is_none() && self.flags.schema.is_none() {
            return Err("a reply does not name its tool; give its call with --request, or the tool with --tool".to_owned());
        }
        let (release, note) = self.release_of_reply(&asked, &payload)?;

        // A2A may give a task's state beside a payload that has none.
        let interim = state.as_ref().and_then(|state| state.as_str().parse().ok());
        let is_open = interim.is_some() || state == Some(TaskStatus::AuthRequired);
        let direction = match asked
            .tool
            .filter(|_| is_open && root.get("status").is_none())
        {
            None => Direction::Response,
            Some(tool) => match interim.filter(|it| {
                release
                    .tool(tool)
                    .is_some_and(|tool| tool.schema_path(*it).is_some())
            }) {
                Some(interim) => interim,
                None => {
                    return Ok(Reading::Nothing(
                        "news of a task, for which its tool has no schema",
                    ));
                }
            },
        };
        let named = match (asked.tool, &self.flags.schema) {
            (Some(tool), _) => self.flags.message(tool, direction, release)?,
            (None, schema) => schema.clone().unwrap_or(Named::unknown(direction)),
        };
        if let Some(task) = root
            .text(&["task_id"])
            .filter(|_| root.get("task_type").is_none())
        {
            self.calls.name(
                Name::Task(task),
                &Asked {
                    release: Some(release),
                    ..asked.clone()
                },
            );
        }
        self.calls.name_buy(root, &asked);
        Ok(Reading::Message(Message {
            state,
            has_history,
            note,
            request: asked.arguments,
            ..message(Kind::Framed, named, release, payload, sites)
        }))
    }

    /// With a note, where that is not plain to see.
    pub(super) fn release_of_reply(
        &self,
        asked: &Asked,
        payload: &Payload,
    ) -> Result<(Release, Option<String>), String> {
        let (root, flag) = (payload.root(), self.flags.release_flag);
        let echo = root.text(&[VERSION]);
        if let Some(release) = self
            .flags
            .release(echo.and_then(|echo| RELEASES.get(echo).ok()))?
        {
            return Ok((release, None));
        }
        let noted = |release: Release, why: &str| {
            Ok((
                release,
                Some(format!(
                    "{why}, so a buyer reads it as {release}; {flag} names another release"
                )),
            ))
        };
        let advertised = || {
            let versions = WireVersion::advertised(&root.read().ok()?);
            versions.into_iter().map(WireVersion::release).max()
        };
        match (asked.release, asked.tool) {
            (Some(release), _) if echo.is_some() => {
                noted(release, "its adcp_version is no known release")
            }
            (Some(release), Some(tool)) if release == V3_0 => {
                match release_of_unversioned_reply(tool, payload) {
                    later if later != V3_0 => noted(later, "it has a member that 3.0 lacks"),
                    _ => Ok((release, None)),
                }
            }
            (Some(release), _) => Ok((release, None)),
            (None, Some(GET_CAPABILITIES)) if let Some(newest) = advertised() => noted(
                newest,
                "a seller answers discovery in the newest release that it lists",
            ),
            (None, _) => Err(format!(
                "the reply does not name its release; give it with {flag}, or a call that names it with --request"
            )),
        }
    }
}
