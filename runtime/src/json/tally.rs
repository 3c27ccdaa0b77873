//! Counts a thread's passes over JSON text, so that a test can hold a call to one of each.

use std::cell::Cell;

/// What this thread has parsed and written so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// From text to a tape.
    pub parses: Passes,
    /// From a tape or a model to text.
    pub writes: Passes,
}

/// Passes of one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    /// How many there were.
    pub count: u64,
    /// Their total length.
    pub bytes: u64,
}

const NONE: Passes = Passes { count: 0, bytes: 0 };

thread_local! {
    static PARSES: Cell<Passes> = const { Cell::new(NONE) };
    static WRITES: Cell<Passes> = const { Cell::new(NONE) };
}

impl Tally {
    /// The totals of the calling thread.
    pub fn of_this_thread() -> Self {
        Self {
            parses: PARSES.get(),
            writes: WRITES.get(),
        }
    }

    pub(crate) fn add_parse(bytes: usize) {
        PARSES.set(PARSES.get().with_another(bytes));
    }

    pub(crate) fn add_write(bytes: usize) {
        WRITES.set(WRITES.get().with_another(bytes));
    }
}

impl Passes {
    fn with_another(self, bytes: usize) -> Self {
        Self {
            count: self.count + 1,
            bytes: self.bytes.wrapping_add(bytes as u64),
        }
    }
}
