//! Follows a crate's modules from `lib.rs`, and judges each path that they mention.

use std::collections::{BTreeMap, BTreeSet};

use crate::paths::{self, Mention, Scope};

/// Each line names a file, what it mentions, and the rule that this breaks.
pub fn faults(layers: &Layers, sources: &Sources) -> BTreeSet<String> {
    let mut faults = BTreeSet::new();
    let mut unread: BTreeSet<&String> = sources.keys().collect();
    let mut top_modules = BTreeSet::new();
    let mut pending = vec![("lib.rs".to_owned(), Scope::default())];

    while let Some((file, scope)) = pending.pop() {
        unread.remove(&file);
        let syntax = syn::parse_file(&sources[&file]);
        let syntax = syntax.unwrap_or_else(|error| panic!("{file} does not parse: {error}"));
        let found = paths::find(&syntax, scope);

        for module in found.modules {
            let path = module.scope.module.join("/");
            if module.scope.module.len() == 1 {
                if layers.rank(&path).is_none() {
                    faults.insert(format!("{file}: `mod {path}` has no rank"));
                }
                top_modules.insert(path.clone());
            }
            if !module.is_inline {
                let mut files = [format!("{path}.rs"), format!("{path}/mod.rs")].into_iter();
                let own = files.find(|file| sources.contains_key(file));
                let own = own.unwrap_or_else(|| panic!("{file}: `{path}` has no file of its name"));
                pending.push((own, module.scope));
            }
        }
        for mention in found.mentions {
            if let Some(rule) = broken_rule(layers, &top_modules, &mention) {
                faults.insert(format!("{file}: `{}` {rule}", mention.path.join("::")));
            }
        }
    }
    for file in unread {
        faults.insert(format!("{file}: no `mod` declares it, so it has no rank"));
    }
    faults
}

/// The text of each file, by its path under `src`.
pub type Sources = BTreeMap<String, String>;

pub struct Layers {
    /// The top-level modules of each rank, from rank 1 up. A name may wait here for its module.
    pub ranks: &'static [&'static [&'static str]],
    pub may_use_tokio: &'static [&'static str],
}

impl Layers {
    fn rank(&self, module: &str) -> Option<usize> {
        let index = self.ranks.iter().position(|rank| rank.contains(&module))?;
        Some(index + 1)
    }
}

fn broken_rule(layers: &Layers, top_modules: &BTreeSet<String>, at: &Mention) -> Option<String> {
    let importer = at.scope.module.first();
    if at.path[0] == "tokio" || at.path[0].starts_with("tokio_") {
        let may = importer.is_some_and(|name| layers.may_use_tokio.contains(&name.as_str()));
        return (!may && !at.scope.is_test).then(|| "is tokio, in a layer without I/O".to_owned());
    }

    // `lib.rs` itself stands above every rank.
    let importer = importer?;
    let target = resolve(&at.scope.module, &at.path)?;
    let Some(imported) = target.first().filter(|name| top_modules.contains(*name)) else {
        return Some("goes through lib.rs, which hides its layer".to_owned());
    };
    let (own, other) = (layers.rank(importer)?, layers.rank(imported)?);
    (imported != importer && other >= own)
        .then(|| format!("is in `{imported}`, of rank {other}, and `{importer}` has rank {own}"))
}

/// The path from the crate's root, or `None` if it starts at a local name or another crate.
fn resolve(module: &[String], path: &[String]) -> Option<Vec<String>> {
    if !matches!(path[0].as_str(), "crate" | "self" | "super") {
        return None;
    }
    let mut target = module.to_vec();
    for segment in path {
        match segment.as_str() {
            "crate" => target.clear(),
            "super" => drop(target.pop()),
            "self" => {}
            _ => target.push(segment.clone()),
        }
    }
    Some(target)
}
