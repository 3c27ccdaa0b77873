//! `embedded-result` and `unfinished-result`: the result inside a polled task or a webhook.

use super::envelope::{COMPLETED, stamp_version};
use crate::convert::{Engine, Flow, Stop};
use crate::json::{Document, Kind, New, ValueId};
use crate::release::Release;
use crate::subject::{Direction, Topic};
use crate::tables::{NodeId, Rule, Step};

/// Their results hold further results. Conversion goes one level deep.
const POLLING_TOOLS: [&str; 2] = ["get_task_status", "list_tasks"];

/// The states of a task that has not completed.
const UNFINISHED: [&str; 8] = [
    "submitted",
    "working",
    "input-required",
    "auth-required",
    "failed",
    "rejected",
    "canceled",
    "unknown",
];

/// Converts `result` as the message that `task_type` and `status` name. Anything else is opaque.
pub(super) fn convert_result(engine: &mut Engine, task: ValueId, _: &Step) -> Flow {
    let found = known_result(engine, task)?.filter(|(_, topic)| topic.across(engine.leg).is_ok());
    let Some((result, topic)) = found else {
        return Ok(());
    };
    let state = unfinished_state(engine.document.member_str(task, "status"));
    let outer_topic = std::mem::replace(&mut engine.topic, topic);
    let converted = convert_as_result(engine, result, state);
    engine.topic = outer_topic;
    // 3.0 polls a task without its result, which then need not convert.
    converted.or_else(|stop| engine.postpone(stop))
}

pub(crate) fn unfinished_state(status: Option<&str>) -> Option<&'static str> {
    UNFINISHED.into_iter().find(|state| Some(*state) == status)
}

/// Takes the result of a task, whose tool is that of `engine.topic`, across the current hop.
pub(crate) fn convert_as_result(
    engine: &mut Engine,
    result: ValueId,
    unfinished: Option<&'static str>,
) -> Flow {
    let (document, topic) = (&engine.document, engine.topic);
    let fits = [engine.leg.source, engine.leg.target]
        .into_iter()
        .any(|release| (topic.node(release)).is_ok_and(|node| document.fits_an_arm(result, node)));
    // Whatever else a task that ended badly holds, it is not the tool's success.
    let could_be_success = unfinished.is_some()
        && !topic.direction().is_some_and(Direction::is_async)
        && document.member_items(result, "errors").is_empty()
        && (document.member_str(result, "status") != unfinished || has_lifecycle(engine, result));

    engine.is_embedded = true;
    engine.task_state = unfinished.unwrap_or(COMPLETED);
    let converted = match unfinished {
        _ if fits && !could_be_success => convert(engine, result, unfinished.is_some()),
        Some(_) if topic.direction().is_some() => pass_unfinished(engine, result, fits),
        _ => Ok(()),
    };
    (engine.is_embedded, engine.task_state) = (false, COMPLETED);
    // A finished task without its result would read as one that had none.
    converted.map_err(|stop| stop.into_failure())
}

/// In a buy, `status` may be the buy's own state, which shares some names with a task's.
fn has_lifecycle(engine: &Engine, result: ValueId) -> bool {
    engine.document.member(result, "media_buy_id").is_some()
}

fn convert(engine: &mut Engine, result: ValueId, is_unfinished: bool) -> Flow {
    let is_valid = engine.admit_result(result);
    if let Some(error) = engine.document.member(result, "adcp_error")
        && is_unfinished
    {
        engine.keep(error);
    }
    engine.convert_topic(result, is_valid)?;
    // The task's own schema accepts almost any result, so the final check would not notice.
    match engine.topic.node(engine.leg.target) {
        Ok(node) if is_valid && engine.is_last_hop() => engine.check_target(result, node),
        _ => Ok(()),
    }
}

/// Only the envelope of such a result is known, so only that is converted.
fn pass_unfinished(engine: &mut Engine, result: ValueId, fits_an_arm: bool) -> Flow {
    stamp_version(engine, result)?;
    for step in engine.root_steps(result).iter().filter(|_| fits_an_arm) {
        if matches!(step.rule, Rule::LifecycleStatus | Rule::RenamedStatus) {
            separate_statuses(engine, result, step)?;
        }
    }
    if engine.leg.is_upgrade() && engine.document.member(result, "status").is_none() {
        let state = New::String(engine.task_state);
        engine.write(result, "status", state, Rule::TaskStatus.label())?;
    }
    match engine.document.member(result, "adcp_error") {
        Some(error) => engine.convert_as(error, "core/error.json"),
        None => Ok(()),
    }
}

/// Keeps the tool's own status from being taken for the task's, or the task's for it.
fn separate_statuses(engine: &mut Engine, result: ValueId, step: &Step) -> Flow {
    let document = &mut engine.document;
    let status = document.member(result, "status");
    if let Some(repeated) = status.filter(|it| document.as_str(*it) == Some(engine.task_state)) {
        if engine.leg.is_upgrade() || document.named_member(result, step.from).is_none() {
            return Ok(());
        }
        engine.absorb(repeated, step)?;
    }
    super::apply(engine, result, step)
}

/// The result in a task, with its schema in the source release, unless it is opaque.
pub(crate) fn result_schema(engine: &Engine, task: ValueId) -> Option<(ValueId, NodeId)> {
    let (result, topic) = embedded(engine, task)?;
    let node = topic.node(engine.leg.source).ok()?;
    (engine.document.fits_an_arm(result, node)).then_some((result, node))
}

/// A result that trimmed tables lack must not pass as opaque, since whole ones would convert it.
pub(crate) fn known_result(engine: &Engine, task: ValueId) -> Flow<Option<(ValueId, Topic)>> {
    let found = embedded(engine, task);
    if let Some((result, topic)) = found {
        for release in [engine.leg.source, engine.leg.target] {
            if topic.is_left_out(release) {
                return Stop::unsupported(result, topic.absent_from(release).reason().to_owned());
            }
        }
    }
    Ok(found)
}

fn embedded(engine: &Engine, task: ValueId) -> Option<(ValueId, Topic)> {
    task_result(&engine.document, engine.leg.source, task).filter(|_| !engine.is_embedded)
}

/// A task's result, and what its `task_type` and `status` say that it is in the task's release.
pub(crate) fn task_result(
    document: &Document,
    source: Release,
    task: ValueId,
) -> Option<(ValueId, Topic)> {
    let result = document
        .member(task, "result")
        .filter(|result| document.kind(*result) == Kind::Object)?;
    let task_type = source.tables.name(document.member_str(task, "task_type")?);
    let topic = match source
        .tables
        .task_results
        .iter()
        .find(|(name, _)| *name == task_type)
    {
        Some((_, path)) => Topic::Document(*path),
        None => {
            let direction = Direction::of_status(document, task).unwrap_or(Direction::Response);
            Topic::Message(task_type, direction).following_status(source, document, result)
        }
    };
    let is_opaque = POLLING_TOOLS.contains(&document.member_str(task, "task_type")?);
    (!is_opaque).then_some((result, topic))
}
