//! The lock file: which exact patch stands behind each release, because patches change the wire.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, files};
use crate::bundle::tarball::sha256;
use crate::bundle::{Bundle, Trust};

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
    #[serde(default)]
    trust: Level,
    #[serde(skip_serializing_if = "Option::is_none")]
    tarball_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signer: Option<String>,
    /// Apart from `trust`, so that nobody takes `signed` for more than was checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    log_inclusion: Option<LogInclusion>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Level {
    Signed,
    ChecksumOnly,
    #[default]
    Unverified,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
enum LogInclusion {
    /// The published sidecars hold no log entry.
    Unproved,
}

impl Entry {
    /// Describes the `files` that were made from `bundle`.
    pub fn new(bundle: &Bundle, origin: String, files: &BTreeMap<String, String>) -> Self {
        let (trust, signer) = match &bundle.trust {
            Trust::Signed { signer } => (Level::Signed, Some(signer.clone())),
            Trust::Checksum => (Level::ChecksumOnly, None),
            Trust::Unverified => (Level::Unverified, None),
        };
        Self {
            version: bundle.tree.version.to_string(),
            origin,
            sha256: digest(files),
            trust,
            tarball_sha256: bundle.sha256.clone(),
            log_inclusion: signer.is_some().then_some(LogInclusion::Unproved),
            signer,
        }
    }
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
        .map(|(path, text)| format!("{}  {path}\n", sha256(text.as_bytes())));
    sha256(lines.collect::<String>().as_bytes())
}
