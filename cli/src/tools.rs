//! `adcp-rs tools`.

use std::collections::BTreeMap;

use adcp::{Direction, RELEASES, Release, Scope, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::arguments::Tools;
use crate::failure::Failure;
use crate::names::tool_name;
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
    let tools = select(arguments)?;
    if arguments.input_schemas {
        return print_model_context(tools.into_values());
    }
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

fn select(arguments: &Tools) -> Result<BTreeMap<&'static str, Tool>, Failure> {
    let scope = scope(arguments);
    let release = match arguments.release.as_deref() {
        Some(name) => Some(RELEASES.get(name)?),
        None if arguments.input_schemas || scope != Scope::new() => RELEASES.iter().max(),
        None => None,
    };
    let tools = match release {
        Some(release) => release
            .select_tools(release.tools().map(Tool::name), &scope)
            .map_err(|error| Failure::Input(error.to_string()))?,
        None => RELEASES.iter().flat_map(Release::tools).collect(),
    };
    Ok(tools.into_iter().map(|tool| (tool.name(), tool)).collect())
}

fn scope(arguments: &Tools) -> Scope {
    type Add = fn(Scope, &str) -> Scope;
    let selectors: [(&[String], Add); 3] = [
        (&arguments.catalog, Scope::catalog),
        (&arguments.protocol, Scope::protocol),
        (&arguments.tool, Scope::tool),
    ];
    selectors.iter().fold(Scope::new(), |scope, (names, add)| {
        (names.iter()).fold(scope, |scope, name| add(scope, &tool_name(name)))
    })
}

/// It is compact, because it is meant for a model's context.
fn print_model_context(tools: impl Iterator<Item = Tool>) -> Result<(), Failure> {
    let entries: Value = tools
        .map(|tool| {
            json!({
                "name": tool.name(),
                "description": tool.description(),
                "inputSchema": tool.input_schema(),
            })
        })
        .collect();
    output::print(|out| writeln!(out, "{entries}"))
}
