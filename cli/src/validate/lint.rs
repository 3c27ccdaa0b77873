//! `validate --lint`, for what only a capture holds. The library reads a task's result itself.

use adcp::{Error, Finding, RELEASES, Release, Subject, V3_0};
use adcp_runtime::__private::{Payload, ValueRef};

use super::check::{ERROR_SCHEMA, copy_of, errors_in};
use crate::capture::{DELIVERY_TASK_TYPE, DELIVERY_TOOL};
use crate::names::Named;

pub fn message(
    named: &Named,
    release: Release,
    payload: &mut Payload,
) -> Result<Vec<Finding>, Error> {
    let mut findings = payload.lint(release, named.subject())?;
    // 3.0 has no schema for a pushed report, and buyers read it as the tool's response.
    let root = payload.root();
    if release == V3_0
        && root.text(&["task_type"]) == Some(DELIVERY_TASK_TYPE)
        && let Some(report) = root.object(&["result"])
    {
        let subject = Subject::response(DELIVERY_TOOL);
        findings.extend(part("/result", report, release, subject)?);
    }
    Ok(findings)
}

/// The errors of a failure. If it names no release, the newest declares the most.
pub fn errors(release: Option<Release>, failure: ValueRef) -> Result<Vec<Finding>, Error> {
    let mut findings = Vec::new();
    if let Some(release) = release.or(RELEASES.iter().max()) {
        for (pointer, error) in errors_in(failure).filter(|(_, error)| error.is_object()) {
            findings.extend(part(
                &pointer,
                error,
                release,
                Subject::schema(ERROR_SCHEMA),
            )?);
        }
    }
    Ok(findings)
}

fn part(
    pointer: &str,
    object: ValueRef,
    release: Release,
    subject: Subject,
) -> Result<Vec<Finding>, Error> {
    let mut findings = copy_of(object)?.lint(release, subject)?;
    findings
        .iter_mut()
        .for_each(|it| it.pointer.insert_str(0, pointer));
    Ok(findings)
}
