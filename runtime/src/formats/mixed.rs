//! Messages that mix the dialects, as those of the Python SDK 7 do. The legacy id in them is the
//! name that the seller published, so it wins.

use super::Translated;
use super::dialect::Era;
use super::id::LegacyId;
use super::lists::id_list;
use super::members::{
    CREATIVE_SELECTORS, DIRECT_SELECTORS, ID, IDS, REFERENCE, REFERENCES, has_any, option_name,
};
use super::places::{self, Place, Places};
use super::rewriter::Rewriter;
use super::routes::{Found, KnownRoutes};
use crate::payload::{Payload, ValueRef};
use crate::release::Release;

/// 3.0 lets a creative have canonical members beside its id, and later releases do not. This takes
/// them out before the conversion along `hop`, and gives their pointers.
pub fn drop_stray_selectors_of_request(
    hop: [Release; 2],
    tool: &str,
    request: &mut Payload,
) -> Vec<String> {
    drop_stray_selectors(hop, places::in_request(tool), request)
}

/// As [`drop_stray_selectors_of_request`].
pub fn drop_stray_selectors_of_response(
    hop: [Release; 2],
    tool: &str,
    response: &mut Payload,
) -> Vec<String> {
    drop_stray_selectors(hop, places::in_response(tool), response)
}

fn drop_stray_selectors(hop: [Release; 2], places: Places, message: &mut Payload) -> Vec<String> {
    let mut dropped = Vec::new();
    let leaves_legacy = || matches!(hop.map(Era::of), [Era::Legacy, Era::Mixed | Era::Canonical]);
    for pattern in places.creatives.iter().filter(|_| leaves_legacy()) {
        for creative in message.root().objects_at(pattern) {
            if message.value(creative).get(ID).is_none() {
                continue;
            }
            for name in CREATIVE_SELECTORS {
                let stray = message.remove_member(creative, name);
                dropped.extend(stray.map(|stray| message.value(stray).pointer()));
            }
        }
    }
    dropped
}

impl<R: KnownRoutes> Rewriter<'_, R> {
    /// Puts ids in the place of a package's references, if the buyer generated them all.
    pub(super) fn restore_package_ids(&mut self, place: Place) -> Translated {
        let package = self.object(place);
        if has_any(package, &DIRECT_SELECTORS) || self.has(place, IDS) {
            return Ok(());
        }
        let references = package.items(&[REFERENCES]);
        let ids: Option<Vec<_>> = references.map(|it| self.id_behind(place, it)).collect();
        if let Some(ids) = ids.filter(|ids| !ids.is_empty()) {
            self.remove(place, REFERENCES);
            self.set(place, IDS, &id_list(&ids))?;
        }
        Ok(())
    }

    /// Likewise for a creative.
    pub(super) fn restore_creative_id(&mut self, place: Place) -> Translated {
        let reference = self.object(place).get(REFERENCE);
        if let Some(id) = reference.and_then(|reference| self.id_behind(place, reference))
            && !self.has(place, ID)
        {
            self.remove_all(place, &CREATIVE_SELECTORS);
            self.set(place, ID, id.json())?;
        }
        Ok(())
    }

    /// The published id that a reference was generated from, unless an option really has that name.
    fn id_behind(&self, place: Place, reference: ValueRef) -> Option<LegacyId> {
        let name @ (None, generated) = option_name(reference)? else {
            return None;
        };
        if !generated.starts_with(LegacyId::GENERATED_PREFIX)
            || (self.named(place, name)).is_some_and(|route| !route.is_projected)
        {
            return None;
        }
        let id = self.routes.generating(generated)?;
        matches!(self.naming(place, &id), Found::One(_) | Found::OneKind(_)).then_some(id)
    }
}
