//! `delivery-currency`. Up to 3.1 a delivery report has one currency. From 3.2 each row has its
//! own.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Decimal, Document, Kind, New, ValueId};
use crate::report::LossClass;
use crate::tables::Step;

const CURRENCY: &str = "currency";

pub(super) fn move_currency(engine: &mut Engine, report: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let mut rows = document.member_items(report, "media_buy_deliveries");
    rows.retain(|row| document.kind(*row) == Kind::Object);
    let currency = match document.member(report, CURRENCY) {
        Some(currency) => currency,
        None if engine.leg.is_upgrade() => return Ok(()),
        None => {
            let Some(shared) = shared_currency(document, &rows) else {
                let reason = format!(
                    "{} requires one currency for the report, and its rows state none, or several",
                    engine.leg.target
                );
                return Stop::missing(report, CURRENCY, reason);
            };
            engine.add_default(report, CURRENCY, New::Copy(shared), step)?;
            shared
        }
    };

    if is_mixed(engine, currency, &rows) {
        let why = "it would be taken for the currency of amounts that are in another";
        engine.misread(currency, LossClass::Advisory, why)?;
    }

    for row in rows {
        let document = &engine.document;
        let agrees = |other| document.as_str(other) == document.as_str(currency);
        match document.member(row, CURRENCY) {
            None if engine.leg.is_upgrade()
                && package_currencies(document, row).flatten().all(agrees) =>
            {
                engine.add_default(row, CURRENCY, New::Copy(currency), step)?;
            }
            Some(own) if !engine.leg.is_upgrade() && agrees(own) => engine.absorb(own, step)?,
            _ => {}
        }
    }
    Ok(())
}

/// Whether the target would take some amount for one in the report's `currency`, which it is not.
fn is_mixed(engine: &Engine, currency: ValueId, rows: &[ValueId]) -> bool {
    let document = &engine.document;
    let differs = |other| document.as_str(other) != document.as_str(currency);
    rows.iter().any(|row| {
        // An older reader lets a package have a currency of its own.
        document.member(*row, CURRENCY).is_some_and(differs)
            || (engine.leg.is_upgrade()
                && package_currencies(document, *row).flatten().any(differs))
    })
}

/// A row that states no currency, itself or in each of its packages, could be in any. That
/// matters unless it has spent nothing.
fn shared_currency(document: &Document, rows: &[ValueId]) -> Option<ValueId> {
    let mut stated = Vec::new();
    for &row in rows {
        let own = document.member(row, CURRENCY);
        let count = stated.len();
        stated.extend(own);
        for currency in package_currencies(document, row) {
            stated.push(currency.or(own)?);
        }
        let totals = document.member(row, "totals");
        let spend = totals.and_then(|totals| document.member(totals, "spend"));
        let is_idle = spend.is_some_and(|spend| {
            document.kind(spend).is_number() && Decimal::compare(document.text(spend), "0").is_eq()
        });
        if stated.len() == count && !is_idle {
            return None;
        }
    }
    let first = *stated.first()?;
    stated
        .iter()
        .all(|other| document.as_str(*other) == document.as_str(first))
        .then_some(first)
}

fn package_currencies<'a>(
    document: &'a Document,
    row: ValueId,
) -> impl Iterator<Item = Option<ValueId>> + 'a {
    let windows = document.member_items(row, "windows").into_iter();
    let in_windows = windows.flat_map(|window| document.member_items(window, "by_package"));
    let own = document.member_items(row, "by_package").into_iter();
    // A window's package that states none is in the currency of the row's package.
    (own.map(|package| document.member(package, CURRENCY)))
        .chain(in_windows.filter_map(|package| document.member(package, CURRENCY).map(Some)))
}
