//! What to do about a message that breaks its schema.

use adcp::{Direction, Problem, Release, Subject};

use crate::protocol::error::{AdcpError, Issue, Side};

/// What to do about a message that breaks its release's schema.
///
/// In every mode, a message that cannot be converted or does not fit its type is a failure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Validation {
    /// Fail with `VALIDATION_ERROR`.
    #[default]
    Strict,
    /// Log a warning, and go on.
    Warn,
    /// Go on.
    Off,
    /// Warn of what a later release could allow: an unknown member, listed value or union arm. Read
    /// a null for an optional member as its absence. Fail on any other fault.
    ///
    /// It is the default for the replies that a buyer reads. Anywhere else it is as `Strict`.
    Tolerant,
}

/// One message's validation.
#[derive(Clone, Copy)]
pub(crate) struct Check<'a> {
    pub mode: Validation,
    pub tool: &'a str,
    pub side: Side,
    pub release: Release,
}

impl<'a> Check<'a> {
    pub fn subject(self) -> Subject<'a> {
        Subject::message(self.tool, self.direction())
    }

    pub fn run(self, json: impl AsRef<[u8]>) -> Result<(), AdcpError> {
        if self.mode == Validation::Off {
            return Ok(());
        }
        match self.release.validate(self.subject(), json) {
            Ok(problems) => self.judge(&problems),
            Err(error) => Err(AdcpError::unreadable(self.tool, self.side, &error)),
        }
    }

    /// Applies the mode to the problems that a conversion has found already.
    pub fn judge(self, problems: &[Problem]) -> Result<(), AdcpError> {
        if problems.is_empty() {
            return Ok(());
        }
        let tool = self.release.tool(self.tool);
        let schema_path = tool.and_then(|tool| tool.schema_path(self.direction()));
        self.judge_issues(&Issue::list(problems, schema_path))
    }

    pub fn judge_issues(self, issues: &[Issue]) -> Result<(), AdcpError> {
        let error = || AdcpError::invalid(self.tool, self.side, issues);
        match self.mode {
            _ if issues.is_empty() => {}
            Validation::Strict | Validation::Tolerant => return Err(error()),
            Validation::Warn => {
                tracing::warn!(target: "adcp::validation", release = self.release.name(), "{}", error());
            }
            Validation::Off => {}
        }
        Ok(())
    }

    /// Why a conversion failed. An invalid source is the likelier cause, so it is named first.
    pub fn explain(self, json: impl AsRef<[u8]>, code: &str, cause: &adcp::Error) -> AdcpError {
        (self.run(json).err()).unwrap_or_else(|| AdcpError::unconvertible(code, cause))
    }

    fn direction(self) -> Direction {
        match self.side {
            Side::Request => Direction::Request,
            Side::Response => Direction::Response,
        }
    }
}
