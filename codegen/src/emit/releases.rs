//! Emits each release's manifest, and the public items that name the releases.

use std::collections::BTreeMap;

use super::Tables;
use super::constraints::Nodes;
use super::rows::Span;
use crate::changes::ChangesFile;
use crate::graph::Release;
use crate::plan::Trim;
use crate::tree::Direction;

const VERSION_ENVELOPE: &str = "core/version-envelope.json";

/// `hop` is the row of the hop that leads here from the release before.
pub(super) fn row(
    tables: &mut Tables,
    nodes: &mut Nodes,
    trim: &Trim,
    release: &Release,
    changes: &[ChangesFile],
    hop: Option<String>,
) -> String {
    let name = release.version.release();
    let tools: Vec<_> = (release.manifest.tools.iter())
        .map(|(name, tool)| {
            let is_read = changes.iter().any(|file| file.reads.contains(name));
            let fallback = tool.legacy_fallback.tool.as_deref();
            let successors: Vec<_> = (tool.superseded_by.iter())
                .map(|name| tables.names.number(name))
                .collect();
            format!(
                "ToolRow{{name:{},protocol:{},is_mutating:{},is_check:{},schemas:{:?},legacy_fallback:{:?},superseded_by:{}}}",
                tables.names.number(name),
                tables.names.number(&tool.protocol),
                tool.mutating && !is_read,
                changes.iter().any(|file| file.checks.contains(name)),
                Direction::ALL
                    .map(|direction| tool.schema(direction).map(|path| tables.names.number(path))),
                fallback.map(|name| tables.names.number(name)),
                tables.numbers.span(successors),
            )
        })
        .collect();
    let documents = (release.documents.iter())
        .filter(|(_, id)| trim.keeps_document(**id))
        .map(|(path, id)| (path.as_str(), nodes.of(tables, *id)))
        .collect();
    let aliases = changes
        .iter()
        .flat_map(|file| &file.aliases)
        .filter(|(_, release)| **release == name);
    let aliases = tables.sorted_names(aliases.map(|(alias, _)| alias.as_str()));
    let recoveries = (release.manifest.error_codes.iter())
        .filter_map(|(code, facts)| Some((code, facts.recovery.as_ref()?)));
    // MCP revisions are dates, so the last is the newest.
    let profiles = release.manifest.profiles.values().next_back();
    let catalogs = (profiles.into_iter().flatten())
        .flat_map(|(catalog, tools)| tools.iter().map(move |tool| (catalog, tool)));
    format!(
        "ReleaseRow{{name:{name:?},version:{:?},major:{},aliases:{},has_version_envelope:{},tools:{},schemas:{},recoveries:{},catalogs:{},hop:{}}}",
        release.version.to_string(),
        release.version.major,
        tables.numbers.span(aliases),
        release.documents.contains_key(VERSION_ENVELOPE),
        tables.tools.span(tools),
        tables.named_nodes(documents),
        name_pairs(tables, recoveries),
        name_pairs(tables, catalogs),
        hop.map_or("None".to_owned(), |hop| format!("Some({hop})")),
    )
}

fn name_pairs<'a>(
    tables: &mut Tables,
    pairs: impl Iterator<Item = (&'a String, &'a String)>,
) -> Span {
    let rows = pairs.map(|(key, value)| (key.as_str(), tables.names.number(value)));
    let rows = rows.collect();
    tables.named_nodes(rows)
}

/// Task types whose result has a schema of its own. Only later manifests say so, but it holds in all.
pub(super) fn task_results(tables: &mut Tables, releases: &[Release]) -> Vec<String> {
    let manifests = releases.iter().map(|release| &release.manifest);
    let overrides: BTreeMap<_, _> = manifests
        .flat_map(|manifest| &manifest.task_result_resolution.terminal_schema_overrides)
        .collect();
    let rows = overrides.into_iter().map(|(task_type, path)| {
        format!(
            "({},{})",
            tables.names.number(task_type),
            tables.names.number(path)
        )
    });
    rows.collect()
}

pub(super) fn public_items(releases: &[Release]) -> String {
    let constants = releases.iter().enumerate().map(|(index, release)| {
        let (name, version) = (release.version.release(), &release.version);
        let identifier = version.identifier();
        format!(
            "/// Release {name}, from the {version} schemas.\n\
             #[allow(dead_code)]\n\
             pub const V{identifier}: ::adcp_runtime::Release = ::adcp_runtime::__private::release(&__adcp_tables::TABLES, {index});\n"
        )
    });
    constants.collect::<String>()
        + "/// Every release, and the way to find one by its name.\n\
           #[allow(dead_code)]\n\
           pub const RELEASES: ::adcp_runtime::Releases = ::adcp_runtime::__private::releases(&__adcp_tables::TABLES);\n"
}
