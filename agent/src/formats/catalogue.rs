//! The legacy format definitions that the application has supplied, and what they say.

use std::collections::HashMap;
use std::sync::Arc;

use adcp::Json;
use adcp_runtime::__private::formats::LegacyId;

use super::declaration::declare;
use super::id::identify;
use crate::protocol::tree::{Lookup, Object, list, whole_number};

type Definition = Arc<Object>;

/// Definitions by name, and then by owner.
#[derive(Default)]
pub(super) struct Catalogue(HashMap<String, HashMap<String, Vec<(LegacyId, Definition)>>>);

impl Catalogue {
    pub fn add(&mut self, definition: Object) {
        let Some(id) = definition.get("format_id").cloned().and_then(identify) else {
            return;
        };
        let owners = self.0.entry(id.name().to_owned()).or_default();
        let variants = owners.entry(id.owner().to_owned()).or_default();
        variants.retain(|(other, _)| *other != id);
        variants.push((id, Arc::new(definition)));
    }

    /// The id's own definition, and the only one of its name if just one owner has any.
    pub fn find(&self, id: &LegacyId) -> (Option<Definition>, Option<Definition>) {
        let Some(owners) = self.0.get(id.name()) else {
            return (None, None);
        };
        let own = owners
            .get(id.owner())
            .and_then(|variants| variant(variants, id));
        let only = owners.values().next().filter(|_| owners.len() == 1);
        (own, only.and_then(|variants| variant(variants, id)))
    }
}

/// The definition with the id's parameters, or else the template that has none.
fn variant(variants: &[(LegacyId, Definition)], id: &LegacyId) -> Option<Definition> {
    let parameters =
        |id: &LegacyId| ["width", "height", "duration_ms"].map(|name| id.parameter(name));
    let with = |wanted| {
        variants
            .iter()
            .find(|(other, _)| parameters(other) == wanted)
    };
    let (_, definition) = with(parameters(id)).or_else(|| with([None, None, None]))?;
    Some(Arc::clone(definition))
}

/// The declaration that a definition's own annotation gives. Nothing from the registry joins it.
pub(super) fn stated(definition: &Object, id: &LegacyId) -> Option<Object> {
    if let Some(declaration) = definition.object(&["canonical_parameters"]) {
        let kind = declaration.text(&["format_kind"])?;
        let params = declaration.object(&["params"])?.clone();
        let mut declaration = declaration.clone();
        declaration.extend(declare(kind, params, id)?);
        return Some(declaration);
    }
    let annotation = definition.object(&["canonical"])?;
    let mut params = requirements(definition, id);
    for (source, target) in [
        ("asset_source", "asset_source"),
        ("slots_override", "slots"),
    ] {
        params.extend(annotation.get(source).map(|value| (target, value.clone())));
    }
    declare(annotation.text(&["kind"])?, params, id)
}

/// The size and the duration that a definition asks for, as canonical parameters.
pub(super) fn requirements(definition: &Object, id: &LegacyId) -> Object {
    let mut params = Object::new();
    let primary = match definition.items(&["renders"]) {
        [only] => Some(only),
        renders => (renders.iter()).find(|render| render.text(&["role"]) == Some("primary")),
    };
    if let Some(size) = primary.and_then(|render| render.object(&["dimensions"]))
        && matches!(size.text(&["unit"]), None | Some("px"))
        && let [Some(width), Some(height)] =
            ["width", "height"].map(|name| whole_number(size.get(name)?))
    {
        params.extend([("width", width), ("height", height)]);
    }
    let bounds = slots(definition).find_map(|slot| {
        let bound = |name| whole_number(slot.at(&["requirements", name])?);
        Some([bound("min_duration_ms")?, bound("max_duration_ms")?])
    });
    match bounds {
        Some([least, most]) if least == most => params.extend([("duration_ms_exact", least)]),
        Some(range) if id.parameter("duration_ms").is_none() => {
            params.extend([("duration_ms_range", list(range))]);
        }
        _ => {}
    }
    params
}

/// A definition's assets, with those inside repeatable groups.
pub(super) fn slots(definition: &Object) -> impl Iterator<Item = &Json> {
    let assets = definition.items(&["assets"]).iter();
    assets.flat_map(|asset| [asset].into_iter().chain(asset.items(&["assets"])))
}
