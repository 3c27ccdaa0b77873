//! Works out what tables can go without, when they serve only some tools.

use std::collections::{BTreeSet, HashSet};

use crate::changes::{Hop, Rule, Way};
use crate::graph::{Graph, Release, SchemaId};
use crate::tree::Direction;

/// Every client and seller exchanges these, whatever else it does.
const COMMON_TOOLS: [&str; 2] = ["get_adcp_capabilities", "get_task_status"];

/// What the runtime or `adcp-agent` asks for by path, and a polled task in 3.0.
const COMMON_DOCUMENTS: [&str; 4] = [
    "core/error.json",
    "core/mcp-webhook-payload.json",
    "core/protocol-envelope.json",
    "core/tasks-get-response.json",
];

/// The rule `operation-params` picks a document from here, by what a payload says.
const CANONICAL_FORMATS: &str = "formats/canonical/";

/// A union of many tools' results, through which a task would reach half of the protocol.
const ANY_RESULT: &str = "core/async-response-data.json";

/// What the tables leave out. By default, that is nothing.
#[derive(Default)]
pub(crate) struct Trim {
    /// By their root schemas.
    documents: HashSet<SchemaId>,
    /// Of [`ANY_RESULT`]. A union with fewer arms accepts nothing that the whole would refuse.
    arms: HashSet<SchemaId>,
}

impl Trim {
    /// All that `tools` do not reach.
    ///
    /// The runtime knows trimmed tables by a tool that lacks a schema, so while no tool is left out,
    /// nothing is.
    pub fn to_tools(
        graph: &Graph,
        releases: &[Release],
        hops: &[Hop],
        tools: &BTreeSet<String>,
    ) -> Self {
        let (own, mut barred) = messages(releases, tools);
        if barred.is_empty() {
            return Self::default();
        }
        let named = |path| (releases.iter()).filter_map(move |it| it.documents.get(path).copied());
        barred.extend(named(ANY_RESULT));
        let unions = named(ANY_RESULT).flat_map(|root| &graph[root].unions);
        let unions = unions.filter(|union| !union.is_exclusive);
        let mut arms: HashSet<_> = unions.flat_map(|union| &union.arms).copied().collect();

        let mut reached = HashSet::new();
        let mut starts = own;
        starts.extend(COMMON_DOCUMENTS.into_iter().flat_map(named));
        while !starts.is_empty() {
            let found = below(graph, starts, |id| {
                reached.contains(&id) || arms.contains(&id)
            });
            reached.extend(found);
            starts = looked_up(hops, |id| reached.contains(&id) && !barred.contains(&id));
            starts.retain(|id| !reached.contains(id) && !barred.contains(id));
        }

        // An arm stays if it needs only its own file. Such are the open ones, which accept most results.
        arms.retain(|arm| {
            let file = |id: &SchemaId| graph[*id].file();
            let added = below(graph, vec![*arm], |id| reached.contains(&id));
            let mut files: BTreeSet<_> = added.iter().map(file).collect();
            files.remove(ANY_RESULT);
            files.len() > 1
        });
        let roots = releases.iter().flat_map(|it| it.documents.values());
        let documents = roots.filter(|id| !reached.contains(id) || barred.contains(id));
        Self {
            documents: documents.copied().collect(),
            arms,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    pub fn keeps_document(&self, root: SchemaId) -> bool {
        !self.documents.contains(&root)
    }

    pub fn keeps_arm(&self, arm: SchemaId) -> bool {
        !self.arms.contains(&arm)
    }
}

/// The messages and task results that stay, and those that only other tools have.
fn messages(releases: &[Release], tools: &BTreeSet<String>) -> (Vec<SchemaId>, HashSet<SchemaId>) {
    let (mut own, mut others) = (Vec::new(), HashSet::new());
    for release in releases {
        let root = |path: &str| release.documents.get(path).copied();
        for (name, tool) in &release.manifest.tools {
            let roots = Direction::ALL.map(|direction| root(tool.schema(direction)?));
            if tools.contains(name) || COMMON_TOOLS.contains(&name.as_str()) {
                own.extend(roots.into_iter().flatten());
            } else {
                others.extend(roots.into_iter().flatten());
            }
        }
        // `media_buy_delivery` is pushed in place of an answer to `get_media_buy_delivery`.
        let resolution = &release.manifest.task_result_resolution;
        let results = resolution.terminal_schema_overrides.iter();
        for (_, path) in results.filter(|(task, _)| tools.iter().any(|it| it.ends_with(*task))) {
            own.extend(releases.iter().filter_map(|it| it.documents.get(path)));
        }
    }
    others.retain(|root| !own.contains(root));
    (own, others)
}

/// The documents that conversions of the reached schemas find by path, and not by a reference.
fn looked_up(hops: &[Hop], is_reached: impl Fn(SchemaId) -> bool) -> Vec<SchemaId> {
    let mut found = Vec::new();
    for (hop, way) in hops
        .iter()
        .flat_map(|hop| [(hop, Way::Up), (hop, Way::Down)])
    {
        let (source, target) = hop.ends(way);
        let converts_params = (hop.rules(way))
            .filter(|entry| entry.rule == Rule::OperationParams)
            .flat_map(|entry| &entry.at)
            .filter_map(|address| source.addresses.get(address.as_str()))
            .any(|schemas| schemas.iter().copied().any(&is_reached));
        for (path, root) in &source.documents {
            if is_reached(*root) {
                found.extend((hop.target_path(way, path)).map(|path| target.documents[&path]));
            } else if converts_params && path.starts_with(CANONICAL_FORMATS) {
                found.push(*root);
            }
        }
    }
    found
}

/// The given schemas and all that they hold, up to those at which it `stops`.
fn below(
    graph: &Graph,
    mut pending: Vec<SchemaId>,
    stops: impl Fn(SchemaId) -> bool,
) -> HashSet<SchemaId> {
    let mut found = HashSet::new();
    while let Some(id) = pending.pop() {
        if !stops(id) && found.insert(id) {
            pending.extend(graph[id].children());
        }
    }
    found
}
