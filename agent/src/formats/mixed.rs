//! Messages that mix the dialects, as those of the Python SDK 7 do. The legacy id in them is the
//! name that the seller published, so it wins.

use adcp::{Json, Release, V3_1};

use super::id::{GENERATED_PREFIX, LegacyId};
use super::memory::Found;
use super::places::{CREATIVE_SELECTORS, PACKAGE_SELECTORS, Places};
use super::route::option_name;
use super::translation::{Translated, Translation, id_list, selector};
use crate::protocol::payload::{Lookup, Object};
use crate::protocol::places::Place;

/// 3.0 lets a creative have canonical members beside its id, and later releases do not. This takes
/// them out before the conversion, and gives their pointers.
pub(crate) fn drop_stray_selectors(
    wire: Release,
    places: Places,
    message: &mut Object,
) -> Vec<String> {
    let mut dropped = Vec::new();
    for pattern in places.creatives.iter().filter(|_| wire < V3_1) {
        Place::default().visit(message, pattern, |place, creative| {
            if creative.get("format_id").is_some() {
                let strays = CREATIVE_SELECTORS
                    .iter()
                    .filter(|name| creative.remove(name).is_some());
                dropped.extend(strays.map(|name| place.child(name).pointer));
            }
        });
    }
    dropped
}

impl Translation {
    /// Puts ids in the place of a package's references, if the buyer generated them all.
    pub(super) fn restore_package_ids(
        &mut self,
        place: &Place,
        package: &mut Object,
    ) -> Translated {
        let references = package.items(&["format_option_refs"]);
        if references.is_empty()
            || selector(package, &PACKAGE_SELECTORS).len() > 1
            || package.get("format_ids").is_some()
        {
            return Ok(());
        }
        let ids = references
            .iter()
            .map(|reference| self.id_behind(place, reference));
        if let Some(ids) = ids.collect::<Option<Vec<_>>>() {
            package.remove("format_option_refs");
            self.set(place, package, "format_ids", id_list(ids))?;
        }
        Ok(())
    }

    /// Likewise for a creative.
    pub(super) fn restore_creative_id(
        &mut self,
        place: &Place,
        creative: &mut Object,
    ) -> Translated {
        let reference = creative.get("format_option_ref");
        if let Some(id) = reference.and_then(|reference| self.id_behind(place, reference))
            && creative.get("format_id").is_none()
        {
            for name in CREATIVE_SELECTORS {
                creative.remove(name);
            }
            self.set(place, creative, "format_id", id.json().clone())?;
        }
        Ok(())
    }

    /// The published id that a reference was generated from, unless an option really has that name.
    fn id_behind(&self, place: &Place, reference: &Json) -> Option<LegacyId> {
        let name @ (None, generated) = option_name(reference)? else {
            return None;
        };
        if !generated.starts_with(GENERATED_PREFIX)
            || self
                .named(place, name)
                .is_some_and(|route| !route.is_projected)
        {
            return None;
        }
        let id = self.formats.memory().generating(&self.peer, generated)?;
        matches!(self.naming(place, &id), Found::One(_) | Found::OneKind(_)).then_some(id)
    }
}
