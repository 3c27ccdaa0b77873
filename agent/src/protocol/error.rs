//! The protocol's structured error, and the error of a builder.

use std::fmt;
use std::time::Duration;

use adcp::v3_2::ErrorCode;
use adcp::{Json, Map, Problem, RELEASES, Recovery, V3_2, v3_2};
use adcp_runtime::__private::{Payload, ValueRef};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::text::printable;
use super::tree::{Lookup, Object, list};

/// The bounds that the protocol sets on `retry_after`, in seconds.
pub(super) const RETRY_SECONDS: (f64, f64) = (1.0, 3600.0);

/// The most schema problems that one error lists.
const MAX_ISSUES: usize = 100;

/// The longest pointer that an issue holds. A peer chooses the keys, and each issue repeats them.
const MAX_POINTER_BYTES: usize = 512;

/// An AdCP error: what a handler returns to refuse a request, and what a failed result holds.
///
/// One from a peer keeps every member as it came. Its message is the peer's own text, so treat it
/// as data, above all in a model's prompt.
///
/// ```
/// use adcp::Recovery;
/// use adcp::v3_2::ErrorCode;
/// use adcp_agent::AdcpError;
///
/// let error = AdcpError::from_code(ErrorCode::BudgetTooLow, "The minimum is 500 EUR.")
///     .with_field("/packages/0/budget")
///     .with_detail("minimum_budget", 500);
/// assert!(error.has_code(ErrorCode::BudgetTooLow));
/// assert_eq!(error.recovery(), Recovery::Correctable);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AdcpError(Object);

