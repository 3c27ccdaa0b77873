//! The `exclusive` policy: two accounts must not become one.

use std::collections::BTreeSet;

use crate::convert::{AccountKeys, Engine, Flow, Stop};
use crate::json::ValueId;
use crate::tables::Step;

/// Runs before the key is reduced. A key that loses nothing claims its account too.
pub(super) fn claim_key(engine: &mut Engine, key: ValueId, _: &Step) -> Flow {
    let document = &engine.document;
    let is_policed = engine.options.account_keys == AccountKeys::Exclusive && engine.is_request();
    let Some(brand) = document.member(key, "brand").filter(|_| is_policed) else {
        return Ok(());
    };
    let kept = (
        document.member_str(brand, "domain"),
        document.member_str(brand, "brand_id"),
        document.member_str(key, "operator"),
        document
            .member(key, "sandbox")
            .is_some_and(|sandbox| document.is_true(sandbox)),
    );
    let lost = (
        document
            .member_items(brand, "countries")
            .into_iter()
            .map(|country| document.text(country))
            .collect::<BTreeSet<_>>(),
        document
            .member(key, "operator_unit")
            .and_then(|unit| document.member_str(unit, "id")),
        document.member_str(key, "currency"),
        document.member_str(key, "timezone"),
    );
    let (kept, lost) = (format!("{kept:?}"), format!("{lost:?}"));
    if *engine
        .claimed_accounts
        .entry(kept)
        .or_insert_with(|| lost.clone())
        == lost
    {
        return Ok(());
    }
    Stop::failed(
        key,
        format!(
            "in {} this key and an earlier, different one would name the same account",
            engine.leg.target
        ),
    )
}
