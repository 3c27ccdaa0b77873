//! What is converted in one piece, and how its faults are named.

use adcp::{Conversion, Direction, Loss, Problem, Release, Subject};
use adcp_runtime::__private::Payload;
use tracing::Level;

use super::validation::Validation;
use crate::protocol::error::{AdcpError, Issue, Side};
use crate::protocol::exchange::{Exchange, Role};

/// A request, a response, or a piece of a message that converts on its own.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    /// What errors call it, with its side.
    pub tool: &'a str,
    pub side: Side,
    pub subject: Subject<'a>,
    /// The schema that issues name, in place of the tool's.
    pub schema_path: Option<&'static str>,
    /// Where it stands in its message. The pointers of its losses, warnings and errors start so.
    pub pointer: &'a str,
    pub validation: Validation,
}

impl<'a> Part<'a> {
    pub fn request(tool: &'a str, validation: Validation) -> Self {
        Self {
            tool,
            side: Side::Request,
            subject: Subject::message(tool, Direction::Request),
            schema_path: None,
            pointer: "",
            validation,
        }
    }

    pub fn response(tool: &'a str, validation: Validation) -> Self {
        Self {
            side: Side::Response,
            subject: Subject::message(tool, Direction::Response),
            ..Self::request(tool, validation)
        }
    }

    /// Validates a payload in `release`, and judges its problems.
    pub fn validate(self, release: Release, payload: &mut Payload) -> Result<(), AdcpError> {
        if self.validation == Validation::Off {
            return Ok(());
        }
        let problems = payload.validate(release, self.subject);
        self.judge(release, &problems.map_err(|error| self.unreadable(&error))?)
    }

    /// Fails, warns or goes on, as the validation mode says, for problems found in `release`.
    pub fn judge(self, release: Release, problems: &[Problem]) -> Result<(), AdcpError> {
        if problems.is_empty() {
            return Ok(());
        }
        let direction = match self.side {
            Side::Request => Direction::Request,
            Side::Response => Direction::Response,
        };
        let schema_path =
            (self.schema_path).or_else(|| release.tool(self.tool)?.schema_path(direction));
        self.judge_issues(release, &Issue::under(self.pointer, problems, schema_path))
    }

    pub fn judge_issues(self, release: Release, issues: &[Issue]) -> Result<(), AdcpError> {
        let error = || AdcpError::invalid(self.tool, self.side, issues);
        match self.validation {
            _ if issues.is_empty() => {}
            Validation::Strict | Validation::Tolerant => return Err(error()),
            Validation::Warn => {
                tracing::warn!(target: "adcp::validation", release = release.name(), "{}", error());
            }
            Validation::Off => {}
        }
        Ok(())
    }

    /// The error for a payload that is not a JSON object within the limits, or does not fit its type.
    pub fn unreadable(self, cause: &adcp::Error) -> AdcpError {
        AdcpError::unreadable(self.tool, self.side, cause)
    }

    pub(super) fn unconvertible(self, role: Role, cause: &adcp::Error) -> AdcpError {
        let pointer = format!("{}{}", self.pointer, cause.pointer());
        let error = AdcpError::unconvertible(role.unsupported(), cause);
        error.with_field(&pointer).with_detail("pointer", pointer)
    }

    /// Losses are routine for a seller, so each is only a debug record there.
    pub(super) fn conversion(self, role: Role, source: Release, target: Release) -> Conversion<'a> {
        let conversion = Conversion::new(self.subject, source, target);
        match role {
            Role::Buyer => conversion,
            Role::Seller => conversion.loss_log_level(Level::DEBUG),
        }
    }

    pub(super) fn record(self, exchange: &mut Exchange, losses: &[Loss]) {
        let placed = losses.iter().cloned().map(|mut loss| {
            loss.pointer.insert_str(0, self.pointer);
            loss
        });
        exchange.report.losses.extend(placed);
    }
}
