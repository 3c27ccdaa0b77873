//! Members that frame a message, and that a later release requires.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{New, ValueId};
use crate::tables::Step;

/// E2. The version envelope is neither a loss nor a rewrite.
pub(crate) fn stamp_version(engine: &mut Engine, message: ValueId) -> Flow {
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

/// E3.
pub(super) fn default_status(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    // Some tools have no error arm, and their sellers answer with errors alone all the same.
    let has_only_errors = !document.member_items(response, "errors").is_empty()
        && document.children(response).all(|member| {
            matches!(
                document.key(member),
                "errors"
                    | "context"
                    | "ext"
                    | "cache_scope"
                    | "adcp_version"
                    | "adcp_major_version"
            )
        });
    let status = match engine.topic.direction() {
        Some(direction) if direction.is_async() => direction.as_str(),
        _ if step.is_error_arm || has_only_errors => "failed",
        _ => "completed",
    };
    engine.add_default(response, "status", New::String(status), step)
}

/// S7. An answer that may have been priced for one account must not be cached for all.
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

/// E9.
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
