//! `is_…` and `as_…`, for each arm of a union.

use heck::ToSnakeCase;

use super::Writer;
use super::catalogue::Catalogue;
use crate::models::model::DeclIndex;
use crate::models::render::unknown_arm;

pub(super) fn write(catalogue: &Catalogue, union: DeclIndex, writer: &mut Writer) {
    let known = (catalogue.slots(union).iter()).map(|arm| (arm.name.clone(), arm.ty.borrowed()));
    let unknown = unknown_arm(catalogue.arms(union)).map(|label| (label, "&Json".to_owned()));
    let rows = known.chain(unknown).map(|(label, ty)| {
        // The pin names the arm, so that a later member cannot take the method over unseen.
        let mut declare = |prefix: &str, output: &str| {
            let wanted = format!("{prefix}_{}", label.to_snake_case());
            writer.declare(&wanted, &format!("(&self) -> {output} for {label}"))
        };
        let (test, getter) = (
            declare("is", "bool"),
            declare("as", &format!("Option<{ty}>")),
        );
        format!("{label}: {test} {getter} -> {ty}")
    });
    let rows = rows.collect();
    writer.table("arms", rows);
}
