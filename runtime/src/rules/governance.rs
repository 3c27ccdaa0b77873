//! C2 and C4: governance whose meaning changed.

use crate::convert::{Engine, Flow, Stop};
use crate::json::ValueId;
use crate::tables::Step;

/// C2.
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

/// C4. Authorities are never merged, and a scope is never dropped.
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
