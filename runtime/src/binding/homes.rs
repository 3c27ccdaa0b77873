//! Finds the schema file that a place belongs to. A file's root is a node, and so is a `$ref` to it.

use std::collections::HashMap;

use crate::json::Kind;
use crate::release::Release;
use crate::tables::{ANY, Check, Name, NodeId, Tables};

pub(super) struct Homes {
    tables: &'static Tables,
    paths: HashMap<NodeId, &'static str>,
}

impl Homes {
    /// `own` is the path of the message, which wins over another file that asserts the same.
    pub fn new(release: Release, own: Name) -> Self {
        let tables = release.tables;
        let mut files = release.row().schemas.of(tables.keyed_nodes).to_vec();
        // Any bare string or list would pass for a file that holds no more.
        files.retain(|(_, node)| {
            tables.node(*node).1.iter().any(|check| {
                matches!(
                    check,
                    Check::Properties(..) | Check::Values(..) | Check::Union(_) | Check::All(_)
                )
            })
        });
        files.sort_by_key(|(path, _)| (*path != own, tables.text(*path).len(), tables.text(*path)));
        let paths = files
            .iter()
            .rev()
            .map(|(path, node)| (*node, tables.text(*path)));
        Self {
            tables,
            paths: paths.collect(),
        }
    }

    pub fn is_file(&self, node: NodeId) -> bool {
        self.paths.contains_key(&node)
    }

    /// The file that describes the whole of a value, be it nullable or narrowed where it is used.
    pub fn of_value(&self, node: NodeId) -> Option<&'static str> {
        let tables = self.tables;
        self.paths.get(&node).copied().or_else(|| {
            tables.node(node).1.iter().find_map(|check| match *check {
                Check::All(inner) | Check::Recur(inner)
                    if tables.member_names(node).next().is_none() =>
                {
                    self.of_value(inner)
                }
                Check::Union(union) => {
                    let arms = union.arms.of(tables.numbers).iter();
                    let arms = arms.filter(|arm| tables.node(**arm).0 != Kind::Null as u8);
                    match arms.collect::<Vec<_>>()[..] {
                        [only] => self.of_value(*only),
                        _ => None,
                    }
                }
                _ => None,
            })
        })
    }

    /// The innermost file that declares a member of the value, unless none around the declaration
    /// starts at that value.
    pub fn of_member(&self, node: NodeId, member: Name) -> Option<&'static str> {
        // An arm that is known to apply comes before the first that has such a member.
        let found = self.search(node, member, false).flatten();
        found.or_else(|| self.search(node, member, true).flatten())
    }

    /// `None` when the node does not declare the member at all.
    fn search(&self, node: NodeId, member: Name, in_arms: bool) -> Option<Option<&'static str>> {
        let tables = self.tables;
        let inner = || {
            // A form lists its arms from the outermost to the innermost.
            let checks = tables.node(node).1.iter().rev();
            let found = checks.filter_map(|check| match *check {
                Check::All(inner) | Check::Recur(inner) => self.search(inner, member, in_arms),
                Check::Union(union) if in_arms => {
                    let mut arms = union.arms.of(tables.numbers).iter();
                    arms.find_map(|arm| self.search(*arm, member, in_arms))
                }
                _ => None,
            });
            found.reduce(Option::or)
        };
        // A file may name a member of its base again, only to give it a default.
        let own = tables.node(node).1.iter().find_map(|check| match *check {
            Check::Properties(named, ..) => Some(tables.named_nodes(named).get(member)?.1),
            _ => None,
        });
        let found = match own {
            None => inner()?,
            Some(ANY) => inner().flatten(),
            Some(_) => None,
        };
        Some(found.or(self.paths.get(&node).copied()))
    }
}
