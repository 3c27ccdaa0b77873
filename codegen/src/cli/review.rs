//! `adcp-codegen review`: lists what needs a verdict on a hop, with all that a reader needs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::diff::{print, read};
use super::word_diff::word_diff;
use crate::base::{Result, printable};
use crate::changes::{ChangesFile, Hop, Way};
use crate::compare::{Comparer, Rewording};
use crate::graph::{Graph, Identities, SchemaId};
use crate::matching::Matcher;
use crate::plan::{Addition, Trim, additions, plan, undescribed};
use crate::review::{has_verdict, table_name};

/// How many of the places that reach an addition are shown for each side.
const MAX_PATHS: usize = 3;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The older release, with its descriptions: a tarball, an unpacked release, or a schema tree
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The next release, likewise
    #[arg(value_name = "NEW")]
    new: PathBuf,
    /// Also list what the built-in changes files have a verdict on
    #[arg(long)]
    all: bool,
}

/// Prints the list on standard output.
pub(super) fn run(args: &Args) -> Result<()> {
    let mut graph = Graph::default();
    let (older, newer) = (graph.add(&read(&args.old)?)?, graph.add(&read(&args.new)?)?);
    let changes = ChangesFile::load(&mut graph, &[])?;
    let hop = Hop::between(&older, &newer, &changes);
    let identities = Identities::of(&graph);
    let matcher = Matcher::new(&graph, &identities, &hop, Way::Down);
    let comparison = Comparer::new(&matcher).comparison();
    let plan = plan(&matcher, &undescribed, &Trim::default());

    let is_read = |key| (hop.changes.iter()).any(|file| file.descriptions.contains_key(key));
    let rewordings = comparison.rewordings.iter();
    let rewordings = rewordings.filter(|rewording| args.all || !is_read(&rewording.key));
    let mut blocks: Vec<_> = rewordings.map(rewording_lines).collect();
    for (address, addition) in additions(&graph, &hop, &plan) {
        let mut sides = addition.sides.keys();
        if args.all || !sides.all(|side| has_verdict(&hop, *side, &address)) {
            blocks.push(addition_lines(&graph, &addition));
        }
    }
    let blocks = blocks.iter().map(|lines| {
        let lines: Vec<_> = lines.iter().map(printable).collect();
        lines.join("\n  ") + "\n\n"
    });
    print(&blocks.collect::<String>())
}

fn rewording_lines(rewording: &Rewording) -> Vec<String> {
    let mut lines = vec![format!("changed {}", rewording.key)];
    lines.extend(rewording.was.iter().map(|was| format!("was {was}")));
    lines.extend(word_diff(rewording));
    lines
}

fn addition_lines(graph: &Graph, addition: &Addition) -> Vec<String> {
    let (schema, older) = (addition.schema, &addition.older);
    let what = if older.is_empty() { "member" } else { "values" };
    let mut lines = vec![format!("{what} {}", graph[schema].address)];
    for (side, paths) in &addition.sides {
        let paths: Vec<_> = paths.iter().take(MAX_PATHS).map(String::as_str).collect();
        lines.push(format!("[{}] {}", table_name(*side), paths.join(", ")));
    }
    let schemas = graph.conjuncts(&[schema]);
    let mut shape = graph.types(&[schema]).to_string();
    if !older.is_empty() {
        shape += &format!(", was {}", graph.types(older));
    }
    if let Some(default) = schemas.iter().find_map(|id| graph[*id].default.as_ref()) {
        shape += &format!(", default {default}");
    }
    if let Some(referent) = schemas
        .iter()
        .find(|id| graph[**id].file() != graph[schema].file())
    {
        shape += &format!(", see {}", graph[*referent].address);
    }
    lines.push(shape);
    lines.extend(schemas.iter().find_map(|id| text(graph, *id, None)));

    let kept = graph.values(older).unwrap_or_default();
    let values = graph.values(&[schema]).unwrap_or_default().into_iter();
    let mut listed = BTreeSet::new();
    for value in values.filter(|value| !kept.contains(value) && listed.insert(value.to_string())) {
        let mut possibilities = graph.possibilities(&[schema]).into_iter();
        let meaning = possibilities.find_map(|id| text(graph, id, Some(value)));
        lines.push(format!("+ {value} {}", meaning.unwrap_or_default()));
    }
    if !older.is_empty() {
        let types = |ids: &[SchemaId]| -> BTreeSet<_> {
            let ids = graph.possibilities(ids).into_iter();
            ids.map(|id| graph[id].file()).collect()
        };
        let (new, old) = (types(&[schema]), types(older));
        lines.extend(new.difference(&old).map(|file| format!("+ {file}")));
    }
    lines
}

/// The description of a schema, or of one of its enum values.
fn text(graph: &Graph, schema: SchemaId, value: Option<&Value>) -> Option<String> {
    let key = match value {
        Some(value) => Some(value.as_str()?.to_owned()),
        None => None,
    };
    Some(
        graph[schema]
            .descriptions
            .get(&key)?
            .text
            .as_deref()?
            .to_owned(),
    )
}