impl AdcpError {
    /// An error with the recovery that the manifest gives its code, or else `terminal`.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        let error = Self(Map::from([
            ("code", code.to_owned()),
            ("message", message.into()),
        ]));
        let recovery = error.recovery();
        error.with_recovery(recovery)
    }

    /// As [`Self::new`], with a code that the compiler checks.
    pub fn from_code(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(code.as_str(), message)
    }

    /// Reads a peer's error, which must be an object with a non-empty string `code`.
    pub fn from_json(error: &Json) -> Option<Self> {
        match error {
            Json::Object(members) if !members.text(&["code"])?.is_empty() => {
                Some(Self(members.clone()))
            }
            _ => None,
        }
    }

    /// Says what the caller can do, in place of the code's default.
    #[must_use]
    pub fn with_recovery(self, recovery: Recovery) -> Self {
        self.with("recovery", recovery.as_str())
    }

    /// Names the place in the request that is at fault, by a JSON Pointer or by a path such as
    /// `packages[0].budget`. A seller sends either as a path.
    #[must_use]
    pub fn with_field(self, field: impl Into<String>) -> Self {
        self.with("field", field.into())
    }

    /// Suggests a correction.
    #[must_use]
    pub fn with_suggestion(self, suggestion: impl Into<String>) -> Self {
        self.with("suggestion", suggestion.into())
    }

    /// Asks the caller to wait. It is rounded up to seconds, from one to an hour.
    #[must_use]
    pub fn with_retry_after(self, delay: Duration) -> Self {
        let seconds = delay.as_secs_f64().clamp(RETRY_SECONDS.0, RETRY_SECONDS.1);
        self.with("retry_after", seconds.ceil() as u64)
    }

    /// Adds a member to `details`.
    #[must_use]
    pub fn with_detail(mut self, name: &str, value: impl Into<Json>) -> Self {
        let mut details = match self.0.remove("details") {
            Some(Json::Object(details)) => details,
            _ => Map::new(),
        };
        details.insert(name, value);
        self.with("details", details)
    }

    /// The code, such as `RATE_LIMITED`. Peers may use codes that no release lists.
    pub fn code(&self) -> &str {
        self.0.text(&["code"]).unwrap_or_default()
    }

    /// The code, to `match` on. One that 3.2 does not list is [`ErrorCode::Other`].
    pub fn error_code(&self) -> ErrorCode {
        self.code().into()
    }

    /// Whether this is the error's code.
    // A second `PartialEq` would stop `error == other.into()` from inferring.
    pub fn has_code(&self, code: ErrorCode) -> bool {
        self.code() == code.as_str()
    }

    /// The cause in words. It is empty if the peer gave none.
    pub fn message(&self) -> &str {
        self.0.text(&["message"]).unwrap_or_default()
    }

    /// Whether to retry, correct or escalate. Without a `recovery`, the manifest decides by the
    /// code. An unknown recovery or code is [`Recovery::Terminal`], since a loop on this has no
    /// bound. [`Self::retry_delay`] has one.
    pub fn recovery(&self) -> Recovery {
        self.stated_recovery().unwrap_or(Recovery::Terminal)
    }

    /// It is `None` for an unknown code with no `recovery`.
    pub(super) fn stated_recovery(&self) -> Option<Recovery> {
        match self.0.get("recovery") {
            None | Some(Json::Null) => V3_2.recovery(self.code()),
            Some(stated) => {
                let known = stated.as_str().and_then(Recovery::from_name);
                Some(known.unwrap_or(Recovery::Terminal))
            }
        }
    }

    /// The place that is at fault. In an error from a seller it is a path such as
    /// `packages[0].budget`, and in one that this crate makes for a buyer it is a JSON Pointer.
    pub fn field(&self) -> Option<&str> {
        self.0.text(&["field"])
    }

    /// A suggested correction.
    pub fn suggestion(&self) -> Option<&str> {
        self.0.text(&["suggestion"])
    }

    /// How long to wait before a retry, held between a second and an hour.
    pub fn retry_after(&self) -> Option<Duration> {
        let Json::Number(seconds) = self.0.get("retry_after")? else {
            return None;
        };
        let seconds = seconds.to_f64().clamp(RETRY_SECONDS.0, RETRY_SECONDS.1);
        Duration::try_from_secs_f64(seconds).ok()
    }

    /// A member of `details`.
    pub fn detail(&self, name: &str) -> Option<&Json> {
        self.0.at(&["details", name])
    }

    /// Every member, as on the wire.
    pub fn members(&self) -> &Map<Json> {
        &self.0
    }

    /// As [`Self::from_json`], from a payload.
    pub(crate) fn from_value(error: ValueRef) -> Option<Self> {
        error.text(&["code"]).filter(|code| !code.is_empty())?;
        error.read().ok().map(Self)
    }

    /// As [`Self::from_json`], for a deserializer.
    pub(super) fn from_stored<E: de::Error>(error: &Json) -> Result<Self, E> {
        Self::from_json(error)
            .ok_or_else(|| E::custom("an AdCP error must be an object with a non-empty `code`"))
    }

    /// The error in a message that reports a failure: its `adcp_error`, or else `errors[0]`.
    pub(crate) fn in_message(message: ValueRef) -> Option<Self> {
        (message.get("adcp_error").and_then(Self::from_value))
            .or_else(|| Self::from_value(message.items(&["errors"]).next()?))
    }

    /// A message that the other release cannot carry.
    pub(crate) fn unconvertible(code: &str, cause: &adcp::Error) -> Self {
        let version = |name: Option<&str>| name.map_or(Json::Null, Json::from);
        Self::new(code, cause.to_string())
            .with_field(cause.pointer())
            .with_detail("pointer", cause.pointer())
            .with_detail("source_version", version(cause.source_version()))
            .with_detail("target_version", version(cause.target_version()))
            .with_detail("reason", cause.reason())
    }

    /// An account key or a creative format that cannot cross from one release to the other.
    pub(crate) fn inexpressible(
        [source, target]: [adcp::Release; 2],
        pointer: &str,
        reason: &str,
    ) -> Self {
        Self::new("UNSUPPORTED_FEATURE", format!("{pointer}: {reason}"))
            .with_field(pointer)
            .with_detail("pointer", pointer)
            .with_detail("source_version", source.name())
            .with_detail("target_version", target.name())
            .with_detail("reason", reason)
    }

    /// A message that breaks its schema.
    pub(crate) fn invalid(tool: &str, side: Side, issues: &[Issue]) -> Self {
        let first = issues.first();
        let pointer = first.map_or("", |issue| &issue.pointer);
        let cause = first.map(Issue::to_string).unwrap_or_default();
        let message = format!("the {} {side} is invalid: {cause}", printable(tool));
        let issues = list(issues.iter().take(MAX_ISSUES));
        let mut error = Self::new("VALIDATION_ERROR", message).with_field(pointer);
        // Top-level issues point into the request.
        if matches!(side, Side::Request) {
            error = error.with("issues", issues.clone());
        }
        error
            .with_detail("tool", tool)
            .with_detail("side", side.to_string())
            .with_detail("issues", issues)
    }

    /// A message that is not a JSON object within the limits, or does not fit its type.
    pub(crate) fn unreadable(tool: &str, side: Side, cause: &adcp::Error) -> Self {
        let issue = Issue::new(cause.pointer(), "type", cause.reason());
        Self::invalid(tool, side, &[issue])
    }

    /// Changes the members, which must keep their `code`.
    pub(crate) fn edited(mut self, edit: impl FnOnce(&mut Object)) -> Self {
        edit(&mut self.0);
        self
    }

    fn with(mut self, name: &str, value: impl Into<Json>) -> Self {
        self.0.insert(name, value);
        self
    }
}

