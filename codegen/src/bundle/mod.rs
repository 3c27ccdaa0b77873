//! A release as it reaches us: a folder, or a tarball that is checked before it is unpacked.

#[cfg(feature = "verify")]
pub(crate) mod archive;
#[cfg(feature = "verify")]
pub(crate) mod checksum;
#[cfg(feature = "cli")]
pub(crate) mod install;
#[cfg(feature = "verify")]
mod sigstore;
#[cfg(feature = "verify")]
pub(crate) mod tarball;
mod trust;

use std::path::{Path, PathBuf};

pub(crate) use self::trust::{Policy, Trust};
use crate::base::{Error, Result, printable};
use crate::tree::Tree;

/// Where an import stages its files, inside the folder that holds the releases.
const STAGING: &str = ".import";
/// The new lock file waits in the staging folder for exactly as long as folders are being swapped.
const STAGED_LOCK: &str = "lock.json";

/// What follows a tarball's name in those of its checksum, signature and certificate.
pub(crate) const SIDECARS: [&str; 3] = ["sha256", "sig", "crt"];

pub(crate) struct Bundle {
    pub tree: Tree,
    pub trust: Trust,
    /// The digest of the tarball. A folder has none.
    pub sha256: Option<String>,
}

/// Reads a tarball, an unpacked release or a schema tree.
pub(crate) fn open(path: &Path, policy: Policy) -> Result<Bundle> {
    if is_tarball(path) {
        open_tarball(path, policy)
    } else {
        open_folder(path, policy)
    }
}

/// Reads a release, and tells Cargo about a tarball's sidecars and how far it can be trusted.
pub(crate) fn open_for_cargo(path: &Path, policy: Policy) -> Result<Tree> {
    let bundle = open(path, policy)?;
    if bundle.sha256.is_some() {
        // Cargo reruns a build script every time if it watches a file that does not exist.
        let sidecars = SIDECARS.map(|kind| sidecar(path, kind));
        for sidecar in sidecars.iter().filter(|sidecar| sidecar.exists()) {
            println!("cargo::rerun-if-changed={}", printable(sidecar.display()));
        }
        let directive = match bundle.trust {
            Trust::Signed { .. } => "trust: ",
            Trust::Checksum | Trust::Unverified => "cargo::warning=",
        };
        for line in bundle.trust.explanation() {
            println!("{directive}{}: {line}", printable(path.display()));
        }
    }
    Ok(bundle.tree)
}

fn is_tarball(path: &Path) -> bool {
    let named_so = path
        .extension()
        .is_some_and(|end| end == "tgz" || end == "gz");
    path.is_file() || (named_so && !path.is_dir())
}

fn open_folder(path: &Path, policy: Policy) -> Result<Bundle> {
    if let Some(releases) = path.parent()
        && releases.join(STAGING).join(STAGED_LOCK).exists()
    {
        let cause = "an import into this folder was interrupted; run `adcp-codegen import` again";
        return Err(Error::new(releases.display(), cause));
    }
    if policy.require_signature {
        let cause = "a signature is required, and a folder has none; \
                     give the published tarball, with its .sig and .crt beside it";
        return Err(Error::new(path.display(), cause));
    }
    Ok(Bundle {
        tree: Tree::read(path)?,
        trust: Trust::Unverified,
        sha256: None,
    })
}

#[cfg(feature = "verify")]
fn open_tarball(path: &Path, policy: Policy) -> Result<Bundle> {
    let tarball = tarball::Tarball::read(path)?;
    let (trust, archive) = tarball.open(policy)?;
    Ok(Bundle {
        tree: Tree::read_from(&archive, &archive.root)?,
        trust,
        sha256: Some(tarball.sha256),
    })
}

#[cfg(not(feature = "verify"))]
fn open_tarball(path: &Path, _: Policy) -> Result<Bundle> {
    let cause = "reading a tarball needs the `verify` feature of adcp-codegen; \
                 enable it under [build-dependencies], or give an unpacked release";
    Err(Error::new(path.display(), cause))
}

pub(crate) fn sidecar(tarball: &Path, kind: &str) -> PathBuf {
    tarball.with_added_extension(kind)
}
