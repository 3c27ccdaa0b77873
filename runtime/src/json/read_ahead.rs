//! Keeps the cost of a byte level once a document has outgrown the processor's cache.
//!
//! A walk learns where the next member is from the one before, so it waits for each cache miss in
//! turn. Items lie in the input's order, so what it will need next can be asked for early.

use std::ops::Range;

use branches::prefetch_read_data;

use super::{Document, Slot, ValueId};

const CACHE_LINE_BYTES: usize = 64;
const SECOND_LEVEL_CACHE: i32 = 1;
/// A tape of up to half a megabyte stays in the cache anyway.
const CACHED_SLOTS: usize = (512 << 10) / size_of::<Slot>();
/// Two or three products.
const LEAD_BYTES: usize = 8 << 10;
/// A smaller item is most likely inside one that was read ahead of already.
const MIN_ITEM_SLOTS: usize = 24;

impl Document<'_> {
    /// Hints that a walk has come to an array's item, and will go on to those after it.
    #[inline(always)]
    pub fn read_ahead(&self, item: ValueId) {
        if self.slots.len() > CACHED_SLOTS {
            self.prefetch(item);
        }
    }

    /// For an edited item, or one that is itself a list, the ranges can be wrong. That wastes a
    /// hint, and no more.
    #[inline(never)]
    fn prefetch(&self, item: ValueId) {
        let slots = item.0 as usize..self.slot(item).next as usize;
        if slots.len() < MIN_ITEM_SLOTS {
            return;
        }
        let first_key = |item: usize| {
            let member = self.slots.get(item + 1);
            member.map_or(0, |member| member.key.start as usize)
        };
        let text = first_key(slots.start)..first_key(slots.end);
        prefetch_beyond(&self.slots, slots);
        prefetch_beyond(self.source.as_bytes(), text);
    }
}

/// Asks for as much as `range` holds, from one lead further on.
fn prefetch_beyond<T>(all: &[T], range: Range<usize>) {
    let lead = LEAD_BYTES / size_of::<T>();
    let ahead = all.get(range.start + lead..).unwrap_or_default();
    let ahead = &ahead[..range.len().min(lead).min(ahead.len())];
    for line in ahead.chunks(CACHE_LINE_BYTES / size_of::<T>()) {
        prefetch_read_data::<T, SECOND_LEVEL_CACHE>(line.as_ptr());
    }
}
