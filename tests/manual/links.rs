//! Links within the repository. Those to other sites are not followed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::page::{Page, manual, root};

/// The file that a link on the page at `from` leads to, if it and the link's anchor exist.
fn follow(manual: &BTreeMap<PathBuf, Page>, from: &Path, link: &str) -> Option<PathBuf> {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = match file {
        "" => from.to_owned(),
        file => from.parent()?.join(file).canonicalize().ok()?,
    };
    (anchor.is_empty() || manual.get(&path)?.anchors.contains(anchor)).then_some(path)
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let manual = manual();
    let mut broken = String::new();
    for (path, page) in &manual {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            if follow(&manual, path, link).is_none() {
                broken += &format!("\n{}: {link}", path.display());
            }
        }
    }
    assert!(broken.is_empty(), "these lead nowhere:{broken}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let (manual, readme) = (manual(), root().join("README.md"));
    let links = manual[&readme].links.iter();
    let listed = BTreeSet::from_iter(links.filter_map(|link| follow(&manual, &readme, link)));
    let mut missing = Vec::from_iter(manual.keys());
    missing.retain(|path| **path != readme && !listed.contains(*path));
    assert!(missing.is_empty(), "the README does not list {missing:?}");
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let (manual, readme) = (manual(), root().join("README.md"));
    let is_sound = |link| follow(&manual, &readme, link).is_some();
    assert!(is_sound("#limits") && is_sound("docs/stores.md#retention"));
    assert!(!is_sound("#retention") && !is_sound("docs/stores.md#limits"));
    assert!(!is_sound("stores.md"));
}
