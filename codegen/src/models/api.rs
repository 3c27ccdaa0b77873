//! The committed list of what a user's program may rely on.
//!
//! After its header, each type has a line `type NAME KEY`, and then an indented line for each
//! field, variant, conversion, constructor and method. The key identifies the type from run to run.

use std::collections::{BTreeMap, HashSet};

use super::idents;
use super::model::{Decl, Kind, Presence};
#[cfg(feature = "cli")]
use crate::base::{Error, Result};

#[cfg(feature = "cli")]
const HEADER: &str =
    "# The public shape of this crate, written by `adcp-codegen generate`. Format 1.";

#[derive(Default)]
pub(crate) struct Api {
    lines: Vec<String>,
}

impl Api {
    #[cfg(feature = "cli")]
    pub fn read(path: &std::path::Path) -> Result<Self> {
        let text = crate::base::files::read_text(path)?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        if lines.next() != Some(HEADER) {
            return Err(Error::new(
                path.display(),
                "this version reads only format 1 of the list; update adcp-codegen",
            ));
        }
        Ok(Self {
            lines: lines.map(String::from).collect(),
        })
    }

    pub(super) fn add(&mut self, name: &str, key: &str, members: Vec<String>) {
        self.lines.push(format!("type {name} {key}"));
        self.lines.extend(members);
    }

    /// Each type's name, by its key.
    pub(super) fn names(&self) -> BTreeMap<String, String> {
        let types = self
            .lines
            .iter()
            .filter_map(|line| line.strip_prefix("type ")?.split_once(' '));
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_uppercase())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        types
            .filter(|(name, _)| is_name(name))
            .map(|(name, key)| (key.to_owned(), name.to_owned()))
            .collect()
    }

    /// The target and the source of each `From`.
    pub(super) fn conversions(&self) -> HashSet<(&str, &str)> {
        let lines = self.lines.iter();
        (lines.filter_map(|line| line.strip_suffix('>')?.split_once(": From<"))).collect()
    }

    /// Keeps each constructor's arguments in their pinned order, however `required` is shuffled.
    pub(super) fn restore_argument_order(&self, decls: &mut [Decl]) {
        let constructors = self
            .lines
            .iter()
            .filter_map(|line| line.strip_suffix(')')?.split_once("::new("));
        let constructors: BTreeMap<_, _> = constructors.collect();
        for decl in decls {
            if let (Kind::Struct(structure), Some(arguments)) =
                (&mut decl.kind, constructors.get(&*decl.name))
            {
                let position = |key: &str| {
                    arguments
                        .split(", ")
                        .position(|argument| idents::fields(&[key]) == [argument])
                };
                let required = structure
                    .fields
                    .iter()
                    .take_while(|field| field.presence == Presence::Required)
                    .count();
                structure.fields[..required]
                    .sort_by_cached_key(|field| position(&field.key).unwrap_or(usize::MAX));
            }
        }
    }

    /// What this list promises and `newer` does not keep.
    #[cfg(feature = "cli")]
    pub fn broken_by<'a>(&'a self, newer: &Self) -> Vec<&'a str> {
        let kept: HashSet<_> = newer.lines.iter().map(|line| promise(line)).collect();
        self.lines
            .iter()
            .map(|line| promise(line))
            .filter(|promise| !kept.contains(promise))
            .collect()
    }

    #[cfg(feature = "cli")]
    pub fn to_text(&self) -> String {
        let lines = self.lines.iter().map(|line| {
            format!(
                "{}{line}\n",
                if line.starts_with("type ") {
                    ""
                } else {
                    "    "
                }
            )
        });
        format!("{HEADER}\n{}", lines.collect::<String>())
    }
}

/// A type may move, as long as it keeps its name.
#[cfg(feature = "cli")]
fn promise(line: &str) -> &str {
    line.rsplit_once(' ')
        .filter(|_| line.starts_with("type "))
        .map_or(line, |(named, _)| named)
}
