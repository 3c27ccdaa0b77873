//! Perfect hashes of sets of names, so that the runtime finds a row without a search.

use std::collections::HashMap;

use super::rows::Span;

/// Multipliers that are tried before a table is doubled.
const TRIES: u16 = 256;

const BYTES_PER_LINE: usize = 32;

/// The slots of every table. Equal sets of names share one.
#[derive(Default)]
pub(super) struct Indexes {
    slots: Vec<u16>,
    known: HashMap<Vec<u16>, (usize, Hash)>,
}

#[derive(Clone, Copy)]
struct Hash {
    multiplier: u16,
    /// The table has 2 to the power of this many slots.
    bits: u32,
}

impl Indexes {
    /// The runtime's `Indexed` for `rows`, which have these distinct names, in this order.
    pub fn index(&mut self, rows: Span, names: impl IntoIterator<Item = usize>) -> String {
        // Names that do not fit are refused before anything is rendered.
        let names = names.into_iter().map_while(|name| name.try_into().ok());
        let (start, hash) = *self
            .known
            .entry(names.collect())
            .or_insert_with_key(|names| {
                let (start, hash) = (self.slots.len(), Hash::perfect_for(names));
                // A free slot points to the first row, whose name does not hash to it.
                self.slots.resize(start + (1 << hash.bits), 0);
                for (row, name) in (0..=u16::MAX).zip(names) {
                    self.slots[start + hash.slot(*name)] = row;
                }
                (start, hash)
            });
        format!(
            "Indexed({rows},{start},{},{})",
            hash.multiplier,
            u16::BITS - hash.bits
        )
    }

    /// A byte string, which costs the compiler far less than an array.
    pub fn literal(&self) -> String {
        let bytes: Vec<_> = self
            .slots
            .iter()
            .flat_map(|row| row.to_le_bytes())
            .collect();
        // A line's continuation would swallow a space that follows it.
        let line = |bytes: &[u8]| bytes.escape_ascii().to_string().replace(' ', "\\x20");
        let lines: Vec<_> = bytes.chunks(BYTES_PER_LINE).map(line).collect();
        format!("b\"\\\n{}\"", lines.join("\\\n"))
    }
}

impl Hash {
    fn perfect_for(names: &[u16]) -> Self {
        // In a smaller table, too few multipliers avoid every collision.
        let least = names.len().max(names.len().pow(2) / 10);
        let mut taken_by = Vec::new();
        for bits in least.next_power_of_two().ilog2()..u16::BITS {
            taken_by.clear();
            taken_by.resize(1 << bits, TRIES);
            for attempt in 0..TRIES {
                let multiplier = attempt.wrapping_add(1).wrapping_mul(0x9E37) | 1;
                let hash = Self { multiplier, bits };
                let is_free = |name: &u16| {
                    std::mem::replace(&mut taken_by[hash.slot(*name)], attempt) != attempt
                };
                if names.iter().all(is_free) {
                    return hash;
                }
            }
        }
        // Each name is its own slot.
        Self {
            multiplier: 1,
            bits: u16::BITS,
        }
    }

    /// It must match `Lookup::position` in the runtime.
    fn slot(self, name: u16) -> usize {
        usize::from(name.wrapping_mul(self.multiplier)) >> (u16::BITS - self.bits)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Hash;

    #[test]
    fn no_two_names_share_a_slot_in_a_set_of_any_size() {
        for count in [0, 1, 2, 3, 17, 64, 300, 5_000] {
            for step in [1, 7, 13] {
                let names: Vec<u16> = (0..count).map(|index| index * step).collect();
                let hash = Hash::perfect_for(&names);
                let slots: HashSet<_> = names.iter().map(|name| hash.slot(*name)).collect();
                assert_eq!(slots.len(), names.len());
                assert!(slots.iter().all(|slot| *slot < 1 << hash.bits));
            }
        }
    }
}
