//! What a frame holds: a call, or a reply's payload or error, with their places.

use adcp::RELEASES;
use adcp::v3_2::TaskStatus;
use adcp_agent::capture::{self as wire, a2a_call};
use adcp_agent::{AdcpError, Transport};
use adcp_runtime::__private::{Payload, ValueRef};

use super::message::{BARE_FAILURE, Finding};
use super::shape::is_from_buyer;
use super::site::{Site, holds};

/// Where a reply may hold a payload, in the order in which a buyer looks for an error.
const MCP_SITES: &[&[&str]] = &[&["structuredContent"], &["content", "*", "text"]];
const A2A_SITES: &[&[&str]] = &[
    &["artifacts", "*", "parts", "*", "data"],
    &["artifact", "parts", "*", "data"],
    &["status", "message", "parts", "*", "data"],
    &["parts", "*", "data"],
    &["artifacts", "*", "parts", "*", "text"],
    &["artifact", "parts", "*", "text"],
    &["status", "message", "parts", "*", "text"],
    &["parts", "*", "text"],
];
const ERROR_SITES: &[&[&str]] = &[&["error", "data"], &["error", "data", "*", "value"]];

pub struct Call<'a> {
    pub transport: Transport,
    /// As it was sent.
    pub tool: String,
    pub site: Site<'a>,
    pub arguments: Payload,
}

impl<'a> Call<'a> {
    pub fn of_mcp(frame: &'a str, root: ValueRef, params: &[&str]) -> Result<Self, Finding> {
        let tool = root.at(params).and_then(|params| params.text(&["name"]));
        let site = Site::of_arguments(frame, params, "name", &["arguments"]);
        let (tool, site) = (tool.zip(site))
            .ok_or_else(|| Finding::of_frame("its `params` must have a tool's `name`"))?;
        Self::new(Transport::Mcp, tool.to_owned(), site)
    }

    /// A message with only words holds no call.
    pub fn of_a2a(
        frame: &'a str,
        root: ValueRef,
        message: &[&str],
    ) -> Option<Result<Self, Finding>> {
        let parts = root.at(message).and_then(|message| message.get("parts"));
        if parts.is_some_and(|parts| parts.items(&[]).all(|part| part.get("data").is_none())) {
            return None;
        }
        let text = match message {
            [] => Some(frame),
            _ => wire::values_at(frame, message).pop().map(|(_, text)| text),
        };
        let call = a2a_call(text.unwrap_or_default()).map_err(refusal);
        Some(call.and_then(|(tool, _)| {
            let data = [message, &["parts", "*", "data"]].concat();
            let site = Site::of_arguments(frame, &data, "skill", &["parameters", "input"]);
            let site = site.ok_or_else(|| Finding::of_frame("it must name a `skill`"))?;
            Self::new(Transport::A2a, tool, site)
        }))
    }

    fn new(transport: Transport, tool: String, site: Site<'a>) -> Result<Self, Finding> {
        let json = site.json();
        let arguments = Payload::parse(RELEASES, &*json).map_err(|_| {
            let hint = if json.starts_with('"') {
                ", and not JSON in a string"
            } else {
                ""
            };
            Finding::of_frame(&format!("{} must be an object{hint}", site.pointer))
        })?;
        Ok(Self {
            transport,
            tool,
            site,
            arguments,
        })
    }
}

fn refusal(error: AdcpError) -> Finding {
    Finding::of_frame(error.message())
}

pub struct Reply<'a> {
    pub body: Body<'a>,
    /// The state of an A2A task.
    pub state: Option<TaskStatus>,
    /// Whether more replies to the same request may follow.
    pub goes_on: bool,
    pub a2a_task_id: Option<String>,
    /// The tool and the arguments of the last call in an A2A task's history.
    pub history: Option<(String, String)>,
}

