//! Two releases, with the changes files that speak for the step between them.

use super::{ChangesFile, RuleEntry, Way};
use crate::graph::{Release, SchemaId};

/// Two adjacent releases and their reviewed changes.
pub(crate) struct Hop<'g> {
    pub older: &'g Release,
    pub newer: &'g Release,
    pub changes: Vec<&'g ChangesFile>,
}

impl<'g> Hop<'g> {
    /// A hop for each two neighbours that are adjacent minors.
    pub fn all(releases: &'g [Release], changes: &'g [ChangesFile]) -> Vec<Self> {
        let neighbours = releases.iter().zip(releases.iter().skip(1));
        let adjacent = neighbours.filter(|(older, newer)| newer.version.follows(&older.version));
        let hops = adjacent.map(|(older, newer)| {
            let own = changes.iter().filter(|file| file.applies_to(older, newer));
            Self {
                older,
                newer,
                changes: own.collect(),
            }
        });
        hops.collect()
    }

    /// Any two releases, with the files that say what moved and was renamed on the way.
    #[cfg(feature = "cli")]
    pub fn between(older: &'g Release, newer: &'g Release, changes: &'g [ChangesFile]) -> Self {
        let on_the_way = changes
            .iter()
            .filter(|file| file.lies_between(older, newer));
        Self {
            older,
            newer,
            changes: on_the_way.collect(),
        }
    }

    /// Whether a tool's request is judged by `classes`: it mutates, or it is a check.
    pub fn has_binding_losses(&self, tool: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name == tool);
        let mut manifests = [self.older, self.newer].into_iter();
        let is_mutating = manifests
            .any(|release| (release.manifest.tools.get(tool)).is_some_and(|tool| tool.mutating));
        (is_mutating && !self.changes.iter().any(|file| lists(&file.reads)))
            || self.changes.iter().any(|file| lists(&file.checks))
    }

    pub fn rules(&self, way: Way) -> impl Iterator<Item = &'g RuleEntry> + '_ {
        self.changes
            .iter()
            .flat_map(|file| &file.rules)
            .filter(move |entry| entry.runs(way))
    }

    /// The release that is converted from, and the one that is converted to.
    pub fn ends(&self, way: Way) -> (&'g Release, &'g Release) {
        way.orient(self.older, self.newer)
    }

    /// Where the target keeps a file of the source, if it has it.
    pub fn target_path(&self, way: Way, source_path: &str) -> Option<String> {
        let moves = self.changes.iter().flat_map(|file| &file.moved);
        let moved = moves.filter_map(|(older, newer)| {
            let (from, to) = way.orient(older, newer);
            Some(format!("{to}{}", source_path.strip_prefix(from)?))
        });
        let (_, target) = self.ends(way);
        moved
            .chain([source_path.to_owned()])
            .find(|path| target.documents.contains_key(path))
    }

    /// The older schemas whose `oneOf` was meant as an `anyOf`.
    pub fn overlapping_unions(&self) -> impl Iterator<Item = SchemaId> + '_ {
        let addresses = self.changes.iter().flat_map(|file| &file.overlapping_arms);
        let schemas = addresses.filter_map(|address| self.older.addresses.get(&**address));
        schemas.flatten().copied()
    }
}
