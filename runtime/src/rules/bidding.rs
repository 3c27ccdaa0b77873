//! A 3.2 bidding policy in its older spelling, which is a `bid_price`, a goal's target, or
//! nothing at all.

use crate::convert::{Engine, Flow};
use crate::json::{Decimal, Document, Kind, New, ValueId};
use crate::report::LossReason;
use crate::tables::Step;

/// A policy that says one thing, and that thing has an older spelling.
#[derive(Clone, Copy)]
enum Policy {
    Automatic,
    Bid(ValueId),
    /// The `kind` of a goal's target, and its value.
    Target(&'static str, ValueId),
}

const ON_SPEND: &str = "per_ad_spend";

pub(super) fn respell_package_bid(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(bidding) = document.member(package, "bidding") else {
        return Ok(());
    };
    let price = document.named_member(package, step.to);
    match (policy(document, bidding), price) {
        (Some(Policy::Bid(amount)), None) => {
            engine.supersede(bidding, step, New::Copy(amount)).map(drop)
        }
        (Some(Policy::Bid(amount)), Some(price)) if document.are_equal(price, amount) => {
            engine.absorb(bidding, step)
        }
        (Some(Policy::Target(kind, value)), None) => match open_goal(document, package, kind) {
            Some(goal) => {
                engine.absorb(bidding, step)?;
                set_target(engine, goal, kind, value, step)
            }
            None => Ok(()),
        },
        // The older seller has no policy to clear, and the bid beside the null is what is meant.
        (None, _)
            if document.kind(bidding) == Kind::Null
                && (price.is_some() || has_monetary_target(document, package)) =>
        {
            engine.lose_harmlessly(bidding, LossReason::FieldUnavailable)
        }
        _ => Ok(()),
    }
}

/// A buy's own policy is the default of its packages. A buy from a proposal lists none to carry
/// it, so there it stays a loss.
pub(super) fn spread_buy_bid(engine: &mut Engine, buy: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let bidding = document.member(buy, "bidding");
    let packages = document.member_items(buy, "packages");
    let heirs = packages.iter().copied().filter(|package| {
        document.kind(*package) == Kind::Object && document.member(*package, "bidding").is_none()
    });
    let heirs: Vec<_> = heirs.collect();
    let Some((bidding, policy)) = bidding.and_then(|it| Some((it, policy(document, it)?))) else {
        return Ok(());
    };
    match policy {
        _ if packages.is_empty() => Ok(()),
        Policy::Automatic => Ok(()),
        Policy::Bid(amount) => {
            engine.absorb(bidding, step)?;
            (heirs.into_iter()).try_for_each(|package| {
                engine.add_default(package, "bid_price", New::Copy(amount), step)
            })
        }
        Policy::Target(kind, value) => {
            // A shared budget has goals of its own, which are the ones that the target is about.
            let allocation = document.member(buy, "budget_allocation");
            let is_fixed =
                allocation.is_none_or(|it| document.member_str(it, "mode") == Some("fixed"));
            let goals = heirs.iter().map(|package| {
                let has_bid = document.member(*package, "bid_price").is_some();
                open_goal(document, *package, kind).filter(|_| !has_bid)
            });
            let Some(goals) = goals.collect::<Option<Vec<_>>>().filter(|_| is_fixed) else {
                return Ok(());
            };
            engine.absorb(bidding, step)?;
            (goals.into_iter()).try_for_each(|goal| set_target(engine, goal, kind, value, step))
        }
    }
}

/// With no policy of the buy's to override, automatic bidding is what no bid means.
pub(super) fn drop_automatic(engine: &mut Engine, buy: ValueId, _: &Step) -> Flow {
    let document = &engine.document;
    let is_automatic =
        |bidding: &ValueId| matches!(policy(document, *bidding), Some(Policy::Automatic));
    let own = document.member(buy, "bidding");
    if own.is_some_and(|own| !is_automatic(&own)) {
        return Ok(());
    }
    let packages = ["packages", "new_packages"].map(|list| document.member_items(buy, list));
    let policies = packages.concat().into_iter();
    let policies = policies.filter_map(|package| document.member(package, "bidding"));
    let automatic: Vec<_> = policies.chain(own).filter(is_automatic).collect();
    (automatic.into_iter())
        .try_for_each(|bidding| engine.lose_harmlessly(bidding, LossReason::FieldUnavailable))
}

fn policy(document: &Document, bidding: ValueId) -> Option<Policy> {
    let only = document.first_child(bidding)?;
    if document.kind(bidding) != Kind::Object || document.next_sibling(only).is_some() {
        return None;
    }
    // A cap or a floor gives up delivery to hold, which no older target does.
    let target = |kind, member| {
        let value = document.member(only, member)?;
        (document.member_str(only, "strength")? == "target").then_some(Policy::Target(kind, value))
    };
    match document.key(only) {
        "automatic" => document.is_true(only).then_some(Policy::Automatic),
        "bid_amount" => Some(Policy::Bid(only)),
        "cost_per" => target("cost_per", "amount"),
        "roas" => target(ON_SPEND, "value"),
        _ => None,
    }
}

/// The goal that both releases take as primary, if it has room for a target of this kind.
fn open_goal(document: &Document, package: ValueId, kind: &str) -> Option<ValueId> {
    let goals = document.member_items(package, "optimization_goals");
    let ranked = goals.iter().filter_map(|goal| {
        let priority = document.member(*goal, "priority")?;
        (document.kind(priority).is_number()).then(|| (*goal, document.text(priority)))
    });
    let primary = match (ranked.clone()).min_by(|left, right| Decimal::compare(left.1, right.1)) {
        None => *goals.first()?,
        // Before 3.2, a tie is undefined.
        Some((goal, lowest)) => {
            let tied = ranked.filter(|(_, other)| Decimal::compare(other, lowest).is_eq());
            (tied.count() == 1).then_some(goal)?
        }
    };
    let goal_kind = document.member_str(primary, "kind")?;
    (document.member(primary, "target").is_none() && (kind != ON_SPEND || goal_kind == "event"))
        .then_some(primary)
}

fn has_monetary_target(document: &Document, package: ValueId) -> bool {
    let goals = document.member_items(package, "optimization_goals");
    let mut targets = (goals.iter()).filter_map(|goal| document.member(*goal, "target"));
    targets.any(|target| {
        matches!(
            document.member_str(target, "kind"),
            Some("cost_per" | ON_SPEND)
        )
    })
}

fn set_target(engine: &mut Engine, goal: ValueId, kind: &str, value: ValueId, step: &Step) -> Flow {
    let target = engine.write(goal, "target", New::EmptyObject, step.rule.label())?;
    let members = [("kind", New::String(kind)), ("value", New::Copy(value))];
    Ok(engine.document.extend(target, members)?)
}
