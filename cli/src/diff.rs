//! `adcp-rs diff`.

mod binding;

use std::io::{self, Write};

use adcp::{Change, ChangeKind, Direction, RELEASES, Release, Subject};
use serde::Serialize;

use crate::arguments::Diff;
use crate::failure::Failure;
use crate::names::{self, Named};
use crate::output;

#[derive(Serialize)]
struct Comparison {
    source_version: &'static str,
    target_version: &'static str,
    tools_added: Vec<&'static str>,
    tools_removed: Vec<&'static str>,
    messages: Vec<Message>,
}

#[derive(Serialize)]
struct Message {
    #[serde(skip)]
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    direction: Option<Direction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    changes: Vec<Change>,
}

/// What the arguments ask about.
struct Selection {
    /// Those that both releases have.
    subjects: Vec<Named>,
    tools_added: Vec<&'static str>,
    tools_removed: Vec<&'static str>,
}

pub fn run(arguments: &Diff) -> Result<(), Failure> {
    let (source, target) = (RELEASES.get(&arguments.from)?, RELEASES.get(&arguments.to)?);
    let selection = select(arguments, source, target)?;
    if arguments.binding {
        return binding::run(selection, source, target, arguments.json);
    }
    let comparison = compare(selection, source, target)?;
    if arguments.json {
        output::print_json(&comparison)
    } else {
        output::print(|out| write(out, &comparison))
    }
}

fn select(arguments: &Diff, source: Release, target: Release) -> Result<Selection, adcp::Error> {
    let chosen = arguments.tool.as_deref().map(names::tool_name);
    if let Some(tool) = chosen
        .as_deref()
        .filter(|tool| source.tool(tool).or(target.tool(tool)).is_none())
    {
        // The library words the refusal, and suggests a spelling.
        source.diff(Subject::request(tool), target)?;
    }
    let tools = |release: Release| {
        let chosen = chosen.as_deref();
        release.tools().filter(move |tool| {
            arguments.schema.is_none() && chosen.is_none_or(|chosen| chosen == tool.name())
        })
    };
    let only_in = |ours, theirs: Release| {
        tools(ours)
            .map(|tool| tool.name())
            .filter(|name| theirs.tool(name).is_none())
            .collect()
    };

    let mut subjects: Vec<_> = arguments
        .schema
        .iter()
        .map(|path| Named::schema(path))
        .collect();
    for tool in tools(source) {
        let shared = tool.directions().filter(|direction| {
            target
                .tool(tool.name())
                .is_some_and(|other| other.schema_path(*direction).is_some())
        });
        let shown = shared.filter(|direction| {
            arguments
                .direction
                .is_none_or(|chosen| chosen == *direction)
        });
        subjects.extend(shown.map(|direction| Named::message(tool.name(), direction)));
    }
    Ok(Selection {
        subjects,
        tools_added: only_in(target, source),
        tools_removed: only_in(source, target),
    })
}

fn compare(
    selection: Selection,
    source: Release,
    target: Release,
) -> Result<Comparison, adcp::Error> {
    let mut messages = Vec::new();
    for named in selection.subjects {
        let changes = source.diff(named.subject(), target)?;
        if !changes.is_empty() {
            let (tool, schema) = if named.direction.is_some() {
                (Some(named.name.clone()), None)
            } else {
                (None, Some(named.name.clone()))
            };
            messages.push(Message {
                title: named.to_string(),
                tool,
                direction: named.direction,
                schema,
                changes,
            });
        }
    }
    Ok(Comparison {
        source_version: source.name(),
        target_version: target.name(),
        tools_added: selection.tools_added,
        tools_removed: selection.tools_removed,
        messages,
    })
}

fn write(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let Comparison {
        source_version,
        target_version,
        tools_added,
        tools_removed,
        messages,
    } = comparison;
    if tools_added.is_empty() && tools_removed.is_empty() && messages.is_empty() {
        return writeln!(
            out,
            "Nothing changes from {source_version} to {target_version}."
        );
    }
    let mut gap = "";
    for (release, tools) in [
        (target_version, tools_added),
        (source_version, tools_removed),
    ] {
        if !tools.is_empty() {
            writeln!(
                out,
                "{}Tools only in {release}",
                std::mem::replace(&mut gap, "\n")
            )?;
            tools
                .iter()
                .try_for_each(|tool| writeln!(out, "  {tool}"))?;
        }
    }
    for message in messages {
        for hop in message
            .changes
            .chunk_by(|left, right| left.source_version == right.source_version)
        {
            let gap = std::mem::replace(&mut gap, "\n");
            writeln!(
                out,
                "{gap}{}, {} -> {}",
                message.title, hop[0].source_version, hop[0].target_version
            )?;
            hop.iter()
                .try_for_each(|change| write_change(out, change))?;
        }
    }
    Ok(())
}

fn write_change(out: &mut dyn Write, change: &Change) -> io::Result<()> {
    let (sign, words) = match change.kind {
        ChangeKind::MemberAdded => ('+', "added"),
        ChangeKind::MemberRemoved => ('-', "removed"),
        ChangeKind::BecameRequired => ('!', "now required"),
        ChangeKind::BecameOptional => ('~', "now optional"),
        ChangeKind::ValuesAdded => ('+', "values added"),
        ChangeKind::ValuesRemoved => ('-', "values removed"),
        ChangeKind::ArmAdded => ('+', "arm added"),
        ChangeKind::ArmRemoved => ('-', "arm removed"),
        ChangeKind::TypeChanged => ('~', "type changed"),
        ChangeKind::ConstraintsChanged => ('~', "constraints changed"),
        other => ('*', other.as_str()),
    };
    let pointer = if change.pointer.is_empty() {
        "(root)"
    } else {
        &change.pointer
    };
    let detail = if change.detail.is_empty() {
        String::new()
    } else {
        format!(": {}", change.detail)
    };
    let class = change
        .class
        .map(|class| format!(" [{class}]"))
        .unwrap_or_default();
    writeln!(out, "  {sign} {pointer}  {words}{detail}{class}")
}
