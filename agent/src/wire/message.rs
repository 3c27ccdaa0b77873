//! Finds the AdCP call in an A2A message.

use super::a2a::A2aVersion;
use super::skim::{Members, Skimmed};
use crate::protocol::error::AdcpError;

pub(crate) struct Message<'a> {
    pub tool: String,
    pub arguments: &'a str,
    pub context_id: Option<String>,
    pub task_id: Option<String>,
}

impl<'a> Message<'a> {
    /// What must be opened in the frame.
    pub const PATH: &'static [&'static str] = &["params", "message", "parts", "*", "data"];

    /// With the profile active, the call must be the message's one data part, and carry `input`.
    pub fn parse(
        params: &Members<'a>,
        a2a_version: A2aVersion,
        is_profile_active: bool,
    ) -> Result<Self, AdcpError> {
        Self::read(params.get("message"), a2a_version, is_profile_active)
    }

    /// As [`Self::parse`], from the message alone.
    pub fn read(
        message: Option<&Skimmed<'a>>,
        a2a_version: A2aVersion,
        is_profile_active: bool,
    ) -> Result<Self, AdcpError> {
        const MALFORMED: &str = "invalid_a2a_message";
        const MISSHAPEN: &str = "invalid_invocation_shape";
        let message = (message.and_then(Skimmed::members))
            .ok_or_else(|| invalid(MALFORMED, "", "must be an object"))?;
        let id = |name| message.read::<String>(name).filter(|id| !id.is_empty());
        id("messageId")
            .ok_or_else(|| invalid(MALFORMED, "/messageId", "must be a non-empty string"))?;
        let parts: Option<Vec<_>> = match message.get("parts") {
            Some(Skimmed::List(parts)) => parts.iter().map(Skimmed::members).collect(),
            _ => None,
        };
        let parts =
            parts.ok_or_else(|| invalid(MALFORMED, "/parts", "must be a list of objects"))?;

        let is_other = |part: &&Members| !part.has("data") && !part.has("text");
        if is_profile_active && parts.iter().any(is_other) {
            return Err(invalid(
                "unsupported_part_type",
                "/parts",
                "may hold only text and data",
            ));
        }
        let data = parts.iter().filter_map(|part| part.get("data"));
        let no_members = Members::default();
        let data = data.map(|data| data.members().unwrap_or(&no_members));
        let mut calls = data.filter(|data| is_profile_active || data.has("skill"));
        let call = calls.next().unwrap_or(&no_members);
        // Choosing one of two calls could make the wrong buy.
        if calls.next().is_some() {
            return Err(invalid(
                "multiple_invocation_dataparts",
                "/parts",
                "must hold only one call",
            ));
        }
        let tool = call.read("skill").ok_or_else(|| {
            invalid(
                MISSHAPEN,
                "/parts",
                "must hold a data part that names a `skill`",
            )
        })?;

        let input = call.get("input").and_then(Skimmed::text);
        let arguments = match (is_profile_active, input, call.given("parameters")) {
            (true, Some(input), _) if call.has_only(&["skill", "input"]) => Some(input.get()),
            (true, ..) => {
                return Err(invalid(
                    MISSHAPEN,
                    "/parts",
                    "must hold exactly `skill` and `input`",
                ));
            }
            // The profile exists only for 1.0, and AdCP 3.0 and 3.1 give this shape without it.
            (false, Some(_), None) if a2a_version == A2aVersion::V0_3 => call.given("input"),
            (false, Some(_), None) => {
                let cause =
                    "holds `input`, which needs the AdCP profile in the A2A-Extensions header";
                return Err(invalid("extension_not_activated", "/parts", cause));
            }
            (false, _, parameters) => parameters,
        };
        // Ignoring a mistyped id would start a new task in place of the one that was meant.
        if message.given("taskId").is_some() && message.read::<String>("taskId").is_none() {
            return Err(invalid(MALFORMED, "/taskId", "must be a string"));
        }
        Ok(Self {
            tool,
            arguments: arguments.unwrap_or("{}"),
            context_id: id("contextId"),
            task_id: id("taskId"),
        })
    }
}

fn invalid(reason: &str, place: &str, cause: &str) -> AdcpError {
    let field = format!("/params/message{place}");
    AdcpError::new("INVALID_REQUEST", format!("{field} {cause}"))
        .with_field(field)
        .with_detail("reason", reason)
}
