//! Governance whose meaning changed.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{New, ValueId};
use crate::report::LossClass;
use crate::tables::Step;

/// `outcome-delivery`.
pub(super) fn refuse_period_delivery(engine: &mut Engine, delivery: ValueId, _: &Step) -> Flow {
    let reason = format!(
        "{} reports cumulative spend, which one period's delivery cannot give",
        engine.leg.target
    );
    Stop::failed(
        engine
            .document
            .member(delivery, "spend")
            .unwrap_or(delivery),
        reason,
    )
}

/// `governance-agents`. Authorities are never merged, and a scope is never dropped.
pub(super) fn require_one_agent(engine: &mut Engine, agents: ValueId, _: &Step) -> Flow {
    let (document, target) = (&engine.document, engine.leg.target);
    let reason = || format!("{target} gives an account exactly one governance agent");
    let Some(agent) = document.first_child(agents) else {
        return Stop::refused(agents, reason());
    };
    if document.next_sibling(agent).is_some() {
        return Stop::failed(agents, reason());
    }
    match document.member(agent, "categories") {
        Some(categories) => Stop::failed(
            categories,
            format!("{target} cannot limit a governance agent to some categories"),
        ),
        None => Ok(()),
    }
}

const PAYLOAD_PATH: &str = "payload.";

/// A condition's path starts at the request's `payload` up to 3.1, and at the request from 3.2.
pub(super) fn reroot_conditions(engine: &mut Engine, condition: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(field) = document.member(condition, "field") else {
        return Ok(());
    };
    let Some(path) = document.as_str(field) else {
        return Ok(());
    };
    let rerooted = match path.strip_prefix(PAYLOAD_PATH) {
        _ if engine.leg.is_upgrade() && engine.request_has_payload => {
            format!("{PAYLOAD_PATH}{path}")
        }
        _ if engine.leg.is_upgrade() => {
            let why = "the path starts inside the request in 3.1, and at its root in 3.2; \
                       give the request";
            return engine.misread(field, LossClass::Advisory, why);
        }
        Some(rest) => rest.to_owned(),
        None => {
            let why = "3.1 can only name a member of the `payload`";
            return engine.misread(field, LossClass::Binding, why);
        }
    };
    (engine.write(
        condition,
        "field",
        New::String(&rerooted),
        step.rule.label(),
    ))
    .map(drop)
}

/// 3.1 requires a check's answer to name the plan, which is the one that the request named.
pub(super) fn echo_plan_id(engine: &mut Engine, answer: ValueId, step: &Step) -> Flow {
    let request = engine.request.as_ref();
    match request.and_then(|it| Some(it.member_str(ValueId::ROOT, "plan_id")?.to_owned())) {
        Some(id) => engine.add_default(answer, "plan_id", New::String(&id), step),
        None => Ok(()),
    }
}
