use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::changes::ChangesFile;
use crate::diff::Hop;
use crate::emit;
use crate::error::{Error, Result};
use crate::graph::{Graph, Release};
use crate::tree::Tree;

/// What a build script asks the generator for. The [crate documentation](crate) has an example.
#[derive(Clone, Debug, Default)]
pub struct Config {
    releases: Vec<PathBuf>,
    changes: Vec<PathBuf>,
    out_dir: Option<PathBuf>,
}

impl Config {
    /// A configuration with no releases yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a release: a schema tree, or an unpacked release that holds one in `schemas/`.
    ///
    /// Releases may come in any order. Adjacent minors are joined by a hop.
    pub fn release(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.releases.push(path.as_ref().to_owned());
        self
    }

    /// Adds a changes file of your own, after the built-in ones.
    pub fn changes(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.changes.push(path.as_ref().to_owned());
        self
    }

    /// Sets the folder to write to. The default is the build script's `OUT_DIR`.
    pub fn out_dir(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(path.as_ref().to_owned());
        self
    }

    /// Writes `adcp.rs`, and tells Cargo to run the build script again when an input changes.
    ///
    /// # Errors
    ///
    /// An input cannot be read, a schema uses a keyword that is not supported, or a changes file
    /// names something that its releases lack. The error names the file and the place in it.
    pub fn generate(&self) -> Result<(), Error> {
        let out_dir = self
            .out_dir
            .clone()
            .or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let out_dir = out_dir.ok_or_else(|| {
            Error::new(
                "OUT_DIR",
                "not set; outside a build script, call `Config::out_dir`",
            )
        })?;
        for path in self.releases.iter().chain(&self.changes) {
            // A line break in a path would start a directive of its own.
            println!(
                "cargo::rerun-if-changed={}",
                path.display().to_string().replace(['\n', '\r'], "?")
            );
        }

        let (graph, releases) = self.load_releases()?;
        let changes = self.load_changes()?;
        let source = emit::emit(&graph, &releases, &hops(&releases, &changes)?, &changes)?;

        let (staged, path) = (out_dir.join("adcp.rs.partial"), out_dir.join("adcp.rs"));
        fs::write(&staged, source)
            .and_then(|()| fs::rename(&staged, &path))
            .map_err(Error::in_file(&path))
    }

    /// Stable releases come first, in ascending order, so that every hop joins two neighbours.
    pub(crate) fn load_releases(&self) -> Result<(Graph, Vec<Release>)> {
        let mut trees = self
            .releases
            .iter()
            .map(|path| Tree::read(path))
            .collect::<Result<Vec<_>>>()?;
        if trees.is_empty() {
            return Err(Error::new(
                "Config",
                "there is nothing to generate; call `Config::release`",
            ));
        }
        trees.sort_by_key(|tree| (tree.version.prerelease.is_some(), tree.version.clone()));
        let mut graph = Graph::default();
        let mut releases = Vec::<Release>::new();
        for tree in &trees {
            if let Some(twin) = releases
                .iter()
                .find(|known| known.version.identifier() == tree.version.identifier())
            {
                return Err(Error::new(
                    &tree.version,
                    format!("{} is the same release; keep one of the two", twin.version),
                ));
            }
            releases.push(graph.add(tree)?);
        }
        Ok((graph, releases))
    }

    fn load_changes(&self) -> Result<Vec<ChangesFile>> {
        let mut files = ChangesFile::built_in()?;
        for path in &self.changes {
            files.push(ChangesFile::read(path)?);
        }
        Ok(files)
    }
}

pub(crate) fn hops<'a>(
    releases: &'a [Release],
    changes: &'a [ChangesFile],
) -> Result<Vec<Hop<'a>>> {
    let neighbours = releases.iter().zip(releases.iter().skip(1));
    let adjacent = neighbours.filter(|(older, newer)| newer.version.follows(&older.version));
    adjacent
        .map(|(older, newer)| {
            let changes: Vec<_> = changes
                .iter()
                .filter(|file| file.applies_to(older, newer))
                .collect();
            changes
                .iter()
                .try_for_each(|file| file.check(older, newer))?;
            Ok(Hop {
                older,
                newer,
                changes,
            })
        })
        .collect()
}
