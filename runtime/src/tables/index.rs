//! Finds a row by its name in one step.

use super::{Name, Span, Tables};

/// A run of rows that is sorted by name, with a perfect hash of those names: where its slots start
/// in `index_slots`, a multiplier and a shift. A slot holds the position of a row in the run.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Indexed(pub Span, pub u32, pub u16, pub u8);

/// The rows of an [`Indexed`], ready for many searches.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<T: 'static> {
    rows: &'static [T],
    slots: &'static [[u8; 2]],
    multiplier: u16,
    shift: u8,
}

pub(crate) trait Named {
    fn name(&self) -> Name;
}

impl Named for Name {
    #[inline]
    fn name(&self) -> Name {
        *self
    }
}

impl<T> Named for (Name, T) {
    #[inline]
    fn name(&self) -> Name {
        self.0
    }
}

impl Indexed {
    #[inline]
    pub(crate) fn of<T>(self, rows: &[T]) -> &[T] {
        self.0.of(rows)
    }

    #[inline]
    pub(crate) fn len(self) -> usize {
        self.0.1 as usize
    }

    #[inline(always)]
    pub(crate) fn lookup<T>(self, tables: &Tables, rows: &'static [T]) -> Lookup<T> {
        let Self(span, slots, multiplier, shift) = self;
        Lookup {
            rows: span.of(rows),
            slots: &tables.index_slots[slots as usize..],
            multiplier,
            shift,
        }
    }
}

impl<T: Named> Lookup<T> {
    #[inline(always)]
    pub fn get(&self, name: Name) -> Option<&'static T> {
        // It must match `slot` in the generator.
        let slot = u32::from(name.wrapping_mul(self.multiplier)) >> self.shift;
        let position = usize::from(u16::from_le_bytes(self.slots[slot as usize]));
        self.rows.get(position).filter(|row| row.name() == name)
    }
}
