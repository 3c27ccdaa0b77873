//! A proposal is an offer of products, so it goes when one of them does.

use std::collections::{HashMap, HashSet};

use crate::convert::{Engine, Flow, OnLoss};
use crate::json::{Document, ValueId};
use crate::tables::Step;

/// Runs once the catalogue has been projected. Accepting such a proposal would buy on terms that
/// the buyer was never shown.
pub(super) fn omit_dangling(engine: &mut Engine, catalogue: ValueId, _: &Step) -> Flow {
    let proposals = engine.document.member_items(catalogue, "proposals");
    if proposals.is_empty() || engine.options.on_loss == OnLoss::Drop {
        return Ok(());
    }
    let before = (engine.document).with_dropped(|document| prices(document, catalogue));
    let after = prices(&engine.document, catalogue);
    for proposal in proposals {
        let document = &engine.document;
        let is_gone = |allocation: &ValueId| {
            let product = document.member_str(*allocation, "product_id");
            let [before, after] = [&before, &after].map(|prices| prices.get(product?));
            let price = document.member_str(*allocation, "pricing_option_id");
            match (before, after) {
                (Some(before), Some(after)) => {
                    price.is_some_and(|price| before.contains(price) && !after.contains(price))
                }
                (before, _) => before.is_some(),
            }
        };
        if (document.member_items(proposal, "allocations").iter()).any(is_gone) {
            engine.omit(proposal)?;
        }
    }
    Ok(())
}

/// The ids of each product's pricing options, by its own id.
type Prices = HashMap<String, HashSet<String>>;

fn prices(document: &Document, catalogue: ValueId) -> Prices {
    let mut prices = Prices::new();
    for product in document.member_items(catalogue, "products") {
        if let Some(id) = document.member_str(product, "product_id") {
            let options = document
                .member_items(product, "pricing_options")
                .into_iter();
            let ids = options.filter_map(|it| document.member_str(it, "pricing_option_id"));
            let known = prices.entry(id.to_owned()).or_default();
            known.extend(ids.map(str::to_owned));
        }
    }
    prices
}
