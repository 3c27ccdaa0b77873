//! Naming what a payload is, and finding its schema.

use std::str::FromStr;

use crate::error::Error;
use crate::json::{Document, ValueId};
use crate::release::Release;
use crate::tables::{Name, NodeId};
use crate::trimmed;

wire_enum! {
    /// Which of a tool's messages a payload is.
    pub enum Direction {
        /// The request.
        Request = "request",
        /// The main response.
        Response = "response",
        /// The async response that says a task is queued.
        Submitted = "submitted",
        /// The async response that says a task is under way.
        Working = "working",
        /// The async response that says a task waits for the caller.
        InputRequired = "input-required",
    }
}

impl Direction {
    pub(crate) const ALL: [Self; 5] = [
        Self::Request,
        Self::Response,
        Self::Submitted,
        Self::Working,
        Self::InputRequired,
    ];

    pub(crate) fn is_async(self) -> bool {
        !matches!(self, Self::Request | Self::Response)
    }

    /// The async variant that an object's task `status` names.
    pub(crate) fn of_status(document: &Document, object: ValueId) -> Option<Self> {
        let status = document.member_str(object, "status")?;
        Self::ALL
            .into_iter()
            .find(|direction| direction.is_async() && direction.as_str() == status)
    }
}

impl FromStr for Direction {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let hint = "; use request, response, submitted, working or input-required";
        let found = Self::ALL
            .into_iter()
            .find(|direction| direction.as_str() == name);
        found.ok_or_else(|| Error::unknown_name("direction", name, hint))
    }
}

/// What a payload is: one of a tool's messages, or a document with a schema path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject<'a> {
    name: &'a str,
    /// A schema path has none.
    direction: Option<Direction>,
}

impl<'a> Subject<'a> {
    /// A tool's request. Tools have their names from the manifest, such as `get_products`.
    pub const fn request(tool: &'a str) -> Self {
        Self::message(tool, Direction::Request)
    }

    /// A tool's response. A root `status` of `submitted`, `working` or `input-required` selects
    /// that async variant.
    pub const fn response(tool: &'a str) -> Self {
        Self::message(tool, Direction::Response)
    }

    /// Any of a tool's messages.
    pub const fn message(tool: &'a str, direction: Direction) -> Self {
        Self {
            name: tool,
            direction: Some(direction),
        }
    }

    /// A document by its schema's path in its own release, such as `core/mcp-webhook-payload.json`.
    ///
    /// The path of a tool's message means that message, with its envelope and its policy.
    pub const fn schema(path: &'a str) -> Self {
        Self {
            name: path,
            direction: None,
        }
    }

    pub(crate) fn resolve(self, release: Release) -> Result<Topic, Error> {
        let tables = release.tables;
        let Some(direction) = self.direction else {
            let path = tables.name(self.name);
            if release.schema(path).is_none() {
                if Topic::Document(path).is_left_out(release) {
                    return Err(trimmed::absence("schema", self.name));
                }
                return Err(Error::misspelt(
                    &format!("{release} schema"),
                    self.name,
                    release.schema_paths(),
                ));
            }
            let mut messages = release
                .tool_rows()
                .iter()
                .flat_map(|tool| Direction::ALL.map(|direction| (tool, direction)));
            return Ok(
                match messages
                    .find(|(tool, direction)| tool.schemas[*direction as usize] == Some(path))
                {
                    Some((tool, direction)) => Topic::Message(tool.name, direction),
                    None => Topic::Document(path),
                },
            );
        };
        let topic = Topic::Message(release.siblings().tool_name(self.name)?, direction);
        if topic.is_left_out(release) {
            return Err(topic.absent_from(release));
        }
        topic.node(release).map(|_| topic)
    }

    /// Whether the payload's own `status` may select another schema.
    pub(crate) fn follows_status(self) -> bool {
        self.direction
            .is_some_and(|direction| direction != Direction::Request)
    }
}

/// A subject whose names are known to the tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topic {
    Message(Name, Direction),
    Document(Name),
}

impl Topic {
    pub fn name(self) -> Name {
        let (Self::Message(name, _) | Self::Document(name)) = self;
        name
    }

    pub fn direction(self) -> Option<Direction> {
        match self {
            Self::Message(_, direction) => Some(direction),
            Self::Document(_) => None,
        }
    }

    /// The path of the topic's own schema. A tool may have none for an async variant.
    pub fn own_path(self, release: Release) -> Option<Name> {
        match self {
            Self::Message(tool, direction) => release.tool_row(tool)?.schemas[direction as usize],
            Self::Document(path) => Some(path),
        }
    }

    /// The main response, for a variant of it.
    pub fn main(self) -> Self {
        match self {
            Self::Message(tool, direction) if direction.is_async() => {
                Self::Message(tool, Direction::Response)
            }
            _ => self,
        }
    }

    /// An async variant with no schema of its own is an arm of the main response.
    pub fn node(self, release: Release) -> Result<NodeId, Error> {
        let path = self
            .own_path(release)
            .or_else(|| self.main().own_path(release));
        path.and_then(|path| release.schema(path))
            .ok_or_else(|| self.absent_from(release))
    }

    pub fn absent_from(self, release: Release) -> Error {
        let what = if self.direction().is_some() {
            "tool"
        } else {
            "schema"
        };
        let name = release.tables.text(self.name());
        if self.is_left_out(release) {
            return trimmed::absence(what, name);
        }
        Error::unsupported(format!("{release} has no {what} `{name}`"))
    }

    /// What a whole document turns out to be, given as the `subject` that this topic came from.
    pub fn refined(self, subject: Subject, release: Release, document: &Document) -> Self {
        if subject.follows_status() {
            self.following_status(release, document, ValueId::ROOT)
        } else {
            self
        }
    }

    /// `async-variant`: the variant that a response's `status` names, unless only this topic
    /// accepts the payload.
    pub fn following_status(
        self,
        release: Release,
        document: &Document,
        response: ValueId,
    ) -> Self {
        let (Self::Message(tool, _), Some(direction)) =
            (self, Direction::of_status(document, response))
        else {
            return self;
        };
        let variant = Self::Message(tool, direction);
        let accepts = |topic: Self| {
            topic
                .node(release)
                .is_ok_and(|node| document.is_valid(response, node))
        };
        if variant.own_path(release).is_some() && (accepts(variant) || !accepts(self)) {
            variant
        } else {
            self
        }
    }
}
