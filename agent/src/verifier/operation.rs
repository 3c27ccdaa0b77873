//! What a request asks for, as far as the rules on signing care.

use crate::protocol::negotiation::Transport;
use crate::protocol::tools::unaliased;
use crate::signing::body::{is_unambiguous, registers_secret};
use crate::signing::{Message, Profile, SignatureError, SignatureErrorKind as Kind};
use crate::wire::skim::{Members, Skimmed, skim};

pub(super) const MCP_CALL: &str = "tools/call";
const A2A_SENDS: [&str; 4] = [
    "SendMessage",
    "SendStreamingMessage",
    "message/send",
    "message/stream",
];
/// The paths of A2A's HTTP+JSON binding, whose body is what JSON-RPC calls `params`.
const A2A_PATHS: [(&str, &str); 2] = [
    ("/message:send", "SendMessage"),
    ("/message:stream", "SendStreamingMessage"),
];

/// One thing that a request asks for: an AdCP tool, a JSON-RPC method, or both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Operation {
    pub(crate) method: Option<String>,
    tool: Option<String>,
    pub(crate) registers_secret: bool,
}

impl Operation {
    /// A call of `tool` over a transport of your own. `arguments` is the JSON of its request.
    pub fn of_tool(tool: &str, arguments: &str) -> Self {
        Self {
            method: None,
            tool: Some(tool.to_owned()),
            registers_secret: registers_secret(arguments),
        }
    }

    /// What a message asks for. An MCP batch asks for several things, and an empty body for none.
    ///
    /// # Errors
    ///
    /// `request_body_malformed`, if two readers of the body could find different operations.
    pub fn all_in(transport: Transport, message: Message) -> Result<Vec<Self>, SignatureError> {
        let found = match transport {
            _ if message.body.is_empty() => Some(Vec::new()),
            _ if !is_unambiguous(message.body) => None,
            Transport::Mcp => in_mcp(message.body),
            Transport::A2a => in_a2a(message).map(|operation| vec![operation]),
        };
        found.ok_or(SignatureError::new(Profile::Request, Kind::BodyMalformed))
    }

    /// The AdCP tool, as the request spells it.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// Whether one of two lists names it. An older name of a tool must be no way round a list.
    pub(crate) fn is_among(
        &self,
        has_tool: impl Fn(&str) -> bool,
        has_method: impl Fn(&str) -> bool,
    ) -> bool {
        self.tool()
            .is_some_and(|tool| has_tool(tool) || has_tool(unaliased(tool)))
            || self.method.as_deref().is_some_and(has_method)
    }

    fn by(self, method: Option<String>) -> Self {
        Self { method, ..self }
    }
}

fn in_mcp(body: &[u8]) -> Option<Vec<Operation>> {
    if !body.trim_ascii_start().starts_with(b"[") {
        return Some(vec![in_mcp_frame(&skim(body, &["params"]).ok()?)?]);
    }
    let Skimmed::List(frames) = skim(body, &["*", "params"]).ok()? else {
        return None;
    };
    // An item that is no object is refused alone, and runs nothing.
    let frames = frames.iter().filter(|frame| frame.members().is_some());
    frames.map(in_mcp_frame).collect()
}

fn in_mcp_frame(frame: &Skimmed) -> Option<Operation> {
    let frame = exact(frame, &["method", "params"])?;
    let method = frame.read::<String>("method");
    if method.as_deref() != Some(MCP_CALL) {
        return Some(Operation::default().by(method));
    }
    let params = exact(frame.get("params")?, &["name", "arguments"])?;
    let arguments = params.given("arguments").unwrap_or_default();
    Some(Operation::of_tool(&name(params, "name")?, arguments).by(method))
}

fn in_a2a(message: Message) -> Option<Operation> {
    const PATH: [&str; 5] = ["params", "message", "parts", "*", "data"];
    let frame = skim(message.body, &PATH).ok()?;
    let frame = exact(&frame, &["method", "params"])?;
    let path = message.url.split(['?', '#']).next()?;
    if let Some((_, method)) = A2A_PATHS.iter().find(|(end, _)| path.ends_with(end)) {
        let params = skim(message.body, &PATH[1..])
            .ok()
            .filter(|_| !frame.has("method"))?;
        return Some(in_a2a_params(&params)?.by(Some((*method).to_owned())));
    }
    let method = name(frame, "method")?;
    let operation = if A2A_SENDS.contains(&method.as_str()) {
        in_a2a_params(frame.get("params")?)?
    } else {
        Operation::default()
    };
    Some(operation.by(Some(method)))
}

/// The call is the only data part, and every other part is text.
fn in_a2a_params(params: &Skimmed) -> Option<Operation> {
    const CONTENTS: [&str; 5] = ["text", "data", "file", "url", "raw"];
    let message = exact(exact(params, &["message"])?.get("message")?, &["parts"])?;
    let Skimmed::List(parts) = message.get("parts")? else {
        return None;
    };
    let mut calls = Vec::new();
    for part in parts {
        let part = exact(part, &CONTENTS).and(exact(part, &["kind"]))?;
        let mut contents = CONTENTS.into_iter().filter(|name| part.has(name));
        let (Some(content @ ("text" | "data")), None) = (contents.next(), contents.next()) else {
            return None;
        };
        if part.has("kind") && name(part, "kind")? != content {
            return None;
        }
        calls.extend(part.get("data"));
    }
    let [call] = calls[..] else {
        return None;
    };
    let call = exact(call, &["skill", "input", "parameters"])?;
    let mut arguments = ["input", "parameters"]
        .into_iter()
        .filter_map(|name| call.given(name));
    Some(Operation {
        method: None,
        tool: Some(name(call, "skill")?),
        registers_secret: arguments.any(registers_secret),
    })
}

/// An object's members, unless one is among `names` in another case, which some parsers would read.
fn exact<'a, 'b>(value: &'b Skimmed<'a>, names: &[&str]) -> Option<&'b Members<'a>> {
    let is_variant = |own: &str| {
        names
            .iter()
            .any(|name| own != *name && own.eq_ignore_ascii_case(name))
    };
    (value.members()).filter(|members| !members.iter().any(|(own, _)| is_variant(own)))
}

fn name(members: &Members, member: &str) -> Option<String> {
    members
        .read::<String>(member)
        .filter(|name| !name.is_empty())
}
