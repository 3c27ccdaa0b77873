//! Builds small tarballs, and runs the command.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use tar::{Builder, EntryType, Header};

/// A tar stream under construction. It takes paths that the `tar` crate would refuse to write.
pub struct Tar(pub Builder<Vec<u8>>);

impl Tar {
    /// A release with one tool, under `adcp-<folder>/`.
    pub fn release_in(folder: &str, version: &str) -> Self {
        let tool = json!({"protocol": "p", "mutating": true, "request_schema": "a.json", "response_schema": "a.json"});
        let manifest = json!({"adcp_version": version, "tools": {"act": tool}});
        let root = format!("adcp-{folder}/schemas");
        Self(Builder::new(Vec::new()))
            .entry(EntryType::Directory, &format!("adcp-{folder}/"), 0, b"")
            .file(&format!("{root}/manifest.json"), manifest.to_string())
            .file(&format!("{root}/a.json"), r#"{"type": "object"}"#)
    }

    pub fn release(version: &str) -> Self {
        Self::release_in(version, version)
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        let contents = contents.as_ref();
        self.entry(EntryType::Regular, path, contents.len() as u64, contents)
    }

    pub fn entry(mut self, kind: EntryType, path: &str, size: u64, contents: &[u8]) -> Self {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        if kind.is_symlink() || kind.is_hard_link() {
            header.set_link_name("../../outside").unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(0o755);
        header.set_size(size);
        header.set_cksum();
        self.0.append(&header, contents).unwrap();
        self
    }

    pub fn gzip(self) -> Vec<u8> {
        gzip(&self.0.into_inner().unwrap())
    }
}

/// Stores without compressing, which is quick in a debug build.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn sha256(bytes: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
    let pairs = digest.as_ref().iter().map(|byte| format!("{byte:02x}"));
    pairs.collect()
}

/// What a `.sha256` holds.
pub fn checksum(bytes: &[u8]) -> String {
    format!("{}  release.tgz\n", sha256(bytes))
}

/// A published file, from the folder that `ADCP_BUNDLES` names.
pub fn published(name: &str) -> Vec<u8> {
    let folder = env::var_os("ADCP_BUNDLES").expect("set ADCP_BUNDLES to the bundles' folder");
    fs::read(Path::new(&folder).join(name)).unwrap()
}

/// Runs the command in `folder`. Returns its output and its messages, or the messages of a refusal.
pub fn run(folder: &Path, arguments: &[&str]) -> Result<(String, String), String> {
    let output = Command::new(env!("CARGO_BIN_EXE_adcp-codegen"))
        .args(arguments)
        .current_dir(folder)
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert!(!stderr.contains('\u{1b}'), "{stderr:?}");
    match output.status.code() {
        Some(0) => Ok((stdout, stderr)),
        Some(1 | 2) if stdout.is_empty() => Err(stderr),
        _ => panic!("{}: {stdout}{stderr}", output.status),
    }
}

/// Everything under a folder, hidden or empty too, by its path from there.
pub fn snapshot(root: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let mut found = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let relative = path.strip_prefix(root).unwrap().to_owned();
            found.insert(relative, fs::read(&path).ok());
            if path.is_dir() {
                folders.push(path);
            }
        }
    }
    found
}
