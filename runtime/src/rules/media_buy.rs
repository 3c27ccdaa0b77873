//! S5 and S6: state that 3.1 requires of a media buy, and that only its seller can know.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{New, ValueId};
use crate::tables::Step;

pub(super) fn require_revision(engine: &mut Engine, buy: ValueId, _: &Step) -> Flow {
    if engine.document.member(buy, "revision").is_some() {
        return Ok(());
    }
    let reason = format!(
        "{} requires the seller's concurrency token, which is never invented",
        engine.leg.target
    );
    Stop::missing(buy, "revision", reason)
}

pub(super) fn state_confirmation(engine: &mut Engine, buy: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    if document.member(buy, "confirmed_at").is_some() {
        return Ok(());
    }
    let is_active = ["status", "media_buy_status"]
        .iter()
        .any(|key| document.member_str(buy, key) == Some("active"));
    let is_committed = document
        .member_items(buy, "packages")
        .iter()
        .any(|package| document.member(*package, "committed_metrics").is_some());
    if is_active || is_committed {
        let reason = format!(
            "{} requires the real time of confirmation for a buy that is active or has committed metrics",
            engine.leg.target
        );
        return Stop::missing(buy, "confirmed_at", reason);
    }
    engine.add_default(buy, "confirmed_at", New::Null, step)
}