impl From<v3_2::Error> for AdcpError {
    fn from(typed: v3_2::Error) -> Self {
        // The typed members go over the defaults, unless one of them cannot be written.
        let mut error = Self::new(&typed.code, &typed.message);
        let members = Payload::of(RELEASES, &typed).and_then(|typed| typed.root().read::<Object>());
        error.0.extend(members.unwrap_or_default());
        error
    }
}

/// The message is the code in words, such as `product not found`.
impl From<ErrorCode> for AdcpError {
    fn from(code: ErrorCode) -> Self {
        let message = code.as_str().to_lowercase().replace('_', " ");
        Self::from_code(code, message)
    }
}

/// Writes [the members](AdcpError::members), as a model would be written.
impl Serialize for AdcpError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for AdcpError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_stored(&Json::deserialize(deserializer)?)
    }
}

impl From<AdcpError> for Json {
    fn from(error: AdcpError) -> Self {
        Self::Object(error.0)
    }
}

impl fmt::Display for AdcpError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            printable(self.code()),
            printable(self.message())
        )
    }
}

impl std::error::Error for AdcpError {}

/// Which of a call's two messages is meant.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Request,
    Response,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Request => "request",
            Self::Response => "response",
        })
    }
}

/// An entry of a validation error's `issues`.
#[derive(Clone, Debug)]
pub(crate) struct Issue {
    pointer: String,
    keyword: &'static str,
    message: String,
    schema_path: Option<&'static str>,
}

impl Issue {
    pub fn new(pointer: &str, keyword: &'static str, message: &str) -> Self {
        let place = enclosing(pointer);
        let is_exact = place.len() == pointer.len();
        let lead = if is_exact { "" } else { "further in: " };
        Self {
            pointer: place.to_owned(),
            keyword,
            message: format!("{lead}{message}"),
            schema_path: None,
        }
    }

    /// The issues of a payload that stands at `pointer` in its message.
    pub fn under(
        pointer: &str,
        problems: &[Problem],
        schema_path: Option<&'static str>,
    ) -> Vec<Self> {
        let issue = |problem: &Problem| Self {
            schema_path,
            ..Self::new(
                &format!("{pointer}{}", problem.pointer),
                problem.keyword,
                &problem.message,
            )
        };
        problems.iter().take(MAX_ISSUES).map(issue).collect()
    }
}

/// The pointer, or if it is too long, that of the nearest value around its own which is not.
pub(crate) fn enclosing(pointer: &str) -> &str {
    let Some(head) = pointer.as_bytes().get(..=MAX_POINTER_BYTES) else {
        return pointer;
    };
    let end = head.iter().rposition(|byte| *byte == b'/');
    &pointer[..end.unwrap_or(0)]
}

impl From<&Issue> for Json {
    fn from(issue: &Issue) -> Self {
        let mut members = Object::from([
            ("pointer", issue.pointer.as_str()),
            ("message", &issue.message),
            ("keyword", issue.keyword),
        ]);
        members.extend(issue.schema_path.map(|path| ("schema_path", path)));
        members.into()
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.pointer.is_empty() {
            write!(f, "{}: ", printable(&self.pointer))?;
        }
        f.write_str(&self.message)
    }
}

/// Settings that cannot work. It names the setting and the cause, and never a credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(setting: &str, cause: impl fmt::Display) -> Self {
        Self(format!("{setting}: {cause}"))
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConfigError {}
