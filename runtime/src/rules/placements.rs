//! A 3.0 placement is the seller's own, is named by a bare id, and can be targeted.

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Document, New, ValueId};
use crate::report::LossReason;
use crate::tables::Step;

/// `placement-refs`.
pub(super) fn respell_refs(engine: &mut Engine, object: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(member) = document.named_member(object, step.from) else {
        return Ok(());
    };
    let references = document.member_items(object, engine.tables.text(step.from));
    let ids: Option<Vec<_>> = references
        .iter()
        .map(|reference| document.member(*reference, "placement_id"))
        .collect();
    let Some(ids) = ids.filter(|ids| !ids.is_empty()) else {
        return Ok(());
    };
    if second_publisher(document, &references).is_some() {
        return refuse_publishers(engine, member);
    }

    let members = references
        .iter()
        .flat_map(|reference| document.children(*reference));
    let qualifiers: Vec<_> = members
        .filter(|member| document.key(*member) != "placement_id")
        .collect();
    let list = engine.supersede(member, step, New::EmptyArray)?;
    engine.document.fill(list, ids.into_iter().map(New::Copy))?;
    qualifiers
        .into_iter()
        .try_for_each(|qualifier| engine.lose_harmlessly(qualifier, LossReason::FieldUnavailable))
}

/// `package-publishers`. In 3.0 all the creatives of a package share one space of placement ids.
pub(super) fn require_one_publisher(engine: &mut Engine, package: ValueId, _: &Step) -> Flow {
    let document = &engine.document;
    let lists = ["creative_assignments", "creatives"].map(|it| document.member_items(package, it));
    let creatives = lists.concat().into_iter();
    let references: Vec<_> = creatives
        .flat_map(|creative| document.member_items(creative, "placement_refs"))
        .collect();
    match second_publisher(document, &references) {
        Some(reference) => refuse_publishers(engine, document.parent(reference)),
        None => Ok(()),
    }
}

/// The first reference that names another publisher than an earlier one.
fn second_publisher(document: &Document, references: &[ValueId]) -> Option<ValueId> {
    let mut named = references.iter().filter_map(|reference| {
        Some((
            *reference,
            document.member_str(*reference, "publisher_domain")?,
        ))
    });
    let (_, first) = named.next()?;
    Some(named.find(|(_, other)| *other != first)?.0)
}

fn refuse_publishers(engine: &Engine, references: ValueId) -> Flow {
    let reason = format!(
        "{} cannot tell the placements of several publishers apart",
        engine.leg.target
    );
    Stop::refused(references, reason)
}

/// `placement`.
pub(super) fn convert_placement(engine: &mut Engine, placement: ValueId, step: &Step) -> Flow {
    if engine.leg.is_upgrade() {
        engine.add_default(placement, "kind", New::String("seller_inline"), step)?;
        return engine.add_default(placement, "mode", New::String("targetable"), step);
    }
    let document = &engine.document;
    let is_targetable = document
        .member_str(placement, "mode")
        .is_none_or(|mode| mode == "targetable");
    if is_targetable && document.member(placement, "name").is_some() {
        return Ok(());
    }
    Stop::refused(
        placement,
        format!(
            "in {} every placement has a name and can be targeted",
            engine.leg.target
        ),
    )
}
