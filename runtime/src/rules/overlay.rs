//! `targeting-overlay`. Up to 3.1, a package update's `targeting_overlay` replaces the stored one.
//! From 3.2 it patches it: an absent dimension stays, and a null clears it.

use std::collections::HashMap;

use crate::convert::{Engine, Flow, Stop};
use crate::json::{Document, Kind, New, ValueId};
use crate::patch;
use crate::tables::Step;

const OVERLAY: &str = "targeting_overlay";

pub(super) fn convert_overlay(engine: &mut Engine, package: ValueId, step: &Step) -> Flow {
    let document = &engine.document;
    let Some(overlay) = document
        .member(package, OVERLAY)
        .filter(|overlay| document.kind(*overlay) == Kind::Object)
    else {
        return Ok(());
    };
    let dimensions = engine.tables.declared_members(step.schema);
    let (named, omitted): (Vec<_>, Vec<_>) = dimensions
        .iter()
        .copied()
        .partition(|name| document.member(overlay, name).is_some());
    if engine.leg.is_upgrade() {
        omitted
            .iter()
            .try_for_each(|name| engine.will_add(overlay, name, step.rule.label()))?;
        return Ok(engine
            .document
            .extend(overlay, omitted.into_iter().map(|name| (name, New::Null)))?);
    }

    let members = named
        .iter()
        .filter_map(|name| document.member(overlay, name));
    let clears: Vec<_> = members
        .filter(|member| patch::clears(document, *member))
        .collect();
    if !omitted.is_empty() && !merge_stored(engine, package, overlay, step)? {
        let reason = format!(
            "{} can clear a dimension only by replacing the whole overlay; give the stored overlay, or name every dimension",
            engine.leg.target
        );
        return match clears.first() {
            Some(clear) => Stop::failed(*clear, reason),
            None => {
                let why = "the patch would replace all of the stored targeting; \
                           give the stored overlay, or name every dimension";
                engine.misread(overlay, engine.unreviewed_class(), why)
            }
        };
    }
    clears
        .into_iter()
        .try_for_each(|clear| engine.absorb(clear, step))
}

/// Adds the stored dimensions that the patch leaves alone, and says whether they are known.
fn merge_stored(
    engine: &mut Engine,
    package: ValueId,
    overlay: ValueId,
    step: &Step,
) -> Flow<bool> {
    let Some(stored) = engine.stored_overlay.clone() else {
        return Ok(false);
    };
    let Some(stored_overlay) = stored.of_package(&engine.document, package, step)? else {
        return Ok(false);
    };
    let source = &stored.document;
    let kept = patch::kept_members((source, stored_overlay), (&engine.document, overlay));
    kept.iter()
        .try_for_each(|member| engine.will_add(overlay, source.key(*member), step.rule.label()))?;
    engine.document.extend(
        overlay,
        kept.iter()
            .map(|member| (source.key(*member), New::Foreign(source, *member))),
    )?;
    Ok(true)
}

/// The caller's record of what the seller has stored.
pub(crate) struct StoredOverlays<'a> {
    document: Document<'a>,
    /// Each overlay's dimensions that are set, or `None` for one that is not an object. They are
    /// listed once, because a request may name a package many times.
    by_package: HashMap<String, Option<Vec<ValueId>>>,
    /// Likewise, for a document that is itself one overlay.
    bare: Option<Vec<ValueId>>,
}

impl<'a> StoredOverlays<'a> {
    pub fn new(document: Document<'a>) -> Self {
        let dimensions = |overlay| {
            (document.kind(overlay) == Kind::Object).then(|| patch::set_members(&document, overlay))
        };
        let members = document.children(ValueId::ROOT);
        Self {
            by_package: members
                .map(|member| (document.key(member).to_owned(), dimensions(member)))
                .collect(),
            bare: dimensions(ValueId::ROOT),
            document,
        }
    }

    fn of_package(
        &self,
        request: &Document,
        package: ValueId,
        step: &Step,
    ) -> Flow<Option<&[ValueId]>> {
        match request
            .member_str(package, "package_id")
            .and_then(|id| self.by_package.get(id))
        {
            Some(Some(dimensions)) => return Ok(Some(dimensions)),
            Some(None) => {
                return Stop::invalid_input(
                    package,
                    "the stored overlay for this package is not an object",
                );
            }
            None => {}
        }
        // Without a dimension in it, the object could as well be the overlays of other packages.
        if !request
            .tables
            .declared_members(step.schema)
            .iter()
            .any(|name| self.by_package.contains_key(*name))
        {
            return Ok(None);
        }
        let mut packages = request.children(request.parent(package));
        if package != ValueId::ROOT
            && packages.any(|other| other != package && request.member(other, OVERLAY).is_some())
        {
            return Stop::invalid_input(
                package,
                "several packages are patched, so key the stored overlays by `package_id`",
            );
        }
        Ok(self.bare.as_deref())
    }
}
