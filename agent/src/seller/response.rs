//! From a handler's response to the buyer's.

use adcp::{Conversion, Direction, Json, Model, Problem, Release, Subject};
use tracing::Level;

use super::request::{UNSUPPORTED, schema_release};
use super::{Reply, SellerState};
use crate::convert::summary::log_summary;
use crate::convert::validation::Check;
use crate::protocol::error::{AdcpError, Side};
use crate::protocol::negotiation::{APPLICATION, WireVersion};
use crate::protocol::payload::{GET_TASK_STATUS, Lookup, Object, VERSION};
use crate::protocol::report::ConversionReport;

const CACHEABLE_TOOLS: [&str; 2] = ["get_products", "get_signals"];
/// An older form of their response repeats a part of the request.
const ANSWERED_FROM_REQUEST: [&str; 1] = ["check_governance"];

/// What the request decides about the envelope of its response.
pub(super) struct Defaults<'a> {
    pub version: WireVersion,
    pub request: &'a str,
    pub has_account: bool,
    pub echo: Option<&'a Json>,
}

impl SellerState {
    /// Completes a 3.2 response, converts it to the buyer's release, and validates it there.
    pub(super) fn downgrade(
        &self,
        tool: &str,
        mut response: Object,
        defaults: &Defaults,
        report: &mut ConversionReport,
    ) -> Result<Reply, AdcpError> {
        let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
        let version = defaults.version;
        let check = Check {
            mode: self.response_validation,
            tool,
            side: Side::Response,
            release: schema_release(tool, version),
        };
        let needs_input =
            tool != GET_TASK_STATUS && response.text(&["status"]) == Some("input-required");
        let is_borrowed = check.release != version.release();
        let result = is_borrowed.then(|| response.remove("result")).flatten();

        let added = defaults.fill(tool, &mut response);
        let mut json = response.to_json().map_err(unreadable)?;
        let mut conversion = conversion(check.subject(), check.release);
        if ANSWERED_FROM_REQUEST.contains(&tool) {
            conversion = conversion.request(defaults.request);
        }
        let mut converted = conversion.run(&json);
        let problems = (converted.as_ref()).map_or(&[][..], |first| first.report.source_problems());
        if let Some(plainer) = without_refused(check.subject(), &response, &added, problems) {
            json = plainer;
            converted = conversion.run(&json);
        }
        let converted = converted.map_err(|error| {
            report.losses.extend_from_slice(error.losses());
            let source = Check {
                release: APPLICATION,
                ..check
            };
            source.explain(&json, UNSUPPORTED, &error)
        })?;
        report.losses.extend_from_slice(converted.report.losses());
        log_summary(&converted.report);
        // The conversion has checked its result, unless the source was invalid.
        if !converted.report.source_problems().is_empty() {
            check.run(&converted.value)?;
        }

        let mut json = converted.value;
        if is_borrowed {
            let mut task = Object::from_json(json).map_err(unreadable)?;
            task.remove(VERSION);
            if let Some(result) = result {
                let result = Self::downgrade_result(&task, result, version.release(), report)?;
                task.insert("result", result);
            }
            json = task.to_json().map_err(unreadable)?;
        }
        Ok(Reply {
            json,
            error: None,
            needs_input,
            report: report.clone(),
        })
    }

    /// Converts the result of a polled task for a release that has no polling of its own.
    fn downgrade_result(
        task: &Object,
        result: Json,
        release: Release,
        report: &mut ConversionReport,
    ) -> Result<Json, AdcpError> {
        let Some(tool) = task
            .text(&["task_type"])
            .and_then(|name| APPLICATION.tool(name))
        else {
            return Ok(result);
        };
        let tool = tool.name();
        let unreadable = |error| AdcpError::unreadable(tool, Side::Response, &error);
        let status = task.text(&["status"]).unwrap_or_default();
        let direction = status.parse().ok();
        let subject = Subject::message(tool, direction.unwrap_or(Direction::Response));
        let json = result.to_json().map_err(unreadable)?;
        let conversion = conversion(subject, release).__as_result_of(status);
        let converted = conversion.run(&json).map_err(|error| {
            let pointer = format!("/result{}", error.pointer());
            let error = AdcpError::unconvertible(UNSUPPORTED, &error);
            error.with_field(&pointer).with_detail("pointer", pointer)
        })?;
        log_summary(&converted.report);
        for mut loss in converted.report.losses().iter().cloned() {
            loss.pointer.insert_str(0, "/result");
            report.losses.push(loss);
        }
        Json::from_json(converted.value).map_err(unreadable)
    }
}

impl Defaults<'_> {
    /// Returns the envelope members that it added unasked.
    fn fill(&self, tool: &str, response: &mut Object) -> Vec<&'static str> {
        let mut added = vec![VERSION];
        response.insert(VERSION, self.version.name());
        if response.get("status").is_none() {
            response.insert("status", "completed");
            added.push("status");
        }
        // An answer that may be priced for one account is for its handler to scope.
        if CACHEABLE_TOOLS.contains(&tool)
            && !self.has_account
            && response.text(&["status"]) == Some("completed")
            && response.get("cache_scope").is_none()
        {
            response.insert("cache_scope", "public");
        }
        response.extend(self.echo.map(|context| ("context", context.clone())));
        added
    }
}

/// A few responses are closed objects with no room for the envelope. This finds the best form that
/// lacks one of the added members, or all of them: a valid one, or else one whose problems are all
/// the handler's.
fn without_refused(
    subject: Subject,
    response: &Object,
    added: &[&str],
    problems: &[Problem],
) -> Option<String> {
    if problems.is_empty() {
        return None;
    }
    let is_ours = |problem: &Problem| {
        (problem.pointer.strip_prefix('/')).is_some_and(|name| added.contains(&name))
    };
    let badness = |problems: &[Problem]| (problems.iter().any(is_ours), problems.len());
    let all = (added.len() > 1).then_some(added);
    let forms = added.chunks(1).rev().chain(all).filter_map(|members| {
        let mut plainer = response.clone();
        for member in members {
            plainer.remove(member);
        }
        let json = plainer.to_json().ok()?;
        Some((badness(&APPLICATION.validate(subject, &json).ok()?), json))
    });
    let (least, json) = forms.min_by_key(|(badness, _)| *badness)?;
    (least < badness(problems)).then_some(json)
}

fn conversion(subject: Subject, release: Release) -> Conversion {
    Conversion::new(subject, APPLICATION, release)
        .__negotiated()
        .loss_log_level(Level::DEBUG)
}
