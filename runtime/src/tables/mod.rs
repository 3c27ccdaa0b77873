//! The layout of the generated tables. It is private between the generator and this crate.
//!
//! Everything is a row in a flat array, and refers to other rows by number. That keeps the
//! compiler quick, and leaves the loader nothing to relocate.

mod annotations;
mod constraints;
mod hops;
mod index;
mod meanings;
mod names;
mod pattern;

pub use self::annotations::Annotation;
pub use self::constraints::*;
pub use self::hops::*;
pub use self::index::Indexed;
pub(crate) use self::index::{Lookup, Named};
pub use self::meanings::*;
pub(crate) use self::names::hash;
pub use self::names::{NO_NAME, Name, name_slots};
pub use self::pattern::{Pattern, PatternId};
pub use crate::validate::LazyChecklist;

pub struct Tables {
    pub releases: &'static [ReleaseRow],
    pub tools: &'static [ToolRow],
    /// Task types whose result has a schema of its own, with that schema's path.
    pub task_results: &'static [(Name, Name)],

    pub nodes: &'static [Node],
    pub checks: &'static [Check],
    /// By node.
    pub checklists: &'static [LazyChecklist],
    pub patterns: &'static [Pattern],
    /// Lists of names, and lists of nodes.
    pub numbers: &'static [u16],
    /// Lists of nodes, each keyed by a name or a pattern.
    pub keyed_nodes: &'static [(u16, NodeId)],

    pub roots: &'static [Root],
    pub pairs: &'static [Pair],
    pub variants: &'static [AlternativePlan],
    pub members: &'static [Member],
    pub entries: &'static [(Option<PatternId>, Action)],
    pub steps: &'static [Step],
    pub costs: &'static [Cost],
    pub meanings: &'static [Meaning],
    pub edits: &'static [Edit],
    pub changes: &'static [ChangeRow],

    /// Sorted by the release's index and the node.
    pub annotations: &'static [(u16, NodeId, Annotation)],

    pub name_text: &'static str,
    /// Where each name starts in `name_text`, and then where the last one ends.
    pub name_bounds: &'static [u32],
    pub name_slots: &'static [Name],
    pub index_slots: &'static [[u8; 2]],
}

/// The start and length of a run of rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span(pub u32, pub u32);

pub struct ReleaseRow {
    pub name: &'static str,
    pub version: &'static str,
    pub major: u16,
    /// In `numbers`.
    pub aliases: Span,
    pub has_version_envelope: bool,
    pub tools: Span,
    /// In `keyed_nodes`, by path.
    pub schemas: Span,
    /// In `keyed_nodes`: the name of each error code's recovery, by code.
    pub recoveries: Span,
    /// In `keyed_nodes`: each catalog's name, with the name of each of its tools.
    pub catalogs: Span,
    /// Joins this release to the row before it.
    pub hop: Option<Hop>,
}

pub struct ToolRow {
    pub name: Name,
    pub protocol: Name,
    pub is_mutating: bool,
    /// It reviews a mutation, so what binds that binds it.
    pub is_check: bool,
    /// Schema paths, in the order of `Direction`.
    pub schemas: [Option<Name>; 5],
    pub legacy_fallback: Option<Name>,
    /// In `numbers`.
    pub superseded_by: Span,
}

impl Span {
    #[inline(always)]
    pub(crate) fn of<T>(self, rows: &[T]) -> &[T] {
        &rows[self.0 as usize..][..self.1 as usize]
    }

    pub(crate) fn is_empty(self) -> bool {
        self.1 == 0
    }
}

/// Searches rows that are sorted by name.
#[inline]
pub(crate) fn find_node(rows: &[(Name, NodeId)], name: Name) -> Option<NodeId> {
    rows.binary_search_by_key(&name, |row| row.0)
        .ok()
        .map(|index| rows[index].1)
}

impl Tables {
    /// For reading JSON where no release is in play.
    pub(crate) const EMPTY: &'static Self = &Self {
        releases: &[],
        tools: &[],
        task_results: &[],
        nodes: &[],
        checks: &[],
        checklists: &[],
        patterns: &[],
        numbers: &[],
        keyed_nodes: &[],
        roots: &[],
        pairs: &[],
        variants: &[],
        members: &[],
        entries: &[],
        steps: &[],
        costs: &[],
        meanings: &[],
        edits: &[],
        changes: &[],
        annotations: &[],
        name_text: "",
        name_bounds: &[0],
        name_slots: &[NO_NAME],
        index_slots: &[],
    };

    #[inline]
    pub(crate) fn node(&self, node: NodeId) -> (u8, &'static [Check]) {
        let Node(types, checks) = self.nodes[usize::from(node)];
        (types, checks.of(self.checks))
    }

    #[inline]
    pub(crate) fn pair(&self, pair: PairId) -> &'static Pair {
        &self.pairs[usize::from(pair)]
    }

    #[inline]
    pub(crate) fn cost(&self, cost: CostId) -> &'static Cost {
        &self.costs[usize::from(cost)]
    }

    #[inline]
    pub(crate) fn pattern(&self, pattern: PatternId) -> &'static Pattern {
        &self.patterns[usize::from(pattern)]
    }

    #[inline(always)]
    pub(crate) fn names(&self, names: Indexed) -> Lookup<Name> {
        names.lookup(self, self.numbers)
    }

    #[inline(always)]
    pub(crate) fn named_nodes(&self, nodes: Indexed) -> Lookup<(Name, NodeId)> {
        nodes.lookup(self, self.keyed_nodes)
    }

    /// The members that a node declares, itself or through `allOf`.
    pub(crate) fn declared_members(&self, node: NodeId) -> Vec<&'static str> {
        let members = self.node(node).1.iter().flat_map(|check| match *check {
            Check::Properties(named, ..) => named
                .of(self.keyed_nodes)
                .iter()
                .map(|row| self.text(row.0))
                .collect(),
            Check::All(inner) => self.declared_members(inner),
            _ => Vec::new(),
        });
        let mut members: Vec<_> = members.collect();
        members.sort_unstable();
        members.dedup();
        members
    }
}
