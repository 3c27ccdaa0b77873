//! Writes one release into the schemas folder, whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::lock::{self, Entry, Lock};
use crate::error::{Error, Result};
use crate::files;
use crate::graph::Graph;
use crate::tree::{MANIFEST, PROFILES, Tree};

/// Tool names, by MCP revision and profile.
type Profiles = BTreeMap<String, BTreeMap<String, Vec<String>>>;

/// Returns a line that says what was imported.
pub(super) fn import(source: &Path, into: &Path, origin: Option<String>) -> Result<String> {
    let tree = Tree::read(source)?;
    // Nothing is written for a tree that the build would refuse.
    Graph::default().add(&tree)?;
    let contents = contents(&tree, &read_profiles(&Tree::root(source)?)?)?;

    let release = tree.version.release();
    let mut lock = Lock::read_or_default(&into.join(lock::FILE_NAME))?;
    let entry = Entry {
        version: tree.version.to_string(),
        origin: origin.unwrap_or_else(|| folder_name(source)),
        sha256: lock::digest(&contents),
    };
    lock.releases.insert(release.clone(), entry);
    install(into, &release, &contents, &pretty(&lock)?)?;

    Ok(format!(
        "Imported {} into {}: {} schemas, {} tools",
        tree.version,
        into.join(release).display(),
        tree.schemas.len(),
        tree.manifest.tools.len()
    ))
}

fn contents(tree: &Tree, profiles: &Profiles) -> Result<BTreeMap<String, String>> {
    let mut contents = BTreeMap::from([(MANIFEST.to_owned(), pretty(&tree.manifest_json)?)]);
    if !profiles.is_empty() {
        contents.insert(PROFILES.to_owned(), pretty(profiles)?);
    }
    for (path, schema) in &tree.schemas {
        contents.insert(path.clone(), pretty(schema)?);
    }
    Ok(contents)
}

/// Reads the profiles of a published tree, or of one that was imported before.
fn read_profiles(root: &Path) -> Result<Profiles> {
    #[derive(Deserialize)]
    struct Profile {
        tools: BTreeMap<String, serde::de::IgnoredAny>,
    }

    let imported = root.join(PROFILES);
    if imported.is_file() {
        return Profiles::deserialize(files::read_json(&imported)?)
            .map_err(Error::in_file(&imported));
    }
    let subfolders = |path: &Path| {
        if path.is_dir() {
            files::list(path)
        } else {
            Ok(Vec::new())
        }
    };
    let mut profiles = Profiles::new();
    for (revision, folder) in subfolders(&root.join("mcp"))? {
        for (name, folder) in subfolders(&folder.join("profiles"))? {
            let path = folder.join(MANIFEST);
            if path.is_file() {
                let profile = Profile::deserialize(files::read_json(&path)?)
                    .map_err(Error::in_file(&path))?;
                profiles
                    .entry(revision.clone())
                    .or_default()
                    .insert(name, profile.tools.into_keys().collect());
            }
        }
    }
    Ok(profiles)
}

/// Stages everything beside its destination, then swaps it in by renaming.
fn install(
    into: &Path,
    release: &str,
    contents: &BTreeMap<String, String>,
    lock: &str,
) -> Result<()> {
    fs::create_dir_all(into).map_err(Error::in_file(into))?;
    let staging = tempfile::Builder::new()
        .prefix(".import")
        .tempdir_in(into)
        .map_err(Error::in_file(into))?;
    let [new, old, new_lock] =
        ["new", "old", lock::FILE_NAME].map(|name| staging.path().join(name));
    for (path, text) in contents {
        write(&new.join(path), text)?;
    }
    write(&new_lock, lock)?;

    let destination = into.join(release);
    let mut moves = vec![
        (new, destination.clone()),
        (new_lock, into.join(lock::FILE_NAME)),
    ];
    if destination.exists() {
        moves.insert(0, (destination, old));
    }
    for (done, (from, to)) in moves.iter().enumerate() {
        if let Err(cause) = fs::rename(from, to) {
            let mut undo = moves[..done].iter().rev();
            if undo
                .try_for_each(|(from, to)| fs::rename(to, from))
                .is_err()
            {
                let kept = staging.keep();
                return Err(Error::new(
                    to.display(),
                    format!("{cause}; the old files are in {}", kept.display()),
                ));
            }
            return Err(Error::new(to.display(), cause));
        }
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    let created = path.parent().map_or(Ok(()), fs::create_dir_all);
    created
        .and_then(|()| fs::write(path, text))
        .map_err(Error::in_file(path))
}

fn pretty(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value);
    json.map(|json| json + "\n")
        .map_err(|cause| Error::new("import", cause))
}

/// Only the last component: the lock file is shared, and a whole path means nothing elsewhere.
fn folder_name(source: &Path) -> String {
    let path = fs::canonicalize(source).unwrap_or_else(|_| source.to_owned());
    format!(
        "the folder {}",
        path.file_name().unwrap_or_default().to_string_lossy()
    )
}
