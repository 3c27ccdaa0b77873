//! JSON equality: members in any order, and numbers by value.

use std::collections::HashSet;
use std::fmt::Write;

use super::{Cursor, Decimal, Document, Kind, ValueId};
use crate::tables::hash;

/// Up to this many items, comparing each pair is cheaper than a set.
const FEW_ITEMS: usize = 16;

impl Document<'_> {
    pub fn are_equal(&self, left: ValueId, right: ValueId) -> bool {
        self.kind(left) == self.kind(right) && self.fingerprint(left) == self.fingerprint(right)
    }

    pub fn has_repeated_items(&self, array: Cursor) -> bool {
        !self.are_plainly_distinct(array) && !self.repeated_items(array.id).is_empty()
    }

    /// The items that equal an earlier one.
    #[inline(never)]
    pub fn repeated_items(&self, array: ValueId) -> Vec<ValueId> {
        let mut seen = HashSet::new();
        self.children(array)
            .filter(|item| !seen.insert(self.fingerprint(*item)))
            .collect()
    }

    /// Settles most lists, which are short and have no repeats, without allocating.
    fn are_plainly_distinct(&self, array: Cursor) -> bool {
        let (mut items, mut digests) = (self.contents(array), [0; FEW_ITEMS]);
        if items.clone().nth(1).is_none() {
            return true;
        }
        for (count, item) in items.by_ref().take(FEW_ITEMS).enumerate() {
            digests[count] = match item.kind() {
                Kind::String => hash(self.bytes(item.slot.body)),
                _ => self.digest(item),
            };
            if digests[..count].contains(&digests[count]) {
                return false;
            }
        }
        items.next().is_none()
    }

    /// Equal values have equal digests.
    fn digest(&self, value: Cursor) -> usize {
        match value.kind() {
            Kind::Array | Kind::Object => self.contents(value).fold(0, |sum, child| {
                sum.wrapping_add(
                    self.digest(child)
                        .wrapping_mul(2 * usize::from(child.key_name()) + 1),
                )
            }),
            // Spellings of one number agree only in their significant digits.
            Kind::Integer | Kind::Fraction => {
                let digits = self
                    .bytes(value.slot.body)
                    .iter()
                    .take_while(|byte| !matches!(byte, b'e' | b'E'));
                digits
                    .filter(|byte| matches!(byte, b'1'..=b'9'))
                    .fold(0, |sum, digit| {
                        sum.wrapping_mul(31).wrapping_add(usize::from(*digit))
                    })
            }
            _ => hash(self.bytes(value.slot.body)),
        }
    }

    /// Text that two values share exactly when they are equal.
    pub fn fingerprint(&self, value: ValueId) -> String {
        let mut fingerprint = String::new();
        self.push_fingerprint(value, &mut fingerprint);
        fingerprint
    }

    fn push_fingerprint(&self, value: ValueId, out: &mut String) {
        // Doubling its quotes keeps a text from running into what follows.
        let push_text = |text: &str, out: &mut String| {
            out.push('"');
            out.extend(
                text.split_inclusive('"')
                    .flat_map(|part| [part, if part.ends_with('"') { "\"" } else { "" }]),
            );
            out.push_str("\",");
        };
        match self.kind(value) {
            Kind::Null | Kind::Boolean => out.push_str(self.text(value)),
            Kind::Integer | Kind::Fraction => {
                // Writing to a string cannot fail.
                let _ = write!(out, "{},", Decimal::new(self.text(value)));
            }
            Kind::String => push_text(self.text(value), out),
            Kind::Array => {
                out.push('[');
                self.children(value)
                    .for_each(|item| self.push_fingerprint(item, out));
                out.push(']');
            }
            Kind::Object => {
                let mut members: Vec<_> = self.children(value).collect();
                members.sort_unstable_by_key(|member| self.key(*member));
                out.push('{');
                for member in members {
                    push_text(self.key(member), out);
                    self.push_fingerprint(member, out);
                }
                out.push('}');
            }
        }
    }
}