pub enum Body<'a> {
    Payload(Sites<'a>),
    Error(Sites<'a>),
    /// A buyer fails the call for this.
    Faulty(&'static str),
    /// What the reply is, for one that need not hold a payload.
    Nothing(&'static str),
}

pub struct Sites<'a> {
    pub own: Site<'a>,
    pub copies: Vec<Site<'a>>,
    /// The pointer of an MCP text item that holds other JSON.
    pub rival: Option<String>,
}

impl<'a> Reply<'a> {
    /// `base` is the path to the result, or to the task in it.
    pub fn read(transport: Transport, frame: &'a str, root: ValueRef, base: &[&str]) -> Self {
        let (result, answer) = (
            root.at(base).unwrap_or(root),
            wire::Reply::read(transport, frame),
        );
        let paths = if transport == Transport::Mcp {
            MCP_SITES
        } else {
            A2A_SITES
        };
        let sites = sites(frame, result, base, paths);
        // A stream sends an artifact apart from the state that ends its task.
        let is_artifact = result.get("artifact").is_some();
        let is_chunk = result.is_true(&["append"]) && !result.is_true(&["lastChunk"]);
        let is_update = result.get("taskId").is_some() && result.get("parts").is_none();
        let own = match &answer.payload {
            _ if is_chunk => None,
            _ if is_artifact => sites.iter().rposition(|site| !site.is_quoted()),
            Some((pointer, json)) if pointer.is_empty() => sites.iter().position(holds(json)),
            Some((pointer, _)) => sites.iter().position(|site| site.pointer == *pointer),
            None => None,
        };
        let is_error = |own: usize| is_artifact && has_member(&sites[own], &["adcp_error"]);
        let body = match own {
            _ if answer.is_failure || own.is_some_and(is_error) => Body::of_failure(sites),
            _ if answer.state == Some(TaskStatus::Unknown) => {
                Body::Nothing("a task in an unknown state")
            }
            Some(own) => Body::Payload(Sites::of(sites, own)),
            None if answer.has_unflagged_error => {
                Body::Faulty("it holds an `adcp_error`, so it must have `isError`")
            }
            None if answer.is_interim || is_update => Body::Nothing("news of a task"),
            None if transport == Transport::Mcp => Body::Faulty(
                "it must hold a payload, as `structuredContent` or as JSON in a text item",
            ),
            None => Body::Faulty("it must hold a payload, as a data part of its first artifact"),
        };
        let asked = result
            .items(&["history"])
            .filter(|message| is_from_buyer(*message));
        let history = asked.last().and_then(|message| {
            let message = message.to_json();
            a2a_call(&message)
                .ok()
                .map(|(tool, arguments)| (tool, arguments.to_owned()))
        });
        Self {
            body,
            goes_on: answer.is_interim || is_artifact,
            state: answer.state,
            a2a_task_id: answer
                .a2a_task_id
                .or_else(|| result.text(&["taskId"]).map(str::to_owned)),
            history,
        }
    }

    pub fn of_error(frame: &'a str, root: ValueRef) -> Self {
        Self::with(Body::of_failure(sites(frame, root, &[], ERROR_SITES)))
    }

    pub fn with(body: Body<'a>) -> Self {
        Self {
            body,
            state: None,
            goes_on: false,
            a2a_task_id: None,
            history: None,
        }
    }
}

impl<'a> Body<'a> {
    fn of_failure(sites: Vec<Site<'a>>) -> Self {
        let find = |path: &[&str]| sites.iter().position(|site| has_member(site, path));
        match find(&["adcp_error"]).or_else(|| find(&["errors"])) {
            Some(own) => Self::Error(Sites::of(sites, own)),
            None => Self::Nothing(BARE_FAILURE),
        }
    }
}

impl<'a> Sites<'a> {
    fn of(mut sites: Vec<Site<'a>>, own: usize) -> Self {
        let own = sites.remove(own);
        let json = own.json();
        let (copies, others): (Vec<_>, Vec<_>) = sites.into_iter().partition(holds(&json));
        let has_rivals = copies.is_empty() && own.pointer.ends_with("/structuredContent");
        let rival = others
            .into_iter()
            .find(|_| has_rivals)
            .map(|site| site.pointer);
        Self { own, copies, rival }
    }

    pub fn only(own: Site<'a>) -> Self {
        Self {
            own,
            copies: Vec::new(),
            rival: None,
        }
    }
}

fn sites<'a>(frame: &'a str, result: ValueRef, base: &[&str], paths: &[&[&str]]) -> Vec<Site<'a>> {
    // Each search reads the whole frame, so those that cannot succeed are spared.
    let may_exist = |path: &&&[&str]| {
        let before_list = path.split(|step| *step == "*").next();
        result.at(before_list.unwrap_or_default()).is_some()
    };
    let paths = paths.iter().filter(may_exist);
    paths
        .flat_map(|path| Site::all_at(frame, base, path))
        .collect()
}

fn has_member(site: &Site, path: &[&str]) -> bool {
    !wire::values_at(&site.json(), path).is_empty()
}
