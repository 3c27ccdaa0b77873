//! Tells a response that succeeded from every other.

use std::fmt;

use super::cast::wire_form;
use super::std_traits::unwrapped;
use super::view::{Members, View};
use super::{Codec, Model, read};
use crate::json::{Kind, ValueId};
use crate::printable::Printable;

/// A response that is not a plain success, as `into_result` gives it.
///
/// `R` is the response, which is kept whole, and `E` is its release's `Error`. Only
/// [`Failed`](Self::Failed) says that the work was not done, so do not repeat a purchase after any
/// other.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unsuccessful<R, E> {
    /// The task failed, or was rejected or canceled.
    #[non_exhaustive]
    Failed {
        /// The response's `adcp_error`, `errors` and `error`. A rejection may have none.
        errors: Vec<E>,
        /// The whole response.
        response: Box<R>,
    },
    /// The response has the form of a success, and errors too. They may be mere warnings, so some or
    /// all of the work may be done.
    #[non_exhaustive]
    Partial {
        /// The response's `adcp_error`, `errors` and `error`.
        errors: Vec<E>,
        /// The whole response, with its data.
        response: Box<R>,
    },
    /// The task has yet to end. It may be waiting for the caller.
    #[non_exhaustive]
    Pending {
        /// The task to poll, if the response names one.
        task_id: Option<String>,
        /// The whole response.
        response: Box<R>,
    },
    /// The response does not say how the task ended, in any way that this release knows.
    #[non_exhaustive]
    Unknown {
        /// The whole response.
        response: Box<R>,
    },
}

impl<R, E> Unsuccessful<R, E> {
    /// Whether it is [`Self::Failed`].
    pub fn is_failed(&self) -> bool {
        matches!(self, Self::Failed { .. })
    }

    /// Whether it is [`Self::Partial`].
    pub fn is_partial(&self) -> bool {
        matches!(self, Self::Partial { .. })
    }

    /// Whether it is [`Self::Pending`].
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending { .. })
    }

    /// The errors of a failed or partial response. One that is malformed is only in the response.
    pub fn errors(&self) -> &[E] {
        match self {
            Self::Failed { errors, .. } | Self::Partial { errors, .. } => errors,
            Self::Pending { .. } | Self::Unknown { .. } => &[],
        }
    }

    /// The task to poll, if one is pending and the response names it.
    pub fn task_id(&self) -> Option<&str> {
        match self {
            Self::Pending { task_id, .. } => task_id.as_deref(),
            _ => None,
        }
    }

    /// The whole response.
    pub fn response(&self) -> &R {
        let (Self::Failed { response, .. }
        | Self::Partial { response, .. }
        | Self::Pending { response, .. }
        | Self::Unknown { response }) = self;
        response
    }

    /// The whole response.
    pub fn into_response(self) -> R {
        let (Self::Failed { response, .. }
        | Self::Partial { response, .. }
        | Self::Pending { response, .. }
        | Self::Unknown { response }) = self;
        *response
    }
}

/// Leaves the response out, since `unwrap` and `main` print this, and a response may echo credentials.
impl<R, E: fmt::Debug> fmt::Debug for Unsuccessful<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, field): (_, Option<(_, &dyn fmt::Debug)>) = match self {
            Self::Failed { errors, .. } => ("Failed", Some(("errors", errors))),
            Self::Partial { errors, .. } => ("Partial", Some(("errors", errors))),
            Self::Pending { task_id, .. } => ("Pending", Some(("task_id", task_id))),
            Self::Unknown { .. } => ("Unknown", None),
        };
        let mut shown = f.debug_struct(name);
        if let Some((name, value)) = field {
            shown.field(name, value);
        }
        shown.finish_non_exhaustive()
    }
}

/// Of the response, it shows only the first error's code.
impl<R, E: Model> fmt::Display for Unsuccessful<R, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Failed { .. } => "the task failed",
            Self::Partial { .. } => "the response has errors beside its data",
            Self::Pending { .. } => "the task has yet to end",
            Self::Unknown { .. } => "the response does not say how the task ended",
        })?;
        match (self.errors().first()).and_then(|error| Surface::of(error).text("code")) {
            Some(code) => write!(f, ": {}", Printable(code)),
            None => Ok(()),
        }
    }
}

impl<R, E: Model> std::error::Error for Unsuccessful<R, E> {}

