//! Exact arithmetic on the text of JSON numbers, which may not fit any machine type.

use std::cmp::Ordering;
use std::fmt;

/// The value `0.digits × 10^magnitude`, with no leading or trailing zero among the digits.
#[derive(Clone, Copy)]
pub(crate) struct Decimal<'a> {
    is_negative: bool,
    /// The digits before and after the point, as far as they are significant.
    digits: (&'a str, &'a str),
    magnitude: i64,
}

/// Exponents saturate here, which leaves room to add a count of digits.
const MAX_EXPONENT: i64 = i64::MAX / 16;

impl<'a> Decimal<'a> {
    /// `text` is a JSON number.
    pub fn new(text: &'a str) -> Self {
        let unsigned = text.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, ""));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = exponent
            .bytes()
            .filter(u8::is_ascii_digit)
            .fold(0, |scale: i64, digit| {
                (scale * 10 + i64::from(digit - b'0')).min(MAX_EXPONENT)
            });
        let scale = if exponent.starts_with('-') {
            -scale
        } else {
            scale
        };

        let whole = whole.trim_start_matches('0');
        let leading = if whole.is_empty() {
            fraction.trim_start_matches('0')
        } else {
            fraction
        };
        let magnitude = whole.len() as i64 - (fraction.len() - leading.len()) as i64 + scale;
        let digits = match leading.trim_end_matches('0') {
            "" => (whole.trim_end_matches('0'), ""),
            fraction => (whole, fraction),
        };
        let is_zero = digits == ("", "");
        Self {
            is_negative: text.starts_with('-') && !is_zero,
            digits,
            magnitude: if is_zero { 0 } else { magnitude },
        }
    }

    #[inline]
    pub fn is_whole(text: &str) -> bool {
        !text.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E'))
            || Decimal::new(text).last_place() >= 0
    }

    #[inline]
    pub fn compare(left: &str, right: &str) -> Ordering {
        // Most bounds are a minimum of zero or one, and JSON has no leading zeros.
        match (left.as_bytes(), right.as_bytes()) {
            ([b'1'..=b'9', ..], b"0") => return Ordering::Greater,
            (digits @ [b'1'..=b'9', _, ..], [b'0'..=b'9'])
                if digits.iter().all(u8::is_ascii_digit) =>
            {
                return Ordering::Greater;
            }
            _ => {}
        }
        Self::compare_in_full(left, right)
    }

    #[inline(never)]
    fn compare_in_full(left: &str, right: &str) -> Ordering {
        if let (Ok(left), Ok(right)) = (left.parse::<i64>(), right.parse::<i64>()) {
            return left.cmp(&right);
        }
        let (left, right) = (Decimal::new(left), Decimal::new(right));
        left.sign().cmp(&right.sign()).then_with(|| {
            let size = left
                .magnitude
                .cmp(&right.magnitude)
                .then_with(|| left.digits().cmp(right.digits()));
            if left.is_negative {
                size.reverse()
            } else {
                size
            }
        })
    }

    /// `divisor` is above zero, and came from a machine number, so its digits fit in one.
    #[inline(never)]
    pub fn is_multiple_of(self, divisor: Decimal) -> bool {
        let modulus = divisor.digits().fold(0_u128, |sum, digit| {
            sum.saturating_mul(10).saturating_add(digit.into())
        });
        let Ok(zeros) = usize::try_from(self.last_place() - divisor.last_place()) else {
            return self.sign() == 0;
        };
        // No more twos and fives than this fit in the modulus, so further zeros change nothing.
        let digits = self.digits().chain(std::iter::repeat_n(0, zeros.min(128)));
        let remainder = |sum: u128, digit: u8| {
            sum.checked_mul(10)?
                .checked_add(digit.into())?
                .checked_rem(modulus)
        };
        digits.into_iter().try_fold(0, remainder) == Some(0)
    }

    /// The value, if it is whole and fits.
    pub fn to_i128(self) -> Option<i128> {
        let scale = 10_i128.checked_pow(self.last_place().try_into().ok()?)?;
        let digits = self.digits().try_fold(0_i128, |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.into())
        })?;
        Some(digits.checked_mul(scale)? * i128::from(self.sign()))
    }

    /// The value times ten to the power of `places`.
    pub fn shifted(self, places: u32) -> Self {
        let magnitude = self.magnitude + i64::from(places);
        Self { magnitude, ..self }
    }

    /// The value without its sign, rounded to `places` with a half going up. It is `None` if that
    /// takes more than `most` digits before the point.
    pub fn to_fixed(self, places: u16, most: usize) -> Option<String> {
        if self.magnitude > most as i64 {
            return None;
        }
        let mut digits = vec![0; usize::from(places) + 1];
        if let Ok(kept) = usize::try_from(self.shifted(places.into()).magnitude) {
            digits.extend(self.digits().chain(std::iter::repeat(0)).take(kept));
            if self.digits().nth(kept) >= Some(5) {
                let last = digits.iter().rposition(|digit| *digit < 9)?;
                digits[last] += 1;
                digits[last + 1..].fill(0);
            }
        }
        let text: String = (digits.iter().map(|digit| char::from(b'0' + digit))).collect();
        let (whole, fraction) = text.split_at(text.len() - usize::from(places));
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty());
        let point = if places == 0 { "" } else { "." };
        Some(format!("{}{point}{fraction}", whole.unwrap_or("0")))
    }

    fn digits(self) -> impl Iterator<Item = u8> + 'a {
        self.digits
            .0
            .bytes()
            .chain(self.digits.1.bytes())
            .map(|digit| digit - b'0')
    }

    /// The power of ten that the last digit stands for.
    pub fn last_place(self) -> i64 {
        self.magnitude - (self.digits.0.len() + self.digits.1.len()) as i64
    }

    fn sign(self) -> i8 {
        match (self.digits == ("", ""), self.is_negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }
}

