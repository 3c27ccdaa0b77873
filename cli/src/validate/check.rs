//! Finds what is wrong with one message, wherever it came from.

use std::collections::HashSet;
use std::fmt::Display;

use adcp::v3_2::TaskStatus;
use adcp::{Direction, RELEASES, Release, V3_0};
use adcp_runtime::__private::{Payload, ValueId, ValueRef};

use super::lint;
use crate::capture::versions::VERSION;
use crate::capture::{
    self, DELIVERY_TASK_TYPE, DELIVERY_TOOL, Failed, Finding, Kind, Message, Reading,
};
use crate::names::Named;

pub const ERROR_SCHEMA: &str = "core/error.json";
const DELIVERY_RESULT_SCHEMA: &str = "media-buy/media-buy-delivery-webhook-result.json";

/// What the command line asks of every message.
#[derive(Clone, Copy)]
pub struct Checker {
    pub release_flag: &'static str,
    pub lints: bool,
}

pub enum Outcome {
    Checked(Verdict),
    /// It holds no AdCP message, for this reason. Ordinary traffic deserves no warning for that.
    Skipped {
        reason: String,
        is_ordinary: bool,
    },
}

pub struct Verdict {
    pub named: Named,
    /// A frame may be refused before it has one.
    pub release: Option<Release>,
    pub kind: Kind,
    pub is_error_reply: bool,
    /// Where the payload is in its frame.
    pub pointer: String,
    pub findings: Vec<Finding>,
    /// What the lint found, if it ran.
    pub lint: Option<Vec<adcp::Finding>>,
    pub note: Option<String>,
    pub warnings: Vec<String>,
}

impl Checker {
    /// An error says why the message could not be checked.
    pub fn check(self, reading: Reading) -> Result<Outcome, String> {
        Ok(match reading {
            Reading::Message(message) => {
                Outcome::Checked(self.message(message).map_err(|error| error.to_string())?)
            }
            Reading::Failed(failed) => Outcome::Checked(self.failure(failed)?),
            Reading::Refused { what, finding } => Outcome::Checked(Verdict {
                lint: self.lints.then(Vec::new),
                ..Verdict::new(what, None, vec![finding])
            }),
            Reading::Nothing(what) => Outcome::Skipped {
                reason: capture::no_message(what),
                // Whoever reads a log for a refusal wants to hear of this one.
                is_ordinary: what != capture::BARE_FAILURE,
            },
            Reading::UnknownTool(error) => Outcome::Skipped {
                reason: error.to_string(),
                is_ordinary: false,
            },
        })
    }

    fn message(self, mut message: Message) -> Result<Verdict, adcp::Error> {
        let (release, is_call) = (message.release, message.is_request());
        let payload = &mut message.payload;
        // A seller sets this aside, since 3.0 does not declare it and some of its requests are closed.
        if message.kind == Kind::Framed && is_call && release == V3_0 {
            payload.remove_member(ValueId::ROOT, VERSION);
        }
        if let Some(state) = message
            .state
            .filter(|state| *state != TaskStatus::Completed)
        {
            lend_status(payload, state.as_str())?;
        }
        let mut findings = inspect(&message.named, release, payload)?;
        if message.kind != Kind::Bare && !is_call {
            findings = with_result(findings, release, payload.root())?;
        }
        let lint = self
            .lints
            .then(|| lint::message(&message.named, release, payload));
        Ok(Verdict {
            lint: lint.transpose()?,
            kind: message.kind,
            pointer: message.sites.own.pointer,
            note: message.note,
            warnings: message.warnings,
            ..Verdict::new(message.named, Some(release), findings)
        })
    }

    /// A failure that has no release can still be judged, if every release judges it alike.
    fn failure(self, failed: Failed) -> Result<Verdict, String> {
        let check =
            |release| errors(release, failed.payload.root()).map_err(|error| error.to_string());
        let mut releases = RELEASES
            .iter()
            .rev()
            .filter(|it| failed.release.is_none_or(|own| own == *it));
        let findings = releases.next().map(check).transpose()?.unwrap_or_default();
        let places = |findings: &[Finding]| {
            HashSet::<_>::from_iter(findings.iter().map(|it| it.pointer.clone()))
        };
        for release in releases {
            if places(&check(release)?) != places(&findings) {
                return Err(format!(
                    "the error does not name its release, and the releases judge it differently; give one with {}",
                    self.release_flag
                ));
            }
        }
        let named = Named::message(failed.tool.unwrap_or_default(), Direction::Response);
        let lint = self
            .lints
            .then(|| lint::errors(failed.release, failed.payload.root()));
        Ok(Verdict {
            lint: lint.transpose().map_err(|error| error.to_string())?,
            is_error_reply: true,
            warnings: Vec::from_iter(failed.sites.warning()),
            pointer: failed.sites.own.pointer,
            ..Verdict::new(named, failed.release, findings)
        })
    }
}

/// Every payload that is checked comes through here: a message, the result inside a task, and
/// each error of a failure. Pointers lead into `payload`.
fn inspect(
    named: &Named,
    release: Release,
    payload: &mut Payload,
) -> Result<Vec<Finding>, adcp::Error> {
    let problems = payload.validate(release, named.subject())?;
    Ok(problems.into_iter().map(Finding::from).collect())
}

