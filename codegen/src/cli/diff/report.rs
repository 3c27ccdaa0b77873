//! Arranges differences for readers: breaking ones first, by tool, and each shared type once.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::changes::Hop;
use crate::cli::word_diff::{joined, word_diff};
use crate::compare::{Comparison, Difference, Impact};
use crate::tree::Direction;

/// The version of the JSON report's layout.
const FORMAT: u32 = 1;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    format: u32,
    pub old: String,
    pub new: String,
    pub breaking: Section<'a>,
    pub additive: Section<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reworded: Vec<Reworded<'a>>,
}

/// A changed description or default. An imported tree has only the digests of its descriptions.
#[derive(Serialize)]
pub(super) struct Reworded<'a> {
    pub key: &'a str,
    pub old: Option<String>,
    pub new: Option<String>,
    pub word_diff: Option<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Section<'a> {
    pub count: usize,
    pub tools: BTreeMap<&'a str, ToolChanges<'a>>,
    /// By path, every file that is not the message of exactly one tool.
    pub schemas: BTreeMap<&'a str, SchemaChanges<'a>>,
}

#[derive(Default, Serialize)]
pub(super) struct ToolChanges<'a> {
    /// In the tool's own messages and its entry in the manifest.
    pub changes: Vec<Change<'a>>,
    /// The other files in which the tool reaches a change.
    pub schemas: BTreeSet<&'a str>,
}

#[derive(Default, Serialize)]
pub(super) struct SchemaChanges<'a> {
    /// The tools that reach any of the changes.
    pub tools: BTreeSet<&'a str>,
    pub changes: Vec<Change<'a>>,
}

#[derive(Serialize)]
pub(super) struct Change<'a> {
    pub address: &'a str,
    pub kind: &'static str,
    pub detail: &'a str,
}

impl<'a> Report<'a> {
    pub fn new(hop: &Hop<'a>, comparison: &'a Comparison) -> Self {
        let owners = owners(hop);
        let (mut breaking, mut additive) = (Section::default(), Section::default());
        for (difference, tools) in comparison.differences.iter().zip(comparison.tools()) {
            let section = match difference.impact {
                Impact::Breaking | Impact::Converted => &mut breaking,
                Impact::Additive => &mut additive,
            };
            section.add(&owners, difference, tools);
        }
        Self {
            format: FORMAT,
            old: hop.older.version.to_string(),
            new: hop.newer.version.to_string(),
            breaking,
            additive,
            reworded: (comparison.rewordings.iter())
                .map(|rewording| Reworded {
                    key: &rewording.key,
                    old: joined(&rewording.older),
                    new: joined(&rewording.newer),
                    word_diff: word_diff(rewording),
                })
                .collect(),
        }
    }
}

impl<'a> Section<'a> {
    fn add(
        &mut self,
        owners: &BTreeMap<&str, BTreeSet<&'a str>>,
        difference: &'a Difference,
        tools: BTreeSet<&'a str>,
    ) {
        let address = difference.address.as_str();
        let file = address.split_once('#').map_or(address, |(file, _)| file);
        let change = Change {
            address,
            kind: difference.kind.name(),
            detail: &difference.detail,
        };
        self.count += 1;
        let owner = owners
            .get(file)
            .filter(|tools| tools.len() == 1)
            .and_then(BTreeSet::first);
        let owner = difference.tool.as_deref().or(owner.copied());
        for tool in tools.iter().filter(|tool| Some(**tool) != owner) {
            self.tools.entry(tool).or_default().schemas.insert(file);
        }
        if let Some(owner) = owner {
            self.tools.entry(owner).or_default().changes.push(change);
        } else {
            let schema = self.schemas.entry(file).or_default();
            schema.tools.extend(tools);
            schema.changes.push(change);
        }
    }
}

/// The tools that have each file as a message, in either release.
fn owners<'a>(hop: &Hop<'a>) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, tool) in hop
        .older
        .manifest
        .tools
        .iter()
        .chain(&hop.newer.manifest.tools)
    {
        for path in Direction::ALL
            .into_iter()
            .filter_map(|direction| tool.schema(direction))
        {
            owners.entry(path).or_default().insert(name.as_str());
        }
    }
    owners
}
