//! All that a node asks of an object, arranged for one pass over the members.
//!
//! A schema speaks of an object many times over: in `required`, in the `properties` of each
//! `allOf`, and in conditions that mostly ask only which members are present. One pass validates
//! each member and notes it in a word, and that word settles most of the conditions.

mod build;
mod condition;

use std::sync::OnceLock;

use self::condition::Condition;
use super::{Validator, Verdict};
use crate::json::Cursor;
use crate::tables::{ANY, NO_NAME, Name, NodeId};

/// A node's checklist, made when the node first meets an object. A program meets few of the
/// nodes, and writing all their lists into the tables would cost every build.
#[derive(Default)]
pub struct LazyChecklist(OnceLock<Box<Checklist>>);

impl LazyChecklist {
    /// One that is not made yet.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }
}

/// Which members an object has, as far as one checklist gives them bits.
type Present = u64;

/// The bit that every object has. It also stands for each member that has none of its own.
const ALWAYS: Present = 1 << (Present::BITS - 1);

struct Checklist {
    /// An object whose filter lacks any of these bits lacks a required member.
    needed_filter: u32,
    /// An object whose filter has none of these bits has no member to look at.
    relevant_filter: u32,
    /// A hash table. Each free place holds the row for members that the node does not name.
    rows: Box<[Row]>,
    required: Present,
    conditions: Box<[Condition]>,
}

#[derive(Clone, Copy)]
struct Row {
    name: Name,
    /// [`ANY`] if `types` says it all.
    node: NodeId,
    types: u8,
    /// The position of its bit in [`Present`].
    bit: u8,
}

/// The place of a name's row, or the free one where it would go. `rows` has a free place, and its
/// length is a power of two.
#[inline(always)]
fn place(rows: &[Row], name: Name) -> usize {
    let mut place = (u32::from(name).wrapping_mul(0x9E37_79B9) >> 14) as usize;
    loop {
        place &= rows.len() - 1;
        if rows[place].name == name || rows[place].name == NO_NAME {
            return place;
        }
        place += 1;
    }
}

impl Validator<'_> {
    #[inline(never)]
    pub(super) fn object_passes(&self, node: NodeId, object: Cursor, verdict: Verdict) -> bool {
        let (tables, document) = (self.tables, self.document);
        let list = &tables.checklists[usize::from(node)].0;
        let list = list.get_or_init(|| Box::new(Checklist::of(tables, node)));
        if object.filter() & list.needed_filter != list.needed_filter {
            return false;
        }
        let mut present = ALWAYS;
        if object.filter() & list.relevant_filter != 0 {
            let rows = &*list.rows;
            for member in document.contents(object) {
                let row = rows[place(rows, member.key_name())];
                present |= 1 << (u32::from(row.bit) % Present::BITS);
                if !member.kind().is_in(row.types)
                    || (row.node != ANY && !self.passes_checks(row.node, member, verdict))
                {
                    return false;
                }
            }
        }
        present & list.required == list.required
            && (list.conditions.iter()).all(|it| self.meets(it, object, present, verdict))
    }
}
