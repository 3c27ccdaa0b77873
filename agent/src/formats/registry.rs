//! The protocol's registry of legacy ids, `registries/v1-canonical-mapping.json`. It is only ever
//! read from legacy to canonical.

use std::sync::LazyLock;

use adcp::{Json, Model};
use adcp_runtime::__private::formats::LegacyId;

use super::catalogue::{requirements, slots};
use super::declaration::declare;
use super::reference;
use crate::protocol::tree::{Lookup, Object, list};

static REGISTRY: LazyLock<Object> =
    LazyLock::new(|| Object::from_json(adcp::__private::FORMAT_REGISTRY).unwrap_or_default());

pub(super) fn by_name(id: &LegacyId) -> Option<Object> {
    let mapping = REGISTRY.items(&["mappings"]).iter().find(|mapping| {
        let glob = mapping.text(&["v1_pattern", "format_id_glob"]);
        glob.is_some_and(|glob| matches_glob(glob, id.name()))
    })?;
    apply(mapping, Object::new(), id)
}

pub(super) fn by_structure(definition: &Object, id: &LegacyId) -> Option<Object> {
    let mapping = REGISTRY.items(&["mappings"]).iter().find(|mapping| {
        let pattern = mapping.object(&["v1_pattern", "structural"]);
        pattern.is_some_and(|pattern| matches_structure(pattern, definition, id))
    });
    match mapping {
        Some(mapping) => apply(mapping, requirements(definition, id), id),
        None => by_tag_version(definition, id),
    }
}

/// A VAST or DAAST version that the registry lacks does not change what kind of tag it is.
fn by_tag_version(definition: &Object, id: &LegacyId) -> Option<Object> {
    const TAGS: [(&str, &str, &str); 2] = [
        ("vast", "vast_version", "video_vast"),
        ("daast", "daast_version", "audio_daast"),
    ];
    TAGS.into_iter().find_map(|(asset_type, member, kind)| {
        let version = slots(definition)
            .filter(|slot| slot.text(&["asset_type"]) == Some(asset_type))
            .find_map(|slot| slot.text(&["requirements", member]))?;
        let mut params = requirements(definition, id);
        params.insert(member, version);
        declare(kind, params, id)
    })
}

/// `display_300x250` and `display_300x250_image` in the protocol's own catalogue, at any size.
pub(super) fn standard_display(id: &LegacyId) -> Option<Object> {
    let size = id
        .name()
        .strip_prefix("display_")
        .filter(|_| id.owner() == reference::OWNER)?;
    let (width, height) = size
        .strip_suffix("_image")
        .unwrap_or(size)
        .split_once('x')?;
    let pixels = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    declare(
        "image",
        Object::from([("width", pixels(width)?), ("height", pixels(height)?)]),
        id,
    )
}

fn apply(mapping: &Json, required: Object, id: &LegacyId) -> Option<Object> {
    let mut params = mapping
        .object(&["v2", "parameters"])
        .cloned()
        .unwrap_or_default();
    params.extend(required);
    for rule in mapping.items(&["v2", "parameter_mappings"]) {
        let source = rule.text(&["source_field"])?;
        let Some(value) = id
            .parameter(source)
            .or_else(|| id.json().get(source).cloned())
        else {
            continue;
        };
        let value = match rule.text(&["transform"]) {
            None | Some("identity") => value,
            Some("singleton_array") => list([value]),
            Some(_) => return None,
        };
        params.insert(rule.text(&["target_parameter"])?, value);
    }
    declare(mapping.text(&["v2", "canonical"])?, params, id)
}

fn matches_glob(glob: &str, name: &str) -> bool {
    let Some((first, others)) = glob.split_once('*') else {
        return glob == name;
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let rest = name
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let after = |rest| {
        (middle.split('*')).try_fold(rest, |rest: &str, piece| Some(rest.split_once(piece)?.1))
    };
    rest.and_then(after).is_some()
}

/// A condition of a kind that is not known here matches nothing.
fn matches_structure(pattern: &Object, definition: &Object, id: &LegacyId) -> bool {
    let has_version = |member, wanted: &[Json]| {
        let mut versions =
            slots(definition).filter_map(|slot| slot.text(&["requirements", member]));
        versions.any(|version| {
            wanted
                .iter()
                .filter_map(Json::as_str)
                .any(|range| is_in(range, version))
        })
    };
    pattern
        .iter()
        .all(|(condition, wanted)| match (condition, wanted) {
            ("asset_types", Json::Array(types)) => (types.iter()).all(|name| {
                name.as_str()
                    .is_some_and(|name| has_asset(definition, name))
            }),
            ("vast_versions", Json::Array(ranges)) => has_version("vast_version", ranges),
            ("daast_versions", Json::Array(ranges)) => has_version("daast_version", ranges),
            ("dimensions", Json::Object(size)) => {
                let required = requirements(definition, id);
                size.iter()
                    .all(|(side, pixels)| required.get(side) == Some(pixels))
            }
            _ => false,
        })
}

fn has_asset(definition: &Object, wanted: &str) -> bool {
    let is_wanted = |slot: &Json| slot.text(&["asset_type"]) == Some(wanted);
    if wanted != "url" {
        return slots(definition).any(is_wanted);
    }
    // Nearly every format has a URL to click or to track. Only a tag is nothing but a URL.
    let is_tag = |slot: &Json| is_wanted(slot) && slot.at(&["requirements", "role"]).is_none();
    let mut required = slots(definition)
        .filter(|slot| slot.is_true(&["required"]))
        .peekable();
    required.peek().is_some() && required.all(is_tag)
}

/// `range` is such as `>=4.0`, `3.x` or `1.1`.
fn is_in(range: &str, version: &str) -> bool {
    let numbers = |version: &str| {
        let (major, minor) = version.split_once('.')?;
        Some((major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?))
    };
    match (range.strip_prefix(">="), range.strip_suffix('x')) {
        (Some(least), _) => numbers(least).is_some_and(|least| numbers(version) >= Some(least)),
        (_, Some(major)) => version.starts_with(major),
        _ => range == version,
    }
}

#[cfg(test)]
mod tests {
    use super::matches_glob;

    /// No released registry has a wildcard yet, so nothing else reaches these cases.
    #[test]
    fn a_star_matches_any_run_of_characters() {
        assert!(matches_glob("iab_*", "iab_mrec"));
        assert!(matches_glob("a_*_b_*_c", "a_1_b_2_c"));
        assert!(!matches_glob("a_*_b_*_c", "a_1_c"));
        assert!(!matches_glob("ab*ba", "aba"));
        assert!(!matches_glob("iab", "iab_mrec"));
    }
}
