//! In 3.0 a response's `status` is whatever the tool decides. From 3.1 it is the state of
//! the task, and the tool's own status has another name.

use super::envelope::COMPLETED;
use crate::convert::{Engine, Flow, Stop};
use crate::json::{New, ValueId};
use crate::tables::Step;

/// The states of a media buy, apart from `completed`, which a task shares.
const LIFECYCLE: [&str; 6] = [
    "pending_creatives",
    "pending_start",
    "active",
    "paused",
    "rejected",
    "canceled",
];

/// `lifecycle-status`.
pub(super) fn move_lifecycle(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    if engine.leg.is_upgrade() || document.named_member(response, step.from).is_some() {
        return move_root_status(engine, response, step);
    }
    let Some(status) = document.named_member(response, step.to) else {
        return Ok(());
    };
    match document.text(status) {
        // In 3.0 it would say that the buy has run its course.
        COMPLETED => engine.absorb(status, step),
        // 3.1 still allows the lifecycle here. 3.2 does not, so there it is the task's state.
        state if LIFECYCLE.contains(&state) && engine.leg.source == engine.origin => Ok(()),
        _ => refuse_overwrite(engine, status),
    }
}

/// `lifecycle-alias`.
pub(super) fn resolve_lifecycle_alias(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    match document.member(response, "status") {
        Some(status)
            if LIFECYCLE.contains(&document.text(status))
                && document.member(response, "media_buy_status").is_none() =>
        {
            vacate_status(engine, status, "media_buy_status", step)
        }
        _ => Ok(()),
    }
}

/// `renamed-status`, and `lifecycle-status` once there is a lifecycle to move.
pub(super) fn move_root_status(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(moving) = document.named_member(response, step.from) else {
        return Ok(());
    };
    let occupant = document.named_member(response, step.to);
    let is_same = |occupant| document.are_equal(occupant, moving);
    if engine.leg.is_upgrade() {
        return match occupant {
            Some(occupant) if !is_same(occupant) => refuse_conflict(engine, moving, step),
            _ => vacate_status(engine, moving, engine.tables.text(step.to), step),
        };
    }
    // A 3.1 seller may repeat its own status in `status`, for older buyers.
    let is_repeated = |status| is_same(status) && engine.leg.source == engine.origin;
    match occupant {
        Some(status) if document.text(status) != COMPLETED && !is_repeated(status) => {
            refuse_overwrite(engine, status)
        }
        _ => engine.supersede(moving, step, New::Copy(moving)).map(drop),
    }
}

/// `audit-verdict`. An audit entry has no task state, and only a check has a verdict.
pub(super) fn rename_audit_verdict(engine: &mut Engine, entry: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let moving = document
        .named_member(entry, step.from)
        .filter(|_| document.member_str(entry, "type") == Some("check"));
    match (moving, document.named_member(entry, step.to)) {
        (None, _) => Ok(()),
        (Some(moving), Some(occupant)) if !document.are_equal(moving, occupant) => {
            refuse_conflict(engine, moving, step)
        }
        (Some(moving), _) => engine.supersede(moving, step, New::Copy(moving)).map(drop),
    }
}

/// `error-arm-status`. An error arm says `failed` by being one. Any other state is left to be
/// reported as a loss.
pub(super) fn remove_failed_status(engine: &mut Engine, response: ValueId, step: &Step) -> Flow {
    match engine.document.member(response, "status") {
        Some(status) if engine.document.text(status) == "failed" => engine.absorb(status, step),
        _ => Ok(()),
    }
}

/// Moves the tool's own status to its new name. A seller that gave one has completed the task,
/// unless the task around the result says otherwise.
fn vacate_status(engine: &mut Engine, status: ValueId, new_name: &str, step: &Step) -> Flow {
    engine.rewrote(status, step.rule.label())?;
    engine
        .document
        .set(engine.document.parent(status), new_name, New::Copy(status))?;
    engine
        .document
        .replace(status, New::String(engine.task_state))?;
    Ok(())
}

fn refuse_overwrite(engine: &Engine, status: ValueId) -> Flow {
    Stop::failed(
        status,
        format!(
            "{} uses `status` for something else, so it cannot say that the task did not complete",
            engine.leg.target
        ),
    )
}

fn refuse_conflict(engine: &Engine, moving: ValueId, step: &Step) -> Flow {
    let name = engine.tables.text(step.to);
    Stop::failed(
        moving,
        format!(
            "{} calls this `{name}`, which is present too, with another value",
            engine.leg.target
        ),
    )
}
