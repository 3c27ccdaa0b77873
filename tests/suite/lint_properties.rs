//! The lint on seeded payloads of every message. The oracle says which members are declared.

use std::collections::BTreeSet;

use adcp::{Finding, FindingKind, RELEASES, Release};
use fastrand::Rng;
use serde_json::Value;

use crate::properties::{kinds, some_payloads};
use crate::support::oracle::{self, Kind};
use crate::support::{child, parent, steps};

/// How many members of each payload are misspelt, one at a time, beside the deepest.
const TYPOS: usize = 3;

/// One letter is dropped, doubled, replaced, or swapped with the next.
fn misspelt(name: &str, rng: &mut Rng) -> String {
    let mut letters: Vec<_> = name.chars().collect();
    let at = rng.usize(..letters.len());
    match rng.u8(..4) {
        0 if letters.len() > 2 => drop(letters.remove(at)),
        1 if letters.get(at + 1).is_some_and(|next| *next != letters[at]) => {
            letters.swap(at, at + 1)
        }
        2 if letters[at] != 'q' => letters[at] = 'q',
        _ => letters.insert(at, letters[at]),
    }
    letters.into_iter().collect()
}

/// The finding about a member, once it has another name.
fn renamed(
    release: Release,
    kind: Kind,
    payload: &Value,
    pointer: &str,
    name: &str,
) -> Option<Finding> {
    let (mut payload, holder) = (payload.clone(), parent(pointer));
    let object = payload
        .pointer_mut(holder)
        .unwrap()
        .as_object_mut()
        .unwrap();
    let value = object.remove(&steps(pointer).pop().unwrap()).unwrap();
    object.insert(name.to_owned(), value);
    let findings = release.lint(kind.subject(), payload.to_string()).unwrap();
    findings
        .into_iter()
        .find(|it| it.pointer == child(holder, name))
}

/// The drawer gives a task any result, whatever its `task_type`. `lint.rs` has results that agree.
fn is_in_result(path: &str, pointer: &str) -> bool {
    (path.contains("task") || path.contains("webhook")) && pointer.contains("/result/")
}

/// Slips that make another name of the protocol, which the lint must take at its word.
const OTHER_NAMES: [&str; 2] = ["ext", "governance_context"];

#[test]
fn a_one_letter_typo_is_found_at_any_depth_and_no_declared_member_is() {
    let (mut typos, mut suggested, mut depths) = (0, 0, BTreeSet::new());
    for release in RELEASES.iter() {
        for (kind, rng) in &mut kinds(release) {
            let (kind, path) = (*kind, kind.path(release).unwrap());
            for payload in some_payloads(release, kind, 2, rng) {
                let mut declared = oracle::declared_members(release, path, &payload);
                declared.retain(|pointer| !is_in_result(path, pointer));
                for finding in release.lint(kind.subject(), payload.to_string()).unwrap() {
                    let is_right = finding.kind == FindingKind::Deprecated
                        || !declared.contains(&finding.pointer);
                    assert!(is_right, "{release} {kind:?} {finding}\n{payload}");
                }

                let deepest = declared.iter().max_by_key(|it| steps(it).len());
                for pointer in rng
                    .choose_multiple(&declared, TYPOS)
                    .into_iter()
                    .chain(deepest)
                {
                    let name = steps(pointer).pop().unwrap();
                    let typo = misspelt(&name, rng);
                    let is_taken = payload.pointer(&child(parent(pointer), &typo)).is_some();
                    if is_taken || OTHER_NAMES.contains(&&*typo) {
                        continue;
                    }
                    let Some(finding) = renamed(release, kind, &payload, pointer, &typo) else {
                        // In a map, a short or numbered key is like any other.
                        let is_plain = typo.len() < 5 || name.ends_with(char::is_numeric);
                        let is_map = renamed(release, kind, &payload, pointer, "zzz").is_none();
                        assert!(
                            is_plain && is_map,
                            "{release} {kind:?} {pointer} as {typo}\n{payload}"
                        );
                        continue;
                    };
                    typos += 1;
                    suggested += usize::from(finding.suggestion == Some(&name));
                    depths.insert(steps(pointer).len());
                }
            }
        }
    }
    println!(
        "{typos} typos at depths {depths:?}, of which {suggested} got the name that was meant"
    );
    assert!(typos > 3_000 && depths.len() >= 9);
    // A typo can be as near to another name.
    assert!(suggested * 1000 >= typos * 995);
}
