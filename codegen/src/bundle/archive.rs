//! Unpacks a tarball's schemas into memory. Nothing of an archive is ever written as it came.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use serde_json::Value;
use tar::EntryType;

use crate::base::{Error, Result, printable};
use crate::tree::{DERIVED_FOLDERS, MANIFEST, Source};

/// The schemas of 3.2 come to about 125 MiB, nearly all of it derived copies that are skipped.
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
const MAX_ENTRIES: usize = 50_000;
/// The schemas that are kept come to under 8 MiB in release 3.2.
const MAX_KEPT_BYTES: u64 = 64 << 20;
const MAX_FILE_BYTES: u64 = 16 << 20;
/// The `tar` crate holds an entry's long name and extended headers in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;
const MAX_PATH_BYTES: usize = 512;

pub(crate) struct Archive {
    /// `<tarball>/adcp-V/schemas`. Paths start with the tarball's so that errors name it.
    pub root: PathBuf,
    /// V, on which the top folder and the manifest agree.
    pub version: String,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Archive {
    pub fn unpack(name: &Path, gzip: &[u8]) -> Result<Self> {
        let (version, files) = read_entries(gzip).map_err(|cause| {
            let cause = printable(cause);
            let cause = format!("cannot unpack it: {cause}; use the tarball as it was published");
            Error::new(name.display(), cause)
        })?;
        let root = name.join(format!("adcp-{version}/schemas"));
        let files = files.into_iter();
        let archive = Self {
            files: files.map(|(path, file)| (root.join(path), file)).collect(),
            root,
            version,
        };
        archive.check()?;
        Ok(archive)
    }

    fn check(&self) -> Result<()> {
        if let Some(path) = self.files.keys().find(|path| self.is_folder(path)) {
            let cause = "this is both a file and a folder; use the tarball as it was published";
            return Err(Error::new(path.display(), cause));
        }
        let manifest = self.root.join(MANIFEST);
        if ["3.0.0", "3.0.1", "3.0.2", "3.0.3"].contains(&&*self.version)
            && !self.files.contains_key(&self.root.join(MANIFEST))
        {
            let cause = "this bundle has no schema manifest; 3.0.4 is the oldest that can be read";
            return Err(Error::new(self.root.display(), cause));
        }
        let declared = &self.read_json(&manifest)?["adcp_version"];
        if *declared != self.version {
            let cause = format!(
                "`adcp_version` is {declared}, but the top folder is adcp-{}; \
                 use the tarball as it was published",
                self.version
            );
            return Err(Error::new(manifest.display(), cause));
        }
        Ok(())
    }

    /// Paths sort by component, so a folder's files lie together.
    fn files_under<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.files
            .range(folder.to_owned()..)
            .map_while(move |(path, _)| path.strip_prefix(folder).ok())
            .filter(|rest| !rest.as_os_str().is_empty())
    }
}

impl Source for Archive {
    fn is_folder(&self, path: &Path) -> bool {
        self.files_under(path).next().is_some()
    }

    fn list(&self, folder: &Path) -> Result<Vec<(String, PathBuf)>> {
        let names: BTreeSet<_> = self
            .files_under(folder)
            .filter_map(|rest| rest.iter().next()?.to_str())
            .collect();
        let entry = |name: &str| (name.to_owned(), folder.join(name));
        Ok(names.into_iter().map(entry).collect())
    }

    fn read_json(&self, path: &Path) -> Result<Value> {
        let bytes = self.files.get(path).ok_or_else(|| {
            let cause =
                "the tarball lacks this file; give the tarball of an AdCP 3 release or later";
            Error::new(path.display(), cause)
        })?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut value: Value = serde_json::from_slice(json).map_err(Error::in_file(path))?;
        value.sort_all_objects();
        Ok(value)
    }
}

