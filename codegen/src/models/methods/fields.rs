//! More ways to read and set a struct's lists and times.

use super::Writer;
use super::catalogue::{Catalogue, Slot};
use crate::graph::{Format, Graph};
use crate::models::model::{DeclIndex, Field};

pub(super) fn write(catalogue: &Catalogue, index: DeclIndex, writer: &mut Writer) {
    let fields = || (catalogue.fields(index)).filter(|(field, _)| !field.is_forbidden);
    let rows = (fields().filter_map(|(_, slot)| list(slot, writer))).collect();
    writer.table("lists", rows);
    let rows = (fields().filter_map(|(_, slot)| text_list(slot, writer))).collect();
    writer.table("text_lists", rows);
    let rows = fields().filter_map(|(field, slot)| time(catalogue.graph, field, slot, writer));
    let rows = rows.collect();
    writer.table("times", rows);
}

/// A list that may be null has no getter, because in a patch null and absence are opposites.
fn list(slot: &Slot, writer: &mut Writer) -> Option<String> {
    slot.ty.inside("Vec").filter(|_| slot.is_optional)?;
    let ty = slot.ty.borrowed();
    let getter = writer.declare(&slot.name, &format!("(&self) -> {ty}"));
    Some(format!("{}: {getter} -> {ty}", slot.name))
}

fn text_list(slot: &Slot, writer: &mut Writer) -> Option<String> {
    (slot.ty.non_null().inside("Vec")).filter(|item| item.name == "String")?;
    let setter = writer.declare(&second_setter(slot), "(self, strings)");
    Some(format!("{}: {setter}", slot.name))
}

/// One arm with the format is enough, as in a start that is a time or `asap`.
fn time(graph: &Graph, field: &Field, slot: &Slot, writer: &mut Writer) -> Option<String> {
    if slot.ty.non_null().name != "String" {
        return None;
    }
    let schemas = graph.possibilities(&field.schemas);
    let has = |format| schemas.iter().any(|id| graph[*id].format == Some(format));
    let (ty, word) = match (has(Format::DateTime), has(Format::Date)) {
        (true, _) => ("Timestamp", "timestamp"),
        (false, true) => ("Date", "date"),
        (false, false) => return None,
    };
    let may_lack = slot.is_optional || slot.ty.name == "Nullable";
    let output = |ty: &str| match may_lack {
        true => format!("Option<{ty}>"),
        false => ty.to_owned(),
    };
    let getter = writer.declare(
        &format!("{}_as_{word}", stem(slot)),
        &format!("(&self) -> Result<{}> with jiff", output(ty)),
    );
    let setter = writer.declare(&second_setter(slot), &format!("(self, {ty}) with jiff"));
    let (name, key, ty) = (&slot.name, &field.key, format!("rt::{ty}"));
    Some(format!(
        "{name} {key:?}: {setter}({ty}) {getter} -> {}",
        output(&ty)
    ))
}

fn second_setter(slot: &Slot) -> String {
    format!("with_{}_from", stem(slot))
}

/// Inside a longer name, a keyword needs no underscore.
fn stem(slot: &Slot) -> &str {
    slot.name.trim_end_matches('_')
}
