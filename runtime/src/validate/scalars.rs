//! The checks on strings, numbers and other single values.

use super::{Validator, Verdict};
use crate::json::{Cursor, Decimal, Document, Kind, ValueId};
use crate::tables::{Bound, Check, Indexed, Span};

impl Document<'_> {
    #[inline(always)]
    pub(super) fn is_listed(&self, string: Cursor, texts: &Indexed) -> bool {
        let text = self.text_name(string);
        match texts.of(self.tables.numbers) {
            [only] => text == *only,
            _ => self.tables.names(*texts).get(text).is_some(),
        }
    }
}

impl Validator<'_> {
    #[inline(never)]
    pub(super) fn scalar_passes(&self, checks: &[Check], scalar: Cursor, verdict: Verdict) -> bool {
        let (tables, text) = (self.tables, self.document.scalar_text(scalar));
        let is_string = scalar.kind() == Kind::String;
        checks.iter().all(|check| match *check {
            Check::Values(ref texts, _) if is_string => self.document.is_listed(scalar, texts),
            // A character takes one to four bytes, which mostly settles a length without counting.
            Check::MinLength(count) if is_string => {
                text.len().div_ceil(4) >= count as usize || text.chars().count() >= count as usize
            }
            Check::MaxLength(count) if is_string => {
                text.len() <= count as usize || text.chars().count() <= count as usize
            }
            Check::Matches(pattern) if is_string => tables.pattern(pattern).is_match(text),
            Check::Format(format) if is_string => format.accepts(text),
            Check::Bound(bound, limit) if scalar.kind().is_number() => {
                let order = Decimal::compare(text, tables.text(limit));
                match bound {
                    Bound::Minimum => order.is_ge(),
                    Bound::Maximum => order.is_le(),
                    Bound::ExclusiveMinimum => order.is_gt(),
                    Bound::ExclusiveMaximum => order.is_lt(),
                }
            }
            Check::MultipleOf(divisor) if scalar.kind().is_number() => {
                Decimal::new(text).is_multiple_of(Decimal::new(tables.text(divisor)))
            }
            _ => self.passes_rarer(check, scalar, verdict),
        })
    }

    /// Whether a value that is not a string equals one of a list of JSON literals.
    #[inline(never)]
    pub(super) fn is_a_literal(&self, value: Cursor, literals: Span) -> bool {
        let (tables, document, kind) = (self.tables, self.document, value.kind());
        let mut literals = literals
            .of(tables.numbers)
            .iter()
            .map(|literal| tables.text(*literal));
        literals.any(|literal| match literal.as_bytes().first() {
            Some(b'[' | b'{') => {
                kind.is_container()
                    && Document::parse(tables, literal).is_ok_and(|literal| {
                        literal.fingerprint(ValueId::ROOT) == document.fingerprint(value.id)
                    })
            }
            Some(b'-' | b'0'..=b'9') => {
                kind.is_number() && Decimal::compare(document.text(value.id), literal).is_eq()
            }
            _ => document.text(value.id) == literal,
        })
    }
}
