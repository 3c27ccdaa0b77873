//! Compares what two releases hold: tools, files and definitions.

use std::collections::{BTreeMap, BTreeSet};

use super::model::Kind;
use super::{Comparer, Walk};
use crate::base::segment;
use crate::graph::{Release, SchemaId};
use crate::shape::Place;
use crate::tree::{Direction, MANIFEST, Tool};

impl Comparer<'_, '_> {
    /// Queues all that both releases hold, and returns the place of each tool message.
    pub(super) fn contents(&self, walk: &mut Walk) -> Vec<(String, usize)> {
        let (newer, older) = (self.matcher.source, self.matcher.target);
        let [new, old] = [newer, older].map(|release| self.entry_points(release));
        let is_listed_by_file = |address: &str, other: &BTreeMap<String, SchemaId>| {
            let file = address.split_once('#').filter(|(_, path)| !path.is_empty());
            file.is_some_and(|(file, _)| !other.contains_key(&format!("{file}#")))
        };
        for (address, id) in &old {
            if let Some(successor) = new.get(address) {
                self.visit(walk, Place::of(*successor), Place::of(*id));
            } else if !is_listed_by_file(address, &new) {
                walk.record(address.clone(), Kind::SchemaRemoved, String::new());
            }
        }
        for address in new.keys().filter(|address| !old.contains_key(*address)) {
            if !is_listed_by_file(address, &old) {
                walk.record(address.clone(), Kind::SchemaAdded, String::new());
            }
        }
        self.task_results(walk);
        self.tools(walk)
    }

    /// Each file and definition by its address, whether or not anything refers to it.
    fn entry_points(&self, release: &Release) -> BTreeMap<String, SchemaId> {
        let definitions = release.addresses.iter().filter_map(|(address, ids)| {
            let holder = address.rsplit('/').nth(1)?;
            let mut outermost = ids.iter().filter(|id| self.outline.parent(**id).is_none());
            outermost
                .next()
                .filter(|_| matches!(holder, "definitions" | "$defs"))
        });
        let ids = definitions.chain(release.documents.values());
        ids.map(|id| (self.outline.address(*id).into_owned(), *id))
            .collect()
    }

    fn tools(&self, walk: &mut Walk) -> Vec<(String, usize)> {
        let (newer, older) = (self.matcher.source, self.matcher.target);
        let (new, old) = (&newer.manifest.tools, &older.manifest.tools);
        let mut messages = Vec::new();
        for name in new.keys().chain(old.keys()).collect::<BTreeSet<_>>() {
            let changes = match (new.get(name), old.get(name)) {
                (Some(new), Some(old)) => {
                    for direction in Direction::ALL {
                        let root = |release: &Release, tool: &Tool| {
                            let id = release.documents.get(tool.schema(direction)?)?;
                            Some(Place::of(*id))
                        };
                        let roots = root(newer, new).zip(root(older, old));
                        let place = roots.and_then(|(new, old)| self.visit(walk, new, old));
                        messages.extend(place.map(|place| (name.clone(), place)));
                    }
                    tool_changes(new, old)
                }
                (Some(_), None) => vec![(Kind::ToolAdded, String::new())],
                (None, Some(_)) => vec![(Kind::ToolRemoved, String::new())],
                _ => Vec::new(),
            };
            for (kind, detail) in changes {
                let address = format!("{MANIFEST}#/tools{}", segment(name));
                walk.record(address, kind, detail).tool = Some(name.clone());
            }
        }
        messages
    }

    /// The schemas of task results that are not their tool's response. Earlier manifests list none.
    fn task_results(&self, walk: &mut Walk) {
        let (newer, older) = (self.matcher.source, self.matcher.target);
        let [new, old] = [newer, older].map(|release| {
            &release
                .manifest
                .task_result_resolution
                .terminal_schema_overrides
        });
        for (task, path) in old {
            let detail = match new.get(task) {
                Some(successor) if successor != path => format!("{path} -> {successor}"),
                None => format!("no longer {path}"),
                _ => continue,
            };
            let address = format!(
                "{MANIFEST}#/task_result_resolution/terminal_schema_overrides{}",
                segment(task)
            );
            walk.record(address, Kind::ToolChanged, detail);
        }
    }
}

fn tool_changes(new: &Tool, old: &Tool) -> Vec<(Kind, String)> {
    let mut changes = Vec::new();
    if new.mutating != old.mutating {
        changes.push((
            Kind::ToolChanged,
            format!("mutating {} -> {}", old.mutating, new.mutating),
        ));
    }
    if new.protocol != old.protocol {
        changes.push((
            Kind::ToolChanged,
            format!("protocol {} -> {}", old.protocol, new.protocol),
        ));
    }
    for direction in Direction::ALL {
        let Direction::Async(status) = direction else {
            continue;
        };
        match (new.schema(direction), old.schema(direction)) {
            (Some(_), None) => changes.push((Kind::MessageAdded, status.to_owned())),
            (None, Some(_)) => changes.push((Kind::ToolChanged, format!("no {status} response"))),
            _ => {}
        }
    }
    changes
}
