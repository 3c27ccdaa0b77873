//! Why a value cannot be converted, and how much goes with it.

use crate::error::{Error, ErrorKind};
use crate::json::{Document, TooLarge, ValueId};

pub(crate) type Flow<T = ()> = Result<T, Box<Stop>>;

/// Why a value cannot be converted.
#[derive(Clone)]
pub(crate) struct Stop {
    severity: Severity,
    value: ValueId,
    missing_member: Option<&'static str>,
    reason: String,
    /// An enclosing value that must go too, so that nothing inside it may be omitted instead.
    reach: Option<ValueId>,
}

#[derive(Clone, PartialEq, Eq)]
enum Severity {
    /// A response may go without the nearest optional member or item.
    Refused,
    Failed(ErrorKind),
}

impl Stop {
    /// The value has no form in the target. That fails a request; a response may omit it.
    pub fn refused<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(Severity::Refused, value, None, reason.into()))
    }

    /// The whole conversion fails.
    pub fn failed<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::Unrepresentable),
            value,
            None,
            reason.into(),
        ))
    }

    /// The whole conversion fails for want of a member.
    pub fn missing<T>(object: ValueId, member: &'static str, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::Unrepresentable),
            object,
            Some(member),
            reason.into(),
        ))
    }

    pub fn invalid_input<T>(value: ValueId, reason: impl Into<String>) -> Flow<T> {
        Err(Self::new(
            Severity::Failed(ErrorKind::InvalidInput),
            value,
            None,
            reason.into(),
        ))
    }

    pub fn unsupported<T>(value: ValueId, reason: String) -> Flow<T> {
        let severity = Severity::Failed(ErrorKind::Unsupported);
        Err(Self::new(severity, value, None, reason))
    }

    pub(super) fn refused_without(
        object: ValueId,
        member: Option<&'static str>,
        reason: String,
    ) -> Box<Self> {
        Self::new(Severity::Refused, object, member, reason)
    }

    /// Rules out omitting anything around the value.
    pub fn into_failure(mut self: Box<Self>) -> Box<Self> {
        if self.allows_omission() {
            self.severity = Severity::Failed(ErrorKind::Unrepresentable);
        }
        self
    }

    /// Extends a refusal to a value around the refused one.
    pub(super) fn reaching(mut self: Box<Self>, outer: ValueId) -> Box<Self> {
        self.reach = Some(outer);
        self
    }

    /// Notes that the refusal has come up to `value`, and says whether that is far enough.
    pub(super) fn has_reached(&mut self, value: ValueId) -> bool {
        self.reach.take_if(|reach| *reach == value);
        self.allows_omission() && self.reach.is_none()
    }

    pub(super) fn allows_omission(&self) -> bool {
        self.severity == Severity::Refused
    }

    pub(super) fn is_about_input(&self) -> bool {
        self.severity == Severity::Failed(ErrorKind::InvalidInput)
    }

    /// Of two stops in one value, the one that counts. Omitting the value takes a failure with it.
    pub(super) fn or_earlier(self: Box<Self>, earlier: Option<Box<Self>>) -> Box<Self> {
        // A value comes before all that it holds, so the least reach is the widest.
        let rank = |stop: &Self| (!stop.allows_omission(), stop.reach.is_none(), stop.reach);
        earlier
            .filter(|earlier| rank(earlier) <= rank(&self))
            .unwrap_or(self)
    }

    #[cold]
    fn new(
        severity: Severity,
        value: ValueId,
        missing_member: Option<&'static str>,
        reason: String,
    ) -> Box<Self> {
        Box::new(Self {
            severity,
            value,
            missing_member,
            reason,
            reach: None,
        })
    }

    pub(super) fn into_error(self, document: &Document) -> Error {
        let pointer = match self.missing_member {
            Some(member) => document.member_pointer(self.value, member),
            None => document.pointer(self.value),
        };
        let kind = if let Severity::Failed(kind) = self.severity {
            kind
        } else {
            ErrorKind::Unrepresentable
        };
        Error::new(kind, pointer, self.reason)
    }
}

impl From<TooLarge> for Box<Stop> {
    fn from(_: TooLarge) -> Self {
        Stop::new(
            Severity::Failed(ErrorKind::InvalidInput),
            ValueId::ROOT,
            None,
            TooLarge::REASON.to_owned(),
        )
    }
}
