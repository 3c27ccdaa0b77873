//! Renders a change report as Markdown. All text from a schema goes into code spans.

use std::collections::BTreeSet;

use super::report::{Change, Report, Reworded, Section};
use crate::base::printable;

pub(super) fn render(report: &Report) -> String {
    let (breaking, additive) = (&report.breaking, &report.additive);
    let mut blocks = vec![format!("# Changes from {} to {}", report.old, report.new)];
    blocks.push(match (breaking.count, additive.count) {
        (0, 0) => "Nothing changes on the wire.".to_owned(),
        (breaking, additive) => format!("{breaking} breaking, {additive} additive."),
    });
    section(&mut blocks, "Breaking changes", breaking);
    section(&mut blocks, "Additive changes", additive);
    if !report.reworded.is_empty() {
        blocks.push("## Changed descriptions and defaults".to_owned());
        let items: Vec<_> = report.reworded.iter().map(reworded).collect();
        blocks.push(items.join("\n"));
    }
    blocks.join("\n\n") + "\n"
}

fn reworded(change: &Reworded) -> String {
    let texts = [
        ("Change", &change.word_diff),
        ("Was", &change.old),
        ("Now", &change.new),
    ];
    let known = texts.into_iter().filter_map(|(label, text)| {
        let text = text.as_deref().filter(|text| !text.is_empty())?;
        Some(format!("\n  - {label}: {}", code(text)))
    });
    format!("- {}{}", code(change.key), known.collect::<String>())
}

fn section(blocks: &mut Vec<String>, title: &str, section: &Section) {
    if section.count > 0 {
        blocks.push(format!("## {title}"));
    }
    if !section.tools.is_empty() {
        blocks.push("### Tools".to_owned());
    }
    for (name, tool) in &section.tools {
        blocks.push(format!("#### {}", code(name)));
        blocks.extend(changes(&tool.changes));
        blocks.extend(names("Reaches changes in", &tool.schemas));
    }
    let (shared, unreached): (Vec<_>, Vec<_>) = section
        .schemas
        .iter()
        .partition(|(_, schema)| !schema.tools.is_empty());
    if !shared.is_empty() {
        blocks.push("### Shared types".to_owned());
    }
    for (path, schema) in shared {
        blocks.push(format!("#### {}", code(path)));
        blocks.extend(names("Reached by", &schema.tools));
        blocks.extend(changes(&schema.changes));
    }
    if let Some(list) = changes(unreached.iter().flat_map(|(_, schema)| &schema.changes)) {
        blocks.extend(["### Other schemas".to_owned(), list]);
    }
}

fn changes<'a>(changes: impl IntoIterator<Item = &'a Change<'a>>) -> Option<String> {
    let items = changes.into_iter().map(|change| {
        let item = format!(
            "- {} {}",
            code(change.address),
            change.kind.replace('_', " ")
        );
        match change.detail {
            "" => item,
            detail => format!("{item}: {}", code(detail)),
        }
    });
    items.reduce(|list, item| list + "\n" + &item)
}

fn names(lead: &str, names: &BTreeSet<&str>) -> Option<String> {
    let names: Vec<_> = names.iter().map(|name| code(name)).collect();
    (!names.is_empty()).then(|| format!("{lead} {}.", names.join(", ")))
}

/// Nothing in a code span is markup, and only a run of backticks as long as its fence ends it.
fn code(text: &str) -> String {
    let text = printable(text);
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let padding = if longest > 0 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{padding}{text}{padding}{fence}")
}
