//! `adcp-rs diff --binding`: what can refuse a request or change a meaning, by schema.

use std::collections::BTreeMap;
use std::io::{self, Write};

use adcp::{Direction, Release};
use adcp_runtime::__private::{BindingChange, Consequence, binding_changes};
use serde::Serialize;

use super::Selection;
use crate::failure::Failure;
use crate::names::Named;
use crate::output;

/// A list of names wraps at this column.
const WIDTH: usize = 100;

#[derive(Serialize)]
struct Comparison {
    source_version: &'static str,
    target_version: &'static str,
    /// Messages travel both ways between two peers. The way that was asked for comes first.
    ways: [Way; 2],
}

#[derive(Serialize)]
struct Way {
    source_version: &'static str,
    target_version: &'static str,
    /// Those that the target lacks, whose every request is refused.
    tools_refused: Vec<&'static str>,
    schemas: Vec<Schema>,
}

#[derive(Serialize)]
struct Schema {
    schema: &'static str,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    pointer: String,
    source_version: &'static str,
    target_version: &'static str,
    consequence: Consequence,
    rule: String,
    reason: String,
    used_in: Vec<Use>,
}

#[derive(Serialize)]
struct Use {
    #[serde(flatten)]
    subject: UsedBy,
    pointers: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
enum UsedBy {
    Message { tool: String, direction: Direction },
    Document { schema: String },
}

pub(super) fn run(
    selection: Selection,
    source: Release,
    target: Release,
    is_json: bool,
) -> Result<(), Failure> {
    let Selection {
        subjects,
        tools_added,
        tools_removed,
    } = selection;
    let there = way(&subjects, source, target, tools_removed)?;
    let subjects = subjects
        .into_iter()
        .map(|named| moved(named, source, target));
    let back = way(&subjects.collect::<Vec<_>>(), target, source, tools_added)?;
    let comparison = Comparison {
        source_version: source.name(),
        target_version: target.name(),
        ways: [there, back],
    };
    if is_json {
        output::print_json(&comparison)
    } else {
        output::print(|out| write(out, &comparison))
    }
}

/// A schema may have another path in the target.
fn moved(named: Named, source: Release, target: Release) -> Named {
    match named.direction {
        Some(_) => named,
        None => adcp_runtime::__private::schema_path_in(named.subject(), source, target)
            .map_or(named, Named::schema),
    }
}

fn way(
    subjects: &[Named],
    source: Release,
    target: Release,
    tools_refused: Vec<&'static str>,
) -> Result<Way, adcp::Error> {
    let mut schemas = BTreeMap::<_, Vec<Change>>::new();
    for named in subjects {
        for change in binding_changes(named.subject(), source, target)? {
            add(schemas.entry(change.schema).or_default(), named, change);
        }
    }
    let schemas = schemas.into_iter().map(|(schema, mut changes)| {
        changes.sort_by(|left, right| left.pointer.cmp(&right.pointer));
        Schema { schema, changes }
    });
    Ok(Way {
        source_version: source.name(),
        target_version: target.name(),
        tools_refused,
        schemas: schemas.collect(),
    })
}

/// Adds one use of a change to those of its schema.
fn add(changes: &mut Vec<Change>, named: &Named, found: BindingChange) {
    let known = changes.iter().position(|it| {
        (&it.pointer, it.consequence, &it.rule, &it.reason)
            == (
                &found.pointer_in_schema,
                found.consequence,
                &found.rule,
                &found.reason,
            )
    });
    let index = known.unwrap_or_else(|| {
        changes.push(Change {
            pointer: found.pointer_in_schema,
            source_version: found.source_version,
            target_version: found.target_version,
            consequence: found.consequence,
            rule: found.rule,
            reason: found.reason,
            used_in: Vec::new(),
        });
        changes.len() - 1
    });
    let name = named.name.clone();
    let subject = match named.direction {
        Some(direction) => UsedBy::Message {
            tool: name,
            direction,
        },
        None => UsedBy::Document { schema: name },
    };
    let uses = &mut changes[index].used_in;
    match uses.last_mut().filter(|last| last.subject == subject) {
        Some(last) => last.pointers.push(found.pointer),
        None => uses.push(Use {
            subject,
            pointers: vec![found.pointer],
        }),
    }
}

fn write(out: &mut dyn Write, comparison: &Comparison) -> io::Result<()> {
    let is_same = comparison.source_version == comparison.target_version;
    for (index, way) in comparison
        .ways
        .iter()
        .take(if is_same { 1 } else { 2 })
        .enumerate()
    {
        let (source, target) = (way.source_version, way.target_version);
        let gap = if index > 0 { "\n" } else { "" };
        if way.tools_refused.is_empty() && way.schemas.is_empty() {
            writeln!(
                out,
                "{gap}From {source} to {target}, nothing can refuse a request or change a meaning."
            )?;
            continue;
        }
        writeln!(out, "{gap}From {source} to {target}")?;
        if !way.tools_refused.is_empty() {
            writeln!(out, "\nTools that {target} lacks")?;
            write_wrapped(out, &way.tools_refused.join(", "))?;
        }
        way.schemas
            .iter()
            .try_for_each(|it| write_schema(out, it))?;
    }
    Ok(())
}

/// The changes that the same messages meet stand together, under those messages.
fn write_schema(out: &mut dyn Write, schema: &Schema) -> io::Result<()> {
    writeln!(out, "\n{}", schema.schema)?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for change in &schema.changes {
        groups.entry(users(change)).or_default().push(change);
    }
    for (users, changes) in groups {
        write_wrapped(out, &format!("in {users}:"))?;
        for change in changes {
            let pointer = if change.pointer.is_empty() {
                "(root)"
            } else {
                &change.pointer
            };
            let Change {
                consequence,
                reason,
                rule,
                ..
            } = change;
            writeln!(out, "    {pointer}  {consequence}: {reason} [{rule}]")?;
        }
    }
    Ok(())
}

/// Such as `the request of a, b; the response of c`.
fn users(change: &Change) -> String {
    let mut lists = BTreeMap::<_, Vec<&str>>::new();
    for Use { subject, .. } in &change.used_in {
        let (lead, name) = match subject {
            UsedBy::Message {
                tool,
                direction: Direction::Request,
            } => ("the request of ", tool),
            UsedBy::Message { tool, .. } => ("the response of ", tool),
            UsedBy::Document { schema } => ("", schema),
        };
        lists.entry(lead).or_default().push(name);
    }
    let lists = lists.into_iter().map(|(lead, mut names)| {
        names.dedup();
        format!("{lead}{}", names.join(", "))
    });
    lists.collect::<Vec<_>>().join("; ")
}

fn write_wrapped(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let mut line = String::from(" ");
    for word in text.split(' ') {
        if line.len() + word.len() >= WIDTH {
            writeln!(out, "{}", std::mem::replace(&mut line, String::from(" ")))?;
        }
        line.extend([" ", word]);
    }
    writeln!(out, "{line}")
}
