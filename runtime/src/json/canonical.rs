//! JSON equality: members in any order, and numbers by value.

use std::collections::HashSet;
use std::fmt::Write;

use super::{Decimal, Document, Kind, ValueId};

/// Up to this many strings, comparing each pair is cheaper than a set.
const FEW_ITEMS: usize = 16;

impl Document<'_> {
    pub fn are_equal(&self, left: ValueId, right: ValueId) -> bool {
        self.kind(left) == self.kind(right) && self.fingerprint(left) == self.fingerprint(right)
    }

    /// The items that equal an earlier one.
    pub fn repeated_items(&self, array: ValueId) -> Vec<ValueId> {
        let items = self.children(array);
        if items.clone().nth(1).is_none() {
            return Vec::new();
        }
        if items
            .clone()
            .enumerate()
            .all(|(index, item)| index < FEW_ITEMS && self.kind(item) == Kind::String)
        {
            let repeats = |item: &ValueId| {
                let text = self.text(*item);
                self.children(array)
                    .take_while(|earlier| earlier != item)
                    .any(|earlier| self.text(earlier) == text)
            };
            return items.filter(repeats).collect();
        }
        let mut seen = HashSet::new();
        items
            .filter(|item| !seen.insert(self.fingerprint(*item)))
            .collect()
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
