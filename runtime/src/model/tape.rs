//! From a model to the engine's tape, with no JSON text between them.

use super::Codec;
use super::view::{View, under};
use crate::error::Error;
use crate::json::{Decimal, Document, Key, Kind, ValueId};
use crate::tables::Tables;

/// `depth` counts the model itself, and the containers that it is to stand in.
pub(crate) fn to_tape(
    tables: &'static Tables,
    model: &dyn Codec,
    depth: usize,
) -> Result<Document<'static>, Error> {
    let mut document = Document::unfilled(tables);
    fill(&mut document, ValueId::ROOT, model, depth).map(|()| document)
}

fn fill(
    document: &mut Document<'static>,
    value: ValueId,
    model: &dyn Codec,
    depth: usize,
) -> Result<(), Error> {
    let view = model.view();
    view.check(depth)?;
    let mut previous = None;
    match view {
        View::Null => document.fill_value(value, Kind::Null, "null"),
        View::Flag(true) => document.fill_value(value, Kind::Boolean, "true"),
        View::Flag(false) => document.fill_value(value, Kind::Boolean, "false"),
        View::Number(number) => {
            let text = number.text();
            let kind = if Decimal::is_whole(&text) {
                Kind::Integer
            } else {
                Kind::Fraction
            };
            document.fill_value(value, kind, &text)
        }
        View::Text(text) => document.fill_value(value, Kind::String, text),
        View::Arm(_, arm) => fill(document, value, arm, depth),
        View::List(items) => {
            document.fill_value(value, Kind::Array, "")?;
            for (index, item) in (0..).zip(items) {
                let child = document.add_child(value, previous, Key::Item(index));
                fill(document, child, item, depth + 1)
                    .map_err(|error| under(&index.to_string(), &error))?;
                previous = Some(child);
            }
            Ok(())
        }
        View::Object { members, .. } => {
            document.fill_value(value, Kind::Object, "")?;
            for (key, member) in members {
                let child = document.add_child(value, previous, Key::Member(key));
                fill(document, child, member, depth + 1).map_err(|error| under(key, &error))?;
                previous = Some(child);
            }
            Ok(())
        }
    }
}