/// One spelling for each value.
impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        write!(
            f,
            "{sign}.{}{}e{}",
            self.digits.0, self.digits.1, self.magnitude
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_compare_exactly_in_any_spelling() {
        let ascending: [&[&str]; 10] = [
            &["-1e400"],
            &["-1.5", "-15e-1"],
            &["-1e-400"],
            &["0", "-0", "0.000", "0e9"],
            &["0.05", "5E-2", "0.0500"],
            &["1", "1.0", "0.1e1", "100e-2"],
            &["1.00000000000000000001"],
            &["9007199254740992"],
            &["9007199254740993", "9007199254740993.0"],
            &["1e99999999999999999999999"],
        ];
        let ranked = || {
            ascending
                .iter()
                .enumerate()
                .flat_map(|(rank, texts)| texts.iter().map(move |text| (rank, *text)))
        };
        for (left_rank, left) in ranked() {
            for (right_rank, right) in ranked() {
                assert_eq!(
                    Decimal::compare(left, right),
                    left_rank.cmp(&right_rank),
                    "{left} and {right}"
                );
                assert_eq!(
                    Decimal::new(left).to_string() == Decimal::new(right).to_string(),
                    left_rank == right_rank
                );
            }
        }
    }

    #[test]
    fn a_number_is_whole_by_its_value() {
        assert!(
            ["3", "3.0", "1.5e1", "1e400", "-0.0", "100e-2"]
                .into_iter()
                .all(Decimal::is_whole)
        );
        assert!(
            !["3.5", "1e-1", "1.00000000000000000001"]
                .into_iter()
                .any(Decimal::is_whole)
        );
    }

    #[test]
    fn multiples_are_decimal_not_binary() {
        let divides = |divisor, number| Decimal::new(number).is_multiple_of(Decimal::new(divisor));
        assert!(
            divides("0.01", "19.99")
                && divides("1.5", "-4.5")
                && divides("200", "0")
                && divides("0.5", "1e308")
        );
        assert!(!divides("0.01", "19.999") && !divides("3", "1e308") && !divides("200", "100"));
    }
}
