//! `adcp-rs tools`.

use std::collections::BTreeMap;

use adcp::{Direction, RELEASES};
use serde::Serialize;

use crate::arguments::Tools;
use crate::failure::Failure;
use crate::output;

/// A tool as the newest listed release describes it.
#[derive(Serialize)]
struct Row {
    name: &'static str,
    protocol: &'static str,
    mutating: bool,
    directions: Vec<Direction>,
    releases: Vec<&'static str>,
}

pub fn run(arguments: &Tools) -> Result<(), Failure> {
    let chosen = arguments
        .release
        .as_deref()
        .map(|name| RELEASES.get(name))
        .transpose()?;
    let listed = RELEASES
        .iter()
        .filter(|release| chosen.is_none_or(|chosen| chosen == *release));
    let tools: BTreeMap<_, _> = listed
        .flat_map(|release| release.tools())
        .map(|tool| (tool.name(), tool))
        .collect();
    let rows: Vec<_> = (tools.into_iter())
        .map(|(name, tool)| Row {
            name,
            protocol: tool.protocol(),
            mutating: tool.is_mutating(),
            directions: tool.directions().collect(),
            releases: RELEASES
                .iter()
                .filter(|release| release.tool(name).is_some())
                .map(|release| release.name())
                .collect(),
        })
        .collect();
    if arguments.json {
        return output::print_json(&rows);
    }
    let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    let protocol_width = rows.iter().map(|row| row.protocol.len()).max().unwrap_or(0);
    output::print(|out| {
        let mut line = |name: &str, protocol: &str, kind: &str, releases: &str| {
            writeln!(
                out,
                "{name:name_width$}  {protocol:protocol_width$}  {kind:8}  {releases}"
            )
        };
        line("TOOL", "PROTOCOL", "KIND", "RELEASES")?;
        rows.iter().try_for_each(|row| {
            line(
                row.name,
                row.protocol,
                if row.mutating { "mutating" } else { "read" },
                &row.releases.join(" "),
            )
        })
    })
}
