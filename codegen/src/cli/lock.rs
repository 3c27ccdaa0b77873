//! The lock file: which exact patch stands behind each release, because patches change the wire.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::files;

pub(super) const FILE_NAME: &str = "lock.json";
const FORMAT: u32 = 1;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lock {
    format: u32,
    pub releases: BTreeMap<String, Entry>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub version: String,
    pub origin: String,
    pub sha256: String,
}

impl Lock {
    pub fn read_or_default(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self {
                format: FORMAT,
                releases: BTreeMap::new(),
            });
        }
        let json = files::read_json(path)?;
        if json["format"] != FORMAT {
            let cause = format!(
                "this version reads lock format {FORMAT}, not {}; update adcp-codegen",
                json["format"]
            );
            return Err(Error::new(path.display(), cause));
        }
        Self::deserialize(json).map_err(Error::in_file(path))
    }
}

/// The SHA-256 of what `sha256sum` prints for the files, in byte order of their paths.
pub(super) fn digest(files: &BTreeMap<String, String>) -> String {
    let lines = files
        .iter()
        .map(|(path, text)| format!("{}  {path}\n", sha256(text)));
    sha256(&lines.collect::<String>())
}

fn sha256(text: &str) -> String {
    Sha256::digest(text)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
