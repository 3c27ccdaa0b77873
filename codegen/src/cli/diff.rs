//! Reports what changed between any two releases.

mod markdown;
mod report;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use self::report::Report;
use crate::base::{Error, Result, is_printable};
use crate::bundle::{self, Policy};
use crate::changes::{ChangesFile, Hop, Way};
use crate::compare::Comparer;
use crate::graph::{Graph, Identities};
use crate::matching::Matcher;
use crate::tree::Tree;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The release to start from: a tarball, an unpacked release, or a schema tree
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The release to compare it with. It may be another patch, or several releases later
    #[arg(value_name = "NEW")]
    new: PathBuf,
    /// Print JSON instead of Markdown
    #[arg(long)]
    json: bool,
}

/// Prints the report on standard output.
pub(super) fn run(args: &Args) -> Result<()> {
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    let mut graph = Graph::default();
    let (older, newer) = (graph.add(&old)?, graph.add(&new)?);
    let changes = ChangesFile::load(&mut graph, &[])?;
    let hop = Hop::between(&older, &newer, &changes);
    let identities = Identities::of(&graph);
    let matcher = Matcher::new(&graph, &identities, &hop, Way::Down);
    let comparison = Comparer::new(&matcher).comparison();
    let report = Report::new(&hop, &comparison);
    let text = if args.json {
        json(&report)?
    } else {
        markdown::render(&report)
    };
    print(&text)
}

pub(super) fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new("standard output", error))
        }
        _ => Ok(()),
    }
}

/// JSON must escape only the first 32 control characters, and a terminal obeys others too.
fn json(report: &Report) -> Result<String> {
    let json =
        serde_json::to_string_pretty(report).map_err(|cause| Error::new("the report", cause))?;
    let mut text = String::new();
    for character in json.chars().chain(['\n']) {
        if character == '\n' || is_printable(character) {
            text.push(character);
        } else {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            text.extend(units.map(|unit| format!("\\u{unit:04x}")));
        }
    }
    Ok(text)
}

/// Nothing is kept, so a tarball needs no sidecars. One that has them must still match them.
pub(super) fn read(path: &Path) -> Result<Tree> {
    let policy = Policy {
        allow_unverified: true,
        ..Policy::default()
    };
    Ok(bundle::open(path, policy)?.tree)
}
