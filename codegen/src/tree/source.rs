//! Where a schema tree's files are, so that a folder and a tarball are read by the same code.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::{Result, files};

pub(crate) trait Source {
    fn is_folder(&self, path: &Path) -> bool;

    /// A folder's entries with their names, sorted, without the hidden ones.
    fn list(&self, folder: &Path) -> Result<Vec<(String, PathBuf)>>;

    /// Reads JSON with its members sorted.
    fn read_json(&self, path: &Path) -> Result<Value>;
}

/// The file system.
pub(super) struct Disk;

impl Source for Disk {
    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn list(&self, folder: &Path) -> Result<Vec<(String, PathBuf)>> {
        files::list(folder)
    }

    fn read_json(&self, path: &Path) -> Result<Value> {
        files::read_json(path)
    }
}
