//! A release's tool messages, and the names of their types.

use std::collections::BTreeSet;

use super::Release;
use crate::tree::Direction;

pub(crate) struct Message<'a> {
    pub tool: &'a str,
    pub direction: Direction,
    #[cfg_attr(
        not(feature = "models"),
        expect(dead_code, reason = "tables name a message by its tool")
    )]
    pub path: &'a str,
}

/// With `tools`, only theirs.
pub(crate) fn of<'a>(release: &'a Release, tools: Option<&BTreeSet<String>>) -> Vec<Message<'a>> {
    let chosen = release
        .manifest
        .tools
        .iter()
        .filter(|(name, _)| tools.is_none_or(|tools| tools.contains(*name)));
    let messages = chosen.flat_map(|(tool, row)| {
        Direction::ALL.into_iter().filter_map(move |direction| {
            Some(Message {
                tool,
                direction,
                path: row.schema(direction)?,
            })
        })
    });
    messages.collect()
}

impl Message<'_> {
    /// Such as `GetProductsRequest`, or `CreateMediaBuyInputRequired`.
    pub fn type_name(&self) -> String {
        type_name(self.tool, self.direction)
    }
}

pub(crate) fn type_name(tool: &str, direction: Direction) -> String {
    let prefix = if tool.starts_with(|c: char| c.is_ascii_alphabetic()) {
        ""
    } else {
        "X"
    };
    format!("{prefix}{}{}", capitalised(tool), direction_name(direction))
}

/// The runtime's variant for a direction.
pub(crate) fn direction_name(direction: Direction) -> String {
    match direction {
        Direction::Request => "Request".to_owned(),
        Direction::Response => "Response".to_owned(),
        Direction::Async(status) => capitalised(status),
    }
}

/// This is the little that tables need, so that they do not depend on a crate for it.
fn capitalised(words: &str) -> String {
    let words = words
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect()
}
