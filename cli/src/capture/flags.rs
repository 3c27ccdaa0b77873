//! What the flags say of a message, and whether a capture agrees.

use adcp::{Conversion, Direction, RELEASES, Release, Subject, V3_0, V3_2};
use adcp_agent::capture::unaliased;

use crate::arguments::SubjectArguments;
use crate::names::{Named, tool_name};

pub struct Flags {
    pub tool: Option<&'static str>,
    pub direction: Option<Direction>,
    pub schema: Option<Named>,
    pub release: Option<Release>,
    /// `--release` or `--from`.
    pub release_flag: &'static str,
}

impl Flags {
    pub fn new(
        subject: &SubjectArguments,
        release: Option<Release>,
        release_flag: &'static str,
    ) -> Result<Self, adcp::Error> {
        let tool = subject
            .tool
            .as_deref()
            .map(|tool| known_tool(&tool_name(tool)));
        Ok(Self {
            tool: tool.transpose()?,
            direction: subject.direction,
            schema: subject.schema.as_deref().map(Named::schema),
            release,
            release_flag,
        })
    }

    /// The message of `tool`, unless a flag says that it is another. `direction` is a request or any reply.
    pub fn message(
        &self,
        tool: &'static str,
        direction: Direction,
        release: Release,
    ) -> Result<Named, String> {
        self.agree_on_tool(tool)?;
        self.agree_on_direction(direction)?;
        let named = Named::in_release(tool, self.direction.unwrap_or(direction), release);
        let Some(schema) = &self.schema else {
            return Ok(named);
        };
        let is_its_own = release.tool(tool).is_some_and(|tool| {
            let is_request = |direction| direction == Direction::Request;
            let mut alike = tool
                .directions()
                .filter(|own| is_request(*own) == is_request(direction));
            alike.any(|own| tool.schema_path(own) == Some(&schema.name))
        });
        if is_its_own || named.name == schema.name {
            return Ok(named);
        }
        Err(format!(
            "this is a {named}, but --schema names another schema; leave --schema out"
        ))
    }

    pub fn agree_on_tool(&self, tool: &str) -> Result<(), String> {
        match self.tool {
            Some(flag) if flag != tool => Err(format!(
                "the capture is of {tool}, but --tool says {flag}; leave --tool out"
            )),
            _ => Ok(()),
        }
    }

    pub fn agree_on_direction(&self, direction: Direction) -> Result<(), String> {
        let is_call = direction == Direction::Request;
        match self.direction {
            Some(flag) if (flag == Direction::Request) != is_call => Err(format!(
                "the capture is a {}, but --direction says {flag}; leave --direction out",
                if is_call { "call" } else { "reply" }
            )),
            _ => Ok(()),
        }
    }

    /// The release that a capture names, or else the flag's.
    pub fn release(&self, stated: Option<Release>) -> Result<Option<Release>, String> {
        let name = self.release_flag;
        match stated.zip(self.release) {
            Some((stated, flag)) if stated != flag => Err(format!(
                "the capture's adcp_version means {stated}, but {name} says {flag}; leave {name} out"
            )),
            _ => Ok(stated.or(self.release)),
        }
    }
}

/// A tool of any release, by any name that a seller serves it under.
pub fn known_tool(name: &str) -> Result<&'static str, adcp::Error> {
    let name = unaliased(name);
    let release = RELEASES.iter().find(|release| release.tool(name).is_some());
    let release = release.unwrap_or(V3_2);
    Conversion::new(Subject::request(name), release, release).check_supported()?;
    Ok(release.tool(name).map_or("", |tool| tool.name()))
}

impl Named {
    /// 3.0 has schemas for polling tasks, though its manifest lists no tools for that.
    pub fn in_release(tool: &str, direction: Direction, release: Release) -> Self {
        let side = if direction == Direction::Request {
            "request"
        } else {
            "response"
        };
        match tool {
            "get_task_status" if release == V3_0 => Self::schema(&format!("core/tasks-get-{side}")),
            "list_tasks" if release == V3_0 => Self::schema(&format!("core/tasks-list-{side}")),
            _ => Self::message(tool, direction),
        }
    }
}