/// The schema of a webhook or a polled task takes almost any `result`, but a buyer reads it as
/// the message that `task_type` and `status` name.
fn with_result(
    mut findings: Vec<Finding>,
    release: Release,
    task: ValueRef,
) -> Result<Vec<Finding>, adcp::Error> {
    let (Some(task_type), Some(result)) = (task.text(&["task_type"]), task.object(&["result"]))
    else {
        return Ok(findings);
    };
    let status = task.text(&["status"]).unwrap_or_default();
    let is_report = task_type == DELIVERY_TASK_TYPE;
    // 3.0 has no task type for a report, and buyers take this one all the same.
    findings.retain(|finding| !(is_report && release == V3_0 && finding.pointer == "/task_type"));

    let interim = status.parse::<Direction>().ok();
    let named = match release.tool(task_type) {
        _ if is_report && release == V3_0 => {
            Some(Named::message(DELIVERY_TOOL, Direction::Response))
        }
        _ if is_report => Some(Named::schema(DELIVERY_RESULT_SCHEMA)),
        Some(_) if status == "completed" => Some(Named::message(task_type, Direction::Response)),
        Some(tool) => (interim.filter(|it| tool.schema_path(*it).is_some()))
            .map(|it| Named::message(task_type, it)),
        None => None,
    };
    let inner = match named {
        Some(named) => {
            let mut result = copy_of(result)?;
            // In 3.0, `completed` there would say that a buy has run its course.
            if !is_report && (release != V3_0 || interim.is_some()) {
                lend_status(&mut result, status)?;
            }
            inspect(&named, release, &mut result)?
        }
        None => errors(release, result)?,
    };
    // What the result's own schema says is more to the point than what a union of them all does.
    let is_in_result =
        |finding: &Finding| finding.pointer == "/result" || finding.pointer.starts_with("/result/");
    findings.retain(|finding| inner.is_empty() || !is_in_result(finding));
    findings.extend(under("/result", inner));
    Ok(findings)
}

fn errors(release: Release, payload: ValueRef) -> Result<Vec<Finding>, adcp::Error> {
    let mut findings = Vec::new();
    if payload
        .get("errors")
        .is_some_and(|errors| !errors.is_array())
    {
        findings.push(mistyped("/errors".to_owned(), "must be an array"));
    }
    for (pointer, error) in errors_in(payload) {
        if error.is_object() {
            let own = inspect(&Named::schema(ERROR_SCHEMA), release, &mut copy_of(error)?)?;
            findings.extend(under(&pointer, own));
        } else {
            findings.push(mistyped(pointer, "must be an object"));
        }
    }
    Ok(findings)
}

impl Verdict {
    fn new(named: Named, release: Option<Release>, findings: Vec<Finding>) -> Self {
        Self {
            named,
            release,
            kind: Kind::Framed,
            is_error_reply: false,
            pointer: String::new(),
            findings,
            lint: None,
            note: None,
            warnings: Vec::new(),
        }
    }

    pub fn lint_findings(&self) -> &[adcp::Finding] {
        self.lint.as_deref().unwrap_or_default()
    }

    /// Its problems, and then what the lint found.
    pub fn lines(&self) -> impl Iterator<Item = &dyn Display> {
        let problems = self.findings.iter().map(|it| it as &dyn Display);
        problems.chain(self.lint_findings().iter().map(|it| it as &dyn Display))
    }

    pub fn is_clean(&self) -> bool {
        self.lines().next().is_none()
    }

    /// What is said of a file that holds only this message, if that is clean.
    pub fn approval(&self, file: &str) -> String {
        let lint = if self.lint.is_some() {
            ", with no lint findings"
        } else {
            ""
        };
        format!("{file} is a valid {}{lint}", self.title())
    }

    /// A document that is named by its schema has none.
    pub fn direction(&self) -> Option<&'static str> {
        let direction = self.named.direction?;
        Some(if self.is_error_reply {
            "error"
        } else {
            direction.as_str()
        })
    }

    /// Such as `3.1 get_products request`.
    pub fn title(&self) -> String {
        let release = self.release.map_or("AdCP", Release::name);
        match (self.is_error_reply, self.named.name.as_str()) {
            (true, "") => format!("{release} error reply"),
            (true, tool) => format!("{release} {tool} error reply"),
            (false, _) => format!("{release} {}", self.named),
        }
    }
}

/// A task's state travels beside its payload, and the schemas look for it inside.
fn lend_status(payload: &mut Payload, status: &str) -> Result<(), adcp::Error> {
    if payload.root().get("status").is_none() {
        payload.set_text(ValueId::ROOT, "status", status)?;
    }
    Ok(())
}

/// The errors of a failure, each with its pointer.
pub fn errors_in(payload: ValueRef<'_>) -> impl Iterator<Item = (String, ValueRef<'_>)> {
    let stated = payload
        .get("adcp_error")
        .map(|error| ("/adcp_error".to_owned(), error));
    let listed = payload.items(&["errors"]).enumerate();
    stated
        .into_iter()
        .chain(listed.map(|(index, error)| (format!("/errors/{index}"), error)))
}

pub fn copy_of(object: ValueRef) -> Result<Payload, adcp::Error> {
    Payload::parse(RELEASES, object.to_json())
}

fn mistyped(pointer: String, message: &str) -> Finding {
    Finding {
        pointer,
        keyword: "type",
        message: message.to_owned(),
    }
}

fn under(pointer: &str, findings: Vec<Finding>) -> impl Iterator<Item = Finding> {
    findings.into_iter().map(move |mut finding| {
        finding.pointer.insert_str(0, pointer);
        finding
    })
}