/// Checks every entry. Returns V, and the files worth keeping by path from `adcp-V/schemas/`.
fn read_entries(gzip: &[u8]) -> io::Result<(String, BTreeMap<String, Vec<u8>>)> {
    let header_allowance = Cell::new(None);
    let mut tar = tar::Archive::new(Metered {
        inner: MultiGzDecoder::new(gzip),
        total: 0,
        header_allowance: &header_allowance,
    });
    let mut entries = tar.entries()?;
    let mut version = None::<String>;
    let mut files = BTreeMap::new();
    let mut folded_paths = BTreeSet::new();
    let mut kept_bytes = 0;

    for count in 1.. {
        header_allowance.set(Some(MAX_HEADER_BYTES));
        let entry = entries.next().transpose()?;
        header_allowance.set(None);
        let Some(mut entry) = entry else { break };
        if count > MAX_ENTRIES {
            return Err(refusal(format!("it has over {MAX_ENTRIES} entries")));
        }
        if entry.size() > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }

        let (kind, path) = (entry.header().entry_type(), entry.path_bytes().into_owned());
        if let Some(kept) = place(kind, &path, &mut version)? {
            if entry.size() > MAX_FILE_BYTES {
                let limit = MAX_FILE_BYTES >> 20;
                return Err(refusal(format!("`{kept}` is over {limit} MiB")));
            }
            kept_bytes += entry.size();
            if kept_bytes > MAX_KEPT_BYTES {
                let limit = MAX_KEPT_BYTES >> 20;
                return Err(refusal(format!("its schemas come to over {limit} MiB")));
            }
            // Some file systems would take two spellings for one file.
            if !folded_paths.insert(kept.to_lowercase()) {
                return Err(refusal(format!("it holds `{kept}` twice")));
            }
            entry.read_to_end(files.entry(kept).or_default())?;
        }
        io::copy(&mut entry, &mut io::sink())?;
    }
    // The gzip checksum comes last, and shows a download that was cut short.
    io::copy(&mut tar.into_inner(), &mut io::sink())?;
    Ok((version.ok_or_else(|| refusal("it is empty"))?, files))
}

/// Refuses an entry that is out of place. For a file worth keeping, returns its path in the tree.
fn place(kind: EntryType, path: &[u8], version: &mut Option<String>) -> io::Result<Option<String>> {
    // `git archive` starts with a comment in one of these.
    if kind == EntryType::XGlobalHeader {
        return Ok(None);
    }
    if path.len() > MAX_PATH_BYTES {
        return Err(refusal(format!("a path is over {MAX_PATH_BYTES} bytes")));
    }
    let refuse = |why: &str| {
        Err(refusal(format!(
            "`{}` {why}",
            String::from_utf8_lossy(path)
        )))
    };
    // Backslashes and colons lead elsewhere on Windows.
    let is_odd = |c: char| c.is_control() || c == '\\' || c == ':';
    let Some(path) = str::from_utf8(path).ok().filter(|p| !p.contains(is_odd)) else {
        return refuse("is not a portable path");
    };
    let names: Vec<_> = path.split('/').filter(|n| !["", "."].contains(n)).collect();
    if path.starts_with('/') || names.contains(&"..") {
        return refuse("leaves the release's folder");
    }
    match kind {
        EntryType::Directory if names.is_empty() => return Ok(None),
        EntryType::Directory | EntryType::Regular => {}
        // No release has a link, and a chain of harmless ones can still lead outside.
        EntryType::Symlink | EntryType::Link => return refuse("is a link"),
        _ => return refuse("is neither a file nor a folder"),
    }
    let Some(claimed) = names.first().and_then(|top| top.strip_prefix("adcp-")) else {
        return refuse("is outside a folder named adcp-VERSION/");
    };
    let version = version.get_or_insert_with(|| claimed.to_owned());
    if version != claimed {
        return refuse(&format!("is outside adcp-{version}/"));
    }
    Ok(match &names[..] {
        [_, "schemas", inside @ ..] if kind.is_file() && is_worth_keeping(inside) => {
            Some(inside.join("/"))
        }
        _ => None,
    })
}

/// Of the derived copies, only the manifests of the MCP profiles are ever read.
fn is_worth_keeping(names: &[&str]) -> bool {
    let (Some(top), Some(file)) = (names.first(), names.last()) else {
        return false;
    };
    file.ends_with(".json")
        && !names.iter().any(|name| name.starts_with('.'))
        && (!DERIVED_FOLDERS.contains(top) || *file == MANIFEST)
}

/// Counts what gzip really yields, whatever the headers claim.
struct Metered<'a, R> {
    inner: R,
    total: u64,
    /// What the headers of the next entry may still take. `None` inside an entry.
    header_allowance: &'a Cell<Option<u64>>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.total += length as u64;
        if self.total > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }
        if let Some(allowance) = self.header_allowance.get() {
            let left = allowance.checked_sub(length as u64).ok_or_else(|| {
                let limit = MAX_HEADER_BYTES >> 10;
                refusal(format!("an entry's headers are over {limit} KiB"))
            })?;
            self.header_allowance.set(Some(left));
        }
        Ok(length)
    }
}

fn too_large() -> io::Error {
    refusal(format!(
        "it unpacks to over {} MiB",
        MAX_UNPACKED_BYTES >> 20
    ))
}

fn refusal(cause: impl Into<String>) -> io::Error {
    io::Error::other(cause.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_stream_stops_at_the_limit() {
        let mut stream = Metered {
            inner: io::repeat(0),
            total: 0,
            header_allowance: &Cell::new(None),
        };
        let error = io::copy(&mut stream, &mut io::sink()).unwrap_err();
        assert_eq!(error.to_string(), "it unpacks to over 512 MiB");
        assert!(stream.total < MAX_UNPACKED_BYTES + (1 << 20));
    }
}
