//! Errors, which a reader of any release must retry no sooner and no more often than was meant.

use crate::convert::{Engine, Flow};
use crate::json::{Decimal, Kind, New, ValueId};
use crate::recovery::Recovery;
use crate::tables::Step;

/// 3.2 forbids a fraction of a second.
pub(super) fn round_retry_up(engine: &mut Engine, error: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(delay) = document.member(error, "retry_after") else {
        return Ok(());
    };
    let text = document.text(delay);
    let seconds = (text.parse::<f64>().ok()).filter(|seconds| {
        document.kind(delay) == Kind::Fraction && (0.0..f64::from(u16::MAX)).contains(seconds)
    });
    let Some(seconds) = seconds.map(|seconds| seconds as u16) else {
        return Ok(());
    };
    // A float may have rounded the text to a whole number, from either side.
    let is_short = Decimal::compare(text, &seconds.to_string()).is_gt();
    let rounded = New::Integer(seconds + u16::from(is_short));
    (engine.write(error, "retry_after", rounded, step.rule.label())).map(drop)
}

/// A reader retries a code that it does not know, unless the error says otherwise.
pub(super) fn state_recovery(engine: &mut Engine, error: ValueId, step: &Step) -> Flow {
    let (source, target) = (engine.leg.source, engine.leg.target);
    let code = engine.document.member_str(error, "code");
    let code = code.filter(|code| target.recovery(code).is_none());
    match code.and_then(|code| source.recovery(code)) {
        None | Some(Recovery::Transient) => Ok(()),
        Some(recovery) => {
            engine.add_default(error, "recovery", New::String(recovery.as_str()), step)
        }
    }
}
