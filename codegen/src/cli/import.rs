//! Writes one release into the schemas folder, whole or not at all.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::lock::{self, Entry, Lock};
use crate::base::{Error, Result, printable};
use crate::bundle::install::Releases;
use crate::bundle::{self, Bundle, Policy, Trust};
use crate::graph::Graph;
use crate::tree::{DIGESTS, MANIFEST, PROFILES, Tree};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  adcp-codegen import ~/Downloads/3.2.7.tgz --require-signature
  adcp-codegen import ~/Downloads/adcp-3.2.7")]
pub(super) struct Args {
    /// A tarball with its .sha256, .sig and .crt beside it, an unpacked release, or a schema tree
    #[arg(value_name = "PATH")]
    source: PathBuf,
    /// The folder that holds the releases and the lock file
    #[arg(long, value_name = "DIR", default_value = "schemas")]
    into: PathBuf,
    /// Where the release came from, for the lock file [default: the name of its file or folder]
    #[arg(long, value_name = "TEXT")]
    origin: Option<String>,
    /// Refuse anything but a tarball that the protocol's release workflow signed
    #[arg(long)]
    require_signature: bool,
    /// Accept a tarball that has neither a checksum nor a signature
    #[arg(long, conflicts_with = "require_signature")]
    allow_unverified: bool,
}

/// Returns lines that say what was imported, and how far it can be trusted.
pub(super) fn run(args: Args) -> Result<String> {
    // An interrupted import is undone even if this one is refused, but no folder is made yet.
    if args.into.is_dir() {
        Releases::open(&args.into)?;
    }
    let policy = Policy {
        allow_unverified: args.allow_unverified,
        require_signature: args.require_signature,
    };
    let bundle = bundle::open(&args.source, policy)?;
    let tree = &bundle.tree;
    // Nothing is written for a tree that the build would refuse.
    Graph::default().add(tree)?;
    let contents = contents(tree)?;
    let origin = args.origin.unwrap_or_else(|| origin(&args.source, &bundle));

    let releases = Releases::open(&args.into)?;
    let (release, lock_path) = (tree.version.release(), args.into.join(lock::FILE_NAME));
    let mut lock = Lock::read_or_default(&lock_path)?;
    let entry = Entry::new(&bundle, origin, &contents);
    lock.releases.insert(release.clone(), entry);
    releases.install(&release, &contents, &lock_path, &pretty(&lock)?)?;

    Ok(format!(
        "Imported {} into {}: {} schemas, {} tools{}",
        tree.version,
        printable(args.into.join(release).display()),
        tree.schemas.len(),
        tree.manifest.tools.len(),
        trust_lines(&bundle.trust)
    ))
}

/// What follows a command's summary. Each line starts with its line break.
pub(super) fn trust_lines(trust: &Trust) -> String {
    let label = match trust {
        Trust::Signed { .. } => "note",
        Trust::Checksum | Trust::Unverified => "warning",
    };
    let lines = trust.explanation().into_iter();
    lines.map(|line| format!("\n{label}: {line}")).collect()
}

fn contents(tree: &Tree) -> Result<BTreeMap<String, String>> {
    let mut contents = BTreeMap::from([(MANIFEST.to_owned(), pretty(&tree.manifest_json)?)]);
    let profiles = &tree.manifest.profiles;
    if !profiles.is_empty() {
        contents.insert(PROFILES.to_owned(), pretty(profiles)?);
    }
    if tree.descriptions.are_known() {
        contents.insert(DIGESTS.to_owned(), pretty(&tree.descriptions)?);
    }
    for (path, schema) in &tree.schemas {
        contents.insert(path.clone(), pretty(schema)?);
    }
    Ok(contents)
}

fn pretty(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(value);
    json.map(|json| json + "\n")
        .map_err(|cause| Error::new("import", cause))
}

/// Only the last component: the lock file is shared, and a whole path means nothing elsewhere.
fn origin(source: &Path, bundle: &Bundle) -> String {
    let path = fs::canonicalize(source).unwrap_or_else(|_| source.to_owned());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match bundle.sha256 {
        Some(_) => format!("the tarball {name}"),
        None => format!("the folder {name}"),
    }
}