/// What the schema says of a response's arm, or of a response without arms.
#[derive(Clone, Copy)]
pub enum Form {
    Success {
        /// Values of `status` that are the tool's own, and say nothing of the task.
        own_statuses: &'static [&'static str],
        /// Members that a finished task has, and that the type leaves optional for a pending one.
        data: &'static [&'static str],
    },
    Failed,
    Pending,
    Unknown,
}

enum Verdict {
    Success,
    Failed,
    Partial,
    Pending,
    Unknown,
}

/// Gives the response back if it is a plain success.
pub fn succeeded<R: Codec, E: Model>(response: R, form: Form) -> Result<R, Unsuccessful<R, E>> {
    let surface = Surface::of(&response);
    Err(match surface.verdict(form) {
        Verdict::Success => return Ok(response),
        Verdict::Failed => Unsuccessful::Failed {
            errors: errors(&response),
            response: Box::new(response),
        },
        Verdict::Partial => Unsuccessful::Partial {
            errors: errors(&response),
            response: Box::new(response),
        },
        Verdict::Pending => Unsuccessful::Pending {
            task_id: surface.text("task_id").map(String::from),
            response: Box::new(response),
        },
        Verdict::Unknown => unknown_outcome(response),
    })
}

pub fn unknown_outcome<R, E>(response: R) -> Unsuccessful<R, E> {
    let response = Box::new(response);
    Unsuccessful::Unknown { response }
}

/// A seller repeats its `adcp_error` in `errors`, so that one is listed once.
fn errors<E: Model>(response: &dyn Codec) -> Vec<E> {
    let Ok(document) = wire_form(response) else {
        return Vec::new();
    };
    let member = |key| document.member(ValueId::ROOT, key);
    let list = member("errors").filter(|list| document.kind(*list) == Kind::Array);
    let listed = list.into_iter().flat_map(|list| document.children(list));
    let parse = |error| read::<E>(&document, error).ok();
    let mut errors: Vec<_> = listed.filter_map(parse).collect();
    for key in ["error", "adcp_error"] {
        if let Some(error) = member(key).and_then(parse)
            && !errors.contains(&error)
        {
            errors.insert(0, error);
        }
    }
    errors
}

/// An object's members as the wire has them, so that one in `extra` counts too.
struct Surface<'a>(Members<'a>);

impl<'a> Surface<'a> {
    fn of(model: &'a dyn Codec) -> Self {
        match model.view() {
            View::Arm(_, inner) | View::Wrapped(_, inner) => Self::of(inner),
            View::Object(object) => Self(object.members().0),
            _ => Self(Members::new()),
        }
    }

    /// A null says nothing.
    fn get(&self, key: &str) -> Option<View<'a>> {
        let (_, value) = self.0.iter().find(|(name, _)| *name == key)?;
        Some(unwrapped(*value)).filter(|value| !matches!(value, View::Null))
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        match self.get(key)? {
            View::Text(text) => Some(text),
            _ => None,
        }
    }

    /// `status` outweighs the arm, because a task that waits for input may have an error's members.
    fn verdict(&self, form: Form) -> Verdict {
        let status = self.text("status");
        let is_completed = match (status, form) {
            (Some(own), Form::Success { own_statuses, .. }) if own_statuses.contains(&own) => true,
            (Some("submitted" | "working" | "input-required" | "auth-required"), _) => {
                return Verdict::Pending;
            }
            (Some("failed" | "rejected" | "canceled"), _) => return Verdict::Failed,
            _ => status == Some("completed"),
        };
        let is_refused = matches!(self.get("success"), Some(View::Flag(false)))
            || (!is_completed && self.get("adcp_error").is_some());
        let lacks = |data: &[&str]| data.iter().any(|key| self.get(key).is_none());
        match form {
            Form::Failed => Verdict::Failed,
            Form::Pending => Verdict::Pending,
            _ if is_refused => Verdict::Failed,
            Form::Unknown => Verdict::Unknown,
            _ if !is_completed && self.get("status").is_some() => Verdict::Unknown,
            Form::Success { data, .. } => match (lacks(data), self.has_errors()) {
                (false, false) => Verdict::Success,
                (false, true) => Verdict::Partial,
                (true, true) => Verdict::Failed,
                (true, false) => Verdict::Unknown,
            },
        }
    }

    fn has_errors(&self) -> bool {
        let is_empty = |errors| matches!(errors, View::List(list) if list.item(0).is_none());
        self.get("errors").is_some_and(|errors| !is_empty(errors))
            || self.get("adcp_error").is_some()
            || matches!(self.get("error"), Some(View::Object(_) | View::Text(_)))
    }
}
