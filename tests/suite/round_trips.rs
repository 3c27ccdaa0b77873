//! An upgrade that loses nothing can be undone.

use adcp::{Conversion, Direction, OnLoss, RELEASES, Release, V3_0, V3_1};
use serde_json::Value;

use crate::properties::{kinds, payloads};
use crate::support::oracle::Kind;
use crate::support::{child, parent};

#[test]
fn a_lossless_upgrade_from_3_0_comes_back() {
    check_release(V3_0);
}

#[test]
fn a_lossless_upgrade_from_3_1_comes_back() {
    check_release(V3_1);
}

fn check_release(older: Release) {
    let (mut attempted, mut lossless) = (0, 0);
    for (kind, rng) in &mut kinds(older) {
        let newer = RELEASES
            .iter()
            .filter(|newer| *newer > older && kind.path(*newer).is_some());
        let newer: Vec<_> = newer.collect();
        let mut payloads = payloads(older, *kind, rng);
        payloads.retain(|payload| !has_misfit_result(older, payload));
        for payload in payloads {
            for newer in &newer {
                attempted += 1;
                lossless += usize::from(check_round_trip(*kind, older, *newer, &payload));
            }
        }
    }
    assert!(
        lossless * 4 > attempted * 3,
        "only {lossless} of {attempted} upgrades were lossless"
    );
}

/// A task's schema takes the result of any tool, but one of the wrong tool is an invalid message.
fn has_misfit_result(release: Release, task: &Value) -> bool {
    let (Some(task_type), Some(result)) = (task["task_type"].as_str(), task.get("result")) else {
        return false;
    };
    release.tool(task_type).is_none()
        || Kind::Message(task_type, Direction::Response)
            .refusal(release, result)
            .is_some()
}

/// Says whether the upgrade was lossless.
fn check_round_trip(kind: Kind, older: Release, newer: Release, payload: &Value) -> bool {
    let upgrade = Conversion::new(kind.subject(), older, newer).on_loss(OnLoss::Refuse);
    let Ok(up) = upgrade.run_value(payload) else {
        return false;
    };
    let context = format!(
        "{kind:?} {older} -> {newer} -> {older}\n{payload}\n{}",
        up.value
    );
    let down = Conversion::new(kind.subject(), newer, older).run_value(&up.value);
    let down = down.unwrap_or_else(|error| panic!("{error}\n{context}"));

    let rewrites = [&up, &down].map(|converted| converted.report.rewrites());
    let is_rewritten = |pointer: &str| {
        rewrites
            .iter()
            .copied()
            .flatten()
            .any(|rewrite| rewrite.pointer == pointer)
    };
    let is_envelope = |pointer: &str| {
        matches!(parent(pointer), "" | "/result")
            && (pointer.ends_with("/adcp_version") || pointer.ends_with("/adcp_major_version"))
    };
    // A rewrite names where a value came from, and the older release may have its new name too.
    let was_moved_to = |pointer: &str| {
        let mut origins = up.report.rewrites().iter().map(|rewrite| &rewrite.pointer);
        payload.pointer(pointer).is_none()
            && origins.any(|origin| {
                parent(origin) == parent(pointer)
                    && payload.pointer(origin) == down.value.pointer(pointer)
            })
    };
    let mut changed = Vec::new();
    differences(Some(payload), Some(&down.value), "", &mut changed);
    changed.retain(|pointer| {
        !is_rewritten(pointer) && !was_moved_to(pointer) && !is_envelope(pointer)
    });
    assert!(
        changed.is_empty(),
        "{changed:?} changed in {context}\n{down:?}"
    );
    true
}

fn differences(
    before: Option<&Value>,
    after: Option<&Value>,
    pointer: &str,
    found: &mut Vec<String>,
) {
    match (before, after) {
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            for key in before
                .keys()
                .chain(after.keys().filter(|key| !before.contains_key(*key)))
            {
                differences(before.get(key), after.get(key), &child(pointer, key), found);
            }
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) if before.len() == after.len() => {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                differences(
                    Some(before),
                    Some(after),
                    &format!("{pointer}/{index}"),
                    found,
                );
            }
        }
        _ => found.extend((before != after).then(|| pointer.to_owned())),
    }
}
