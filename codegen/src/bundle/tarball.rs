//! A published tarball and its sidecars. Its bytes are read once, checked, and only then unpacked.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};

use super::archive::Archive;
use super::{Policy, SIDECARS, Trust, checksum, sidecar, sigstore};
use crate::base::{Error, Result};

pub(crate) const MAX_TARBALL_BYTES: u64 = 128 << 20;
pub(crate) const MAX_SIDECAR_BYTES: u64 = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(crate) struct Tarball {
    /// Its path or URL, for errors.
    name: PathBuf,
    pub bytes: Vec<u8>,
    pub sha256: String,
    /// In the order of [`SIDECARS`].
    pub sidecars: [Option<Vec<u8>>; 3],
}

impl Tarball {
    pub fn new(name: &Path, bytes: Vec<u8>, sidecars: [Option<Vec<u8>>; 3]) -> Self {
        Self {
            name: name.to_owned(),
            sha256: sha256(&bytes),
            bytes,
            sidecars,
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_at_most(path, MAX_TARBALL_BYTES)?;
        let [checksum, signature, certificate] =
            SIDECARS.map(|kind| read_sidecar(&sidecar(path, kind)));
        Ok(Self::new(
            path,
            bytes,
            [checksum?, signature?, certificate?],
        ))
    }

    pub fn open(&self, policy: Policy) -> Result<(Trust, Archive)> {
        if !self.bytes.starts_with(&GZIP_MAGIC) {
            return Err(self.error(
                "this is not a gzipped tarball; \
                 give a release's .tgz, an unpacked release or a schema tree",
            ));
        }
        let trust = self.verify()?;
        match trust {
            Trust::Checksum | Trust::Unverified if policy.require_signature => Err(self.error(
                "a signature is required, and it has no .sig and .crt beside it; \
                 add them, or choose a release that was signed",
            )),
            Trust::Unverified if !policy.allow_unverified => Err(self.error(
                "it has no .sha256 and no signature beside it; add the published ones, or accept \
                 it with `--allow-unverified` (in a build script, `Config::allow_unverified`)",
            )),
            _ => Ok((trust, Archive::unpack(&self.name, &self.bytes)?)),
        }
    }

    /// Every sidecar that is present must hold, whatever the policy.
    fn verify(&self) -> Result<Trust> {
        let [checksum, signature, certificate] = &self.sidecars;
        if let Some(checksum) = checksum {
            let expected = checksum::parse(&sidecar(&self.name, "sha256"), checksum)?;
            if expected != self.sha256 {
                return Err(self.error(format!(
                    "its SHA-256 is {}, but its .sha256 says {expected}; download both again",
                    self.sha256
                )));
            }
        }
        let lone = |present, absent| {
            self.error(format!(
                "it has a .{present} but no .{absent}, and a signature needs both; \
                 add the published .{absent}"
            ))
        };
        match (signature, certificate) {
            (Some(signature), Some(certificate)) => {
                // Either may have been saved with a byte-order mark, or as UTF-16.
                let [signature, certificate] =
                    [signature, certificate].map(|bytes| encoding_rs::UTF_8.decode(bytes).0);
                let (signature, certificate) = (signature.as_bytes(), certificate.as_bytes());
                let signer = sigstore::production_root()
                    .and_then(|root| sigstore::verify(&root, &self.bytes, signature, certificate))
                    .map_err(|cause| self.error(cause))?;
                Ok(Trust::Signed { signer })
            }
            (Some(_), None) => Err(lone("sig", "crt")),
            (None, Some(_)) => Err(lone("crt", "sig")),
            (None, None) if checksum.is_some() => Ok(Trust::Checksum),
            (None, None) => Ok(Trust::Unverified),
        }
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(self.name.display(), cause)
    }
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(digest(&SHA256, bytes).as_ref())
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|b| format!("{b:02x}")).collect()
}

/// A sidecar that exists but cannot be read, such as a broken link, must not pass for absent.
fn read_sidecar(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        _ => read_at_most(path, MAX_SIDECAR_BYTES).map(Some),
    }
}

pub(crate) fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !fs::metadata(path).map_err(Error::in_file(path))?.is_file() {
        return Err(Error::new(path.display(), "this is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(Error::in_file(path))?;
    if bytes.len() as u64 > limit {
        return Err(Error::new(path.display(), over_limit(limit)));
    }
    Ok(bytes)
}

pub(crate) fn over_limit(limit: u64) -> String {
    let size = match limit >> 20 {
        0 => format!("{} KiB", limit >> 10),
        mebibytes => format!("{mebibytes} MiB"),
    };
    format!("it is over the limit of {size}; check that it is the published file")
}
