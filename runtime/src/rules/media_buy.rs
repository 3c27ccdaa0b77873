//! The state of a media buy: its `revision` and `confirmed_at`, which only its seller can know, and
//! its currencies.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{New, ValueId};
use crate::report::LossClass;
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

/// A read gives a package's amounts in the package's currency up to 3.1, and in the buy's from 3.2.
pub(super) fn compare_currencies(engine: &mut Engine, buy: ValueId, _: &Step) -> Flow {
    let document = &engine.document;
    let Some(currency) = document.member_str(buy, "currency") else {
        return Ok(());
    };
    let packages = document.member_items(buy, "packages").into_iter();
    let amounts: Vec<_> = packages
        .filter(|package| {
            (document.member_str(*package, "currency")).is_some_and(|it| it != currency)
        })
        .flat_map(|package| ["budget", "bidding"].map(|key| document.member(package, key)))
        .flatten()
        .collect();
    let why = "3.1 gives this amount in the package's currency, and 3.2 in the buy's";
    (amounts.into_iter()).try_for_each(|amount| engine.misread(amount, LossClass::Advisory, why))
}
