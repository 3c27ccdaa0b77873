//! What one JSON object of the input turns out to be.

use std::fmt;
use std::rc::Rc;

use adcp::v3_2::TaskStatus;
use adcp::{Direction, Problem, Release};
use adcp_runtime::__private::{Payload, Printable};

use super::frame::Sites;
use super::site::Edit;
use crate::names::Named;

pub const BARE_FAILURE: &str = "a failure with no AdCP error in it";

pub enum Reading<'a> {
    Message(Message<'a>),
    Failed(Failed<'a>),
    /// A peer would refuse it before it came to any schema.
    Refused {
        what: Named,
        finding: Finding,
    },
    /// It holds no AdCP message, and is this instead.
    Nothing(&'static str),
    /// A call of a tool that no release has, which may be a seller's own.
    UnknownTool(adcp::Error),
}

pub struct Message<'a> {
    pub kind: Kind,
    pub named: Named,
    pub release: Release,
    pub payload: Payload,
    pub sites: Sites<'a>,
    /// The state of the A2A task around it.
    pub state: Option<TaskStatus>,
    /// Whether that task's `history` holds a call.
    pub has_history: bool,
    /// The arguments of the call that it answers.
    pub request: Option<Rc<str>>,
    /// How the release was settled, if nothing names it.
    pub note: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A payload that the flags name.
    Bare,
    /// A payload in an MCP or A2A frame.
    Framed,
    Webhook,
}

/// A reply that reports an AdCP error.
pub struct Failed<'a> {
    pub tool: Option<&'static str>,
    /// A seller may have refused the very version, which then leaves none.
    pub release: Option<Release>,
    pub payload: Payload,
    pub sites: Sites<'a>,
    /// Whether it is the `data` of a JSON-RPC error, which names no release.
    pub is_in_rpc_error: bool,
}

/// Something that is wrong with a message.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Finding {
    /// Into the payload.
    pub pointer: String,
    pub keyword: &'static str,
    pub message: String,
}

impl Message<'_> {
    pub fn is_request(&self) -> bool {
        self.named.direction == Some(Direction::Request)
    }
}

impl<'a> Sites<'a> {
    /// Makes `json` the payload, and each copy of it.
    pub fn edits(&self, json: &str) -> impl Iterator<Item = Edit<'a>> {
        [&self.own]
            .into_iter()
            .chain(&self.copies)
            .map(|site| site.edit(json))
    }

    pub fn warning(&self) -> Option<String> {
        let rival = self.rival.as_ref()?;
        Some(format!(
            "{rival} holds other JSON than `structuredContent`, and is left alone"
        ))
    }
}

impl Finding {
    pub fn of_frame(message: &str) -> Self {
        Self {
            pointer: String::new(),
            keyword: "frame",
            message: message.to_owned(),
        }
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self {
            pointer: problem.pointer,
            keyword: problem.keyword,
            message: problem.message,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match (self.keyword, self.pointer.as_str()) {
            ("frame", _) => "(frame)",
            (_, "") => "(root)",
            (_, pointer) => pointer,
        };
        write!(f, "{}: {}", Printable(place), self.message)
    }
}
