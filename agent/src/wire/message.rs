//! Finds the AdCP call in an A2A message.

use serde_json::value::RawValue;

use super::a2a::A2aVersion;
use super::rpc::{Members, read};
use crate::protocol::error::AdcpError;

pub(crate) struct Message<'a> {
    pub tool: String,
    pub arguments: &'a str,
    pub context_id: Option<String>,
    pub task_id: Option<String>,
}

impl<'a> Message<'a> {
    /// With the profile active, the call must be the message's one data part, and carry `input`.
    pub fn parse(
        params: &Members<'a>,
        a2a_version: A2aVersion,
        is_profile_active: bool,
    ) -> Result<Self, AdcpError> {
        const MALFORMED: &str = "invalid_a2a_message";
        const MISSHAPEN: &str = "invalid_invocation_shape";
        let message: Members = read(params.get("message"))
            .ok_or_else(|| invalid(MALFORMED, "", "must be an object"))?;
        let id = |name| read::<String>(message.get(name)).filter(|id| !id.is_empty());
        id("messageId")
            .ok_or_else(|| invalid(MALFORMED, "/messageId", "must be a non-empty string"))?;
        let parts: Vec<Members> = read(message.get("parts"))
            .ok_or_else(|| invalid(MALFORMED, "/parts", "must be a list of objects"))?;

        let is_other = |part: &Members| !part.contains_key("data") && !part.contains_key("text");
        if is_profile_active && parts.iter().any(is_other) {
            return Err(invalid(
                "unsupported_part_type",
                "/parts",
                "may hold only text and data",
            ));
        }
        let data = parts.iter().filter_map(|part| part.get("data"));
        let data = data.map(|raw| read::<Members>(Some(raw)).unwrap_or_default());
        let mut calls = data.filter(|data| is_profile_active || data.contains_key("skill"));
        let call = calls.next().unwrap_or_default();
        // Choosing one of two calls could make the wrong buy.
        if calls.next().is_some() {
            return Err(invalid(
                "multiple_invocation_dataparts",
                "/parts",
                "must hold only one call",
            ));
        }
        let tool = read(call.get("skill")).ok_or_else(|| {
            invalid(
                MISSHAPEN,
                "/parts",
                "must hold a data part that names a `skill`",
            )
        })?;

        let given = |name| call.get(name).copied().filter(|raw| raw.get() != "null");
        let arguments = match (is_profile_active, call.get("input"), given("parameters")) {
            (true, Some(input), _) if call.len() == 2 => Some(*input),
            (true, ..) => {
                return Err(invalid(
                    MISSHAPEN,
                    "/parts",
                    "must hold exactly `skill` and `input`",
                ));
            }
            // The profile exists only for 1.0, and AdCP 3.0 and 3.1 give this shape without it.
            (false, Some(_), None) if a2a_version == A2aVersion::V0_3 => given("input"),
            (false, Some(_), None) => {
                let cause =
                    "holds `input`, which needs the AdCP profile in the A2A-Extensions header";
                return Err(invalid("extension_not_activated", "/parts", cause));
            }
            (false, _, parameters) => parameters,
        };
        // Ignoring a mistyped id would start a new task in place of the one that was meant.
        if read::<Option<String>>(message.get("taskId")).is_none() && message.contains_key("taskId")
        {
            return Err(invalid(MALFORMED, "/taskId", "must be a string"));
        }
        Ok(Self {
            tool,
            arguments: arguments.map_or("{}", RawValue::get),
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
