//! M6: a 3.2 bidding policy that is only a manual bid, as the older `bid_price`.

use crate::convert::{Engine, Flow};
use crate::json::{Document, Kind, New, ValueId};
use crate::tables::Step;

pub(super) fn respell_package_bid(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some((bidding, amount)) = manual_bid(document, package) else {
        return Ok(());
    };
    match document.named_member(package, step.to) {
        None => engine.supersede(bidding, step, New::Copy(amount)).map(drop),
        Some(price) if document.are_equal(price, amount) => engine.absorb(bidding, step),
        Some(_) => Ok(()),
    }
}

/// A buy from a proposal lists no packages to carry the bid, so there it stays a loss.
pub(super) fn spread_buy_bid(engine: &mut Engine, buy: ValueId, step: &Step) -> Flow {
    let packages = engine.document.member_items(buy, "packages");
    let Some((bidding, amount)) =
        manual_bid(&engine.document, buy).filter(|_| !packages.is_empty())
    else {
        return Ok(());
    };
    engine.absorb(bidding, step)?;
    for package in packages {
        if engine.document.kind(package) == Kind::Object
            && engine.document.member(package, "bidding").is_none()
        {
            engine.add_default(package, "bid_price", New::Copy(amount), step)?;
        }
    }
    Ok(())
}

/// The `bidding` member and its amount, when it holds nothing else.
fn manual_bid(document: &Document, object: ValueId) -> Option<(ValueId, ValueId)> {
    let bidding = document.member(object, "bidding")?;
    let amount = document.member(bidding, "bid_amount")?;
    document
        .children(bidding)
        .all(|member| member == amount)
        .then_some((bidding, amount))
}
