//! E6 and E9: the result inside a polled task or a webhook.

use crate::convert::{Engine, Flow};
use crate::json::{Kind, ValueId};
use crate::subject::{Direction, Topic};
use crate::tables::Step;

/// Their results hold further results. Conversion goes one level deep.
const POLLING_TOOLS: [&str; 2] = ["get_task_status", "list_tasks"];

/// Converts `result` as the message that `task_type` and `status` name. Anything else is opaque.
pub(super) fn convert_result(engine: &mut Engine, task: ValueId, _: &Step) -> Flow {
    let Some((result, topic)) = embedded(engine, task) else {
        return Ok(());
    };
    let (source, target) = (engine.leg.source, engine.leg.target);
    let is_valid = topic
        .node(source)
        .is_ok_and(|node| engine.document.is_valid(result, node));

    let outer_topic = std::mem::replace(&mut engine.topic, topic);
    engine.is_embedded = true;
    // The task's own schema accepts almost any result, so the final check would not notice.
    let converted =
        engine
            .convert_topic(result, is_valid)
            .and_then(|()| match engine.topic.node(target) {
                Ok(node) if is_valid => engine.check_target(result, node),
                _ => Ok(()),
            });
    (engine.topic, engine.is_embedded) = (outer_topic, false);
    // A finished task without its result would read as one that had none.
    converted.map_err(|stop| stop.into_failure())
}

fn embedded(engine: &Engine, task: ValueId) -> Option<(ValueId, Topic)> {
    let (document, source) = (&engine.document, engine.leg.source);
    let result = document
        .member(task, "result")
        .filter(|result| document.kind(*result) == Kind::Object)?;
    let task_type = engine.tables.name(document.member_str(task, "task_type")?);
    let topic = match engine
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
    let is_opaque =
        engine.is_embedded || POLLING_TOOLS.contains(&document.member_str(task, "task_type")?);
    (!is_opaque && topic.across(engine.leg).is_ok()).then_some((result, topic))
}
