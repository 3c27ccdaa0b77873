//! One line of a batch, in and out.

use std::borrow::Cow;
use std::sync::LazyLock;

use adcp::{Error, ErrorKind, Problem, RELEASES};
use adcp_runtime::__private::Parsed;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType};
use memchr::memmem::Finder;
use serde::Serialize;

use crate::capture::is_frame;
use crate::input::causes;

/// The members of a job, each as the JSON that the line holds. Other members are ignored.
#[derive(Default)]
pub struct Job<'a> {
    pub id: Field<'a>,
    pub tool: Field<'a>,
    pub direction: Field<'a>,
    pub schema: Field<'a>,
    pub from: Field<'a>,
    pub to: Field<'a>,
    pub payload: Field<'a>,
    pub request: Field<'a>,
    pub stored_overlay: Field<'a>,
    pub operation_id: Field<'a>,
    /// Parsing the payload finds its end too, so it is read once. One with a fault is skipped instead.
    pub parsed_payload: Option<Parsed<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Field<'a>(pub Option<&'a [u8]>);

/// An error as reports and batch outcomes spell it.
#[derive(Serialize)]
pub struct Refusal<'a> {
    kind: ErrorKind,
    pointer: &'a str,
    pub source_version: Option<Cow<'a, str>>,
    pub target_version: Option<Cow<'a, str>>,
    reason: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    source_problems: &'a [Problem],
}

impl<'a> Job<'a> {
    /// On failure, the members before the fault are still set, so that the outcome can carry its id.
    pub fn read(&mut self, line: &'a [u8]) -> Result<(), String> {
        let (mut jiter, mut offset) = (Jiter::new(line), 0);
        let mut key = jiter.next_object().map_err(syntax_error(offset))?;
        while let Some(name) = key {
            let (is_payload, field) = (name == "payload", self.field(name));
            if field.as_ref().is_some_and(|field| field.0.is_some()) {
                return Err(format!("the job has a duplicate key `{name}`"));
            }
            let peek = jiter.peek().map_err(syntax_error(offset))?;
            let start = offset + jiter.current_index();
            let rest = is_payload
                .then(|| simdutf8::basic::from_utf8(&line[start..]).ok())
                .flatten();
            let parsed = rest.and_then(|rest| Parsed::at_start_of(RELEASES, rest));
            match &parsed {
                Some((_, length)) => {
                    offset = start + length;
                    jiter = Jiter::new(&line[offset..]);
                }
                None => jiter.known_skip(peek).map_err(syntax_error(offset))?,
            }
            if let Some(field) = field {
                field.0 = Some(&line[start..offset + jiter.current_index()]);
            }
            if let Some((parsed, _)) = parsed {
                self.parsed_payload = Some(parsed);
            }
            key = jiter.next_key().map_err(syntax_error(offset))?;
        }
        jiter.finish().map_err(syntax_error(offset))
    }

    fn field(&mut self, name: &str) -> Option<&mut Field<'a>> {
        Some(match name {
            "id" => &mut self.id,
            "tool" => &mut self.tool,
            "direction" => &mut self.direction,
            "schema" => &mut self.schema,
            "from" => &mut self.from,
            "to" => &mut self.to,
            "payload" => &mut self.payload,
            "request" => &mut self.request,
            "stored_overlay" => &mut self.stored_overlay,
            "operation_id" => &mut self.operation_id,
            _ => return None,
        })
    }
}

impl<'a> Field<'a> {
    /// A null counts as absent.
    pub fn json(self) -> Option<&'a [u8]> {
        self.0.filter(|json| *json != b"null")
    }

    pub fn text(self, name: &str) -> Result<Option<Cow<'a, str>>, String> {
        let parse = |json| {
            serde_json::from_slice(json)
                .map(Cow::Borrowed)
                .or_else(|_| serde_json::from_slice(json).map(Cow::Owned))
        };
        self.json()
            .map(parse)
            .transpose()
            .map_err(|_| format!("the job's `{name}` is not a string"))
    }

    /// Refuses a frame or a quoted message, in a member that takes a payload.
    pub fn check_is_bare(self, name: &str) -> Result<(), String> {
        /// Writers put `jsonrpc` before or after the payload, so the middle need not be searched.
        const EDGE_BYTES: usize = 160;
        static TAG: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"\"jsonrpc\""));

        let Some(json) = self.0 else {
            return Ok(());
        };
        let (start, rest) = json.split_at(json.len().min(EDGE_BYTES));
        let end = &json[json.len().saturating_sub(EDGE_BYTES)..];
        let is_tagged = TAG.find(start).is_some() || (!rest.is_empty() && TAG.find(end).is_some());
        if is_tagged && str::from_utf8(json).is_ok_and(is_frame) {
            return Err(format!(
                "the job's `{name}` is a whole JSON-RPC frame; give the payload inside it, or convert it without --batch"
            ));
        }
        if causes::is_quoted_json(json) {
            return Err(format!(
                "the job's `{name}` is JSON inside a quoted string; make it an object, as `jq -c '.{name} |= fromjson'` does"
            ));
        }
        Ok(())
    }

    pub fn required_text(self, name: &str) -> Result<Cow<'a, str>, String> {
        self.text(name)?
            .ok_or_else(|| format!("the job has no `{name}`"))
    }
}

/// `offset` is where the parser started in the line.
fn syntax_error(offset: usize) -> impl Fn(JiterError) -> String {
    move |error| {
        let cause = match error.error_type {
            JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                "nesting is over the limit of 128 levels".to_owned()
            }
            JiterErrorType::JsonError(cause) => format!("invalid JSON: {cause}"),
            JiterErrorType::WrongType { .. } => "a job must be a JSON object".to_owned(),
        };
        format!("{cause} at column {}", offset + error.index + 1)
    }
}

impl<'a> Refusal<'a> {
    pub fn of_bad_input(reason: &'a str) -> Self {
        Self {
            kind: ErrorKind::InvalidInput,
            pointer: "",
            source_version: None,
            target_version: None,
            reason,
            source_problems: &[],
        }
    }
}

impl<'a> From<&'a Error> for Refusal<'a> {
    fn from(error: &'a Error) -> Self {
        Self {
            kind: error.kind(),
            pointer: error.pointer(),
            source_version: error.source_version().map(Cow::from),
            target_version: error.target_version().map(Cow::from),
            reason: error.reason(),
            source_problems: error.source_problems(),
        }
    }
}
