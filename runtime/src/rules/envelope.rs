//! Members that frame a message, and that a later release requires.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Decimal, Kind, New, ValueId};
use crate::tables::Step;

pub(crate) const COMPLETED: &str = "completed";

/// `known-release`. A message of some other release must not leave under the name of ours.
pub(crate) fn check_version(engine: &Engine, message: ValueId) -> Flow {
    let (document, releases) = (&engine.document, engine.leg.source.siblings());
    let stated =
        |key| (document.member(message, key)).filter(|it| document.kind(*it) != Kind::Null);
    let is_known = |name: &str| {
        let major = name.split('.').next().and_then(|major| major.parse().ok());
        (engine.options.is_negotiated && major == Some(engine.origin.major()))
            || releases.get(name).is_ok()
    };
    let version = stated("adcp_version").filter(|it| !document.as_str(*it).is_some_and(is_known));
    let major = stated("adcp_major_version").filter(|major| {
        let number = (document.kind(*major) == Kind::Integer).then(|| document.text(*major));
        number.is_some_and(|number| {
            let number = Decimal::new(number).to_i128();
            releases.iter().all(|it| number != Some(it.major().into()))
        })
    });
    let Some(foreign) = version.or(major) else {
        return Ok(());
    };
    let reason = format!(
        "this names no known release; the releases are {}",
        releases.names()
    );
    Stop::unsupported(foreign, reason)
}

/// `version-stamp`. The version envelope is neither a loss nor a rewrite.
pub(crate) fn stamp_version(engine: &mut Engine, message: ValueId) -> Flow {
    if engine.is_embedded {
        check_version(engine, message)?;
    }
    let (target, is_request) = (engine.leg.target, engine.is_request());
    let document = &mut engine.document;
    let version = document.member(message, "adcp_version");
    if target.row().has_version_envelope {
        if version.is_some() || !is_request {
            document.set(message, "adcp_version", New::String(target.name()))?;
        }
        return Ok(());
    }
    if is_request {
        document.set(
            message,
            "adcp_major_version",
            New::Integer(target.row().major),
        )?;
    }
    if let Some(version) = version {
        document.remove(version);
    }
    Ok(())
}

/// `task-status`.
pub(super) fn default_status(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    // Some tools have no error arm, and their sellers answer with errors alone all the same.
    let has_only_errors = (!document.member_items(response, "errors").is_empty()
        || document.member(response, "adcp_error").is_some())
        && document.children(response).all(|member| {
            matches!(
                document.key(member),
                "errors"
                    | "adcp_error"
                    | "context"
                    | "ext"
                    | "cache_scope"
                    | "adcp_version"
                    | "adcp_major_version"
            )
        });
    let status = match engine.topic.direction() {
        Some(direction) if direction.is_async() => direction.as_str(),
        _ if engine.task_state != COMPLETED => engine.task_state,
        _ if step.is_error_arm || has_only_errors => "failed",
        _ => COMPLETED,
    };
    engine.add_default(response, "status", New::String(status), step)
}

/// `cache-scope`. An answer that may have been priced for one account must not be cached for all.
pub(super) fn default_cache_scope(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    if engine.topic != engine.topic.main() {
        return Ok(());
    }
    let is_public = engine
        .request
        .as_ref()
        .is_some_and(|request| request.member(ValueId::ROOT, "account").is_none());
    engine.add_default(
        response,
        "cache_scope",
        New::String(if is_public { "public" } else { "account" }),
        step,
    )
}

/// `operation-id`.
pub(super) fn require_operation_id(engine: &mut Engine, webhook: ValueId, step: &Step) -> Flow {
    match engine.options.operation_id {
        Some(id) => engine.add_default(webhook, "operation_id", New::String(id), step),
        None if engine.document.member(webhook, "operation_id").is_some() => Ok(()),
        None => {
            let reason = format!(
                "{} requires it; give the operation id that the webhook was registered with",
                engine.leg.target
            );
            Stop::missing(webhook, "operation_id", reason)
        }
    }
}
