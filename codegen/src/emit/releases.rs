//! Emits each release's manifest, and the public items that name the releases.

use std::collections::BTreeMap;

use super::Tables;
use crate::changes::ChangesFile;
use crate::graph::Release;
use crate::tree::Direction;

const VERSION_ENVELOPE: &str = "core/version-envelope.json";

/// `hop` is the row of the hop that leads here from the release before.
pub(super) fn row(
    tables: &mut Tables,
    nodes: &[usize],
    release: &Release,
    changes: &[ChangesFile],
    hop: Option<String>,
) -> String {
    let name = release.version.release();
    let tools: Vec<_> = (release.manifest.tools.iter())
        .map(|(name, tool)| {
            let is_read = changes.iter().any(|file| file.reads.contains(name));
            format!(
                "ToolRow{{name:{},protocol:{},is_mutating:{},schemas:{:?}}}",
                tables.names.number(name),
                tables.names.number(&tool.protocol),
                tool.mutating && !is_read,
                Direction::ALL
                    .map(|direction| tool.schema(direction).map(|path| tables.names.number(path))),
            )
        })
        .collect();
    let documents = release
        .documents
        .iter()
        .map(|(path, id)| (path.as_str(), nodes[id.index()]));
    let aliases = changes
        .iter()
        .flat_map(|file| &file.aliases)
        .filter(|(_, release)| **release == name);
    format!(
        "ReleaseRow{{name:{name:?},version:{:?},major:{},aliases:{},has_version_envelope:{},tools:{},schemas:{},hop:{}}}",
        release.version.to_string(),
        release.version.major,
        tables.name_set(aliases.map(|(alias, _)| alias.as_str())),
        release.documents.contains_key(VERSION_ENVELOPE),
        tables.tools.span(tools),
        tables.named_nodes(documents.collect()),
        hop.map_or("None".to_owned(), |hop| format!("Some({hop})")),
    )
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
