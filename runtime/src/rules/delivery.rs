//! M4. Up to 3.1 a delivery report has one currency. From 3.2 each row has its own.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Document, Kind, New, ValueId};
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
                    "{} requires one currency for the report, and its rows do not all state the same one",
                    engine.leg.target
                );
                return Stop::missing(report, CURRENCY, reason);
            };
            engine.add_default(report, CURRENCY, New::Copy(shared), step)?;
            shared
        }
    };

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

/// A row that states no currency, itself or in each of its packages, could be in any.
fn shared_currency(document: &Document, rows: &[ValueId]) -> Option<ValueId> {
    let mut stated = Vec::new();
    for &row in rows {
        let own = document.member(row, CURRENCY);
        let count = stated.len();
        stated.extend(own);
        for currency in package_currencies(document, row) {
            stated.push(currency.or(own)?);
        }
        if stated.len() == count {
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
    document
        .member_items(row, "by_package")
        .into_iter()
        .map(|package| document.member(package, CURRENCY))
}
