//! Numbers that lose nothing.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use crate::error::Error;
use crate::json::Decimal;
use crate::model::Model;

/// A JSON number, kept exactly as it was written. Numbers compare by value, so `7.50` equals `7.5`.
///
/// Make one from any Rust number, or parse one for a decimal that a float cannot hold. A precision,
/// as in `{:.2}`, rounds the decimal digits, with a half going away from zero. For arithmetic, the
/// feature `rust_decimal` converts to and from `Decimal` exactly.
///
/// ```
/// # use adcp_runtime::Number;
/// let price: Number = "7.50".parse()?;
/// assert_eq!(price.to_string(), "7.50");
/// assert!(price == 7.5 && price < Number::from(8));
/// assert_eq!(format!("{:.2}", Number::from(2.675)), "2.68");
/// # Ok::<(), adcp_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Number(Repr);

/// Rounding spells an exponent out in no more zeros than this, which is enough for any float.
const MAX_SPELT_ZEROS: usize = 400;

#[derive(Clone)]
enum Repr {
    /// It prints as the text that it was read from.
    Small(i64),
    /// A JSON number, or the name of a float that is not finite.
    Text(Box<str>),
}

/// A [`Number`] with a whole value, of any size. `3.0` is one, and is written back as `3.0`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Integer(pub(super) Number);

impl Number {
    pub(super) const ZERO: Self = Self(Repr::Small(0));

    /// `text` is a JSON number.
    pub(super) fn of_json(text: &str) -> Self {
        match text.parse() {
            Ok(small) if text != "-0" => Self(Repr::Small(small)),
            _ => Self(Repr::Text(text.into())),
        }
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        self.text().parse().unwrap_or(f64::NAN)
    }

    /// The value, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.to_whole()?.try_into().ok()
    }

    /// The value, if it is whole and fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.to_whole()?.try_into().ok()
    }

    /// The nearest float, if that is finite. It has the name that `serde_json` gives it.
    pub fn as_f64(&self) -> Option<f64> {
        Some(self.to_f64()).filter(|float| float.is_finite())
    }

    /// [`Self::to_i64`], under the name that `serde_json` gives it.
    pub fn as_i64(&self) -> Option<i64> {
        self.to_i64()
    }

    /// [`Self::to_u64`], under the name that `serde_json` gives it.
    pub fn as_u64(&self) -> Option<u64> {
        self.to_u64()
    }

    /// False only for one made from a float that JSON cannot write. Such a number is refused on
    /// output, because a null in its place would clear a budget.
    pub fn is_finite(&self) -> bool {
        !matches!(&self.0, Repr::Text(text) if text.ends_with(char::is_alphabetic))
    }

    pub(super) fn as_small(&self) -> Option<i64> {
        if let Repr::Small(small) = self.0 {
            Some(small)
        } else {
            None
        }
    }

    /// Whether it is written as `text`.
    pub(crate) fn is_spelt(&self, text: &str) -> bool {
        match &self.0 {
            Repr::Small(small) => itoa::Buffer::new().format(*small) == text,
            Repr::Text(own) => **own == *text,
        }
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        match &self.0 {
            Repr::Small(small) => small.to_string().into(),
            Repr::Text(text) => Cow::Borrowed(text),
        }
    }

    /// As [`Self::text`], without an allocation.
    pub(super) fn text_in<'a>(&'a self, digits: &'a mut itoa::Buffer) -> &'a str {
        match &self.0 {
            Repr::Small(small) => digits.format(*small),
            Repr::Text(text) => text,
        }
    }

    /// One that is not finite, or whose exponent is vast, stays as it is written.
    fn rounded(&self, places: Option<usize>) -> Cow<'_, str> {
        let text = self.text();
        let fixed = places.filter(|_| self.is_finite()).and_then(|places| {
            Decimal::new(&text).to_fixed(places.try_into().ok()?, text.len() + MAX_SPELT_ZEROS)
        });
        match fixed {
            Some(fixed) if text.starts_with('-') && fixed.contains(|c| c > '0') => {
                format!("-{fixed}").into()
            }
            Some(fixed) => fixed.into(),
            None => text,
        }
    }

    fn to_whole(&self) -> Option<i128> {
        match &self.0 {
            Repr::Small(small) => Some((*small).into()),
            Repr::Text(text) => self.is_finite().then(|| Decimal::new(text).to_i128())?,
        }
    }
}

impl Integer {
    /// The value, if it fits.
    pub fn to_i64(&self) -> Option<i64> {
        self.0.to_i64()
    }

    /// The value, if it fits.
    pub fn to_u64(&self) -> Option<u64> {
        self.0.to_u64()
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        self.0.to_f64()
    }

    /// [`Self::to_i64`], under the name that `serde_json` gives it.
    pub fn as_i64(&self) -> Option<i64> {
        self.to_i64()
    }

    /// [`Self::to_u64`], under the name that `serde_json` gives it.
    pub fn as_u64(&self) -> Option<u64> {
        self.to_u64()
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.as_small(), other.as_small()) {
            (Some(left), Some(right)) => left.cmp(&right),
            _ if self.is_finite() && other.is_finite() => {
                Decimal::compare(&self.text(), &other.text())
            }
            _ => {
                let rank = |number: &Self| {
                    if number.is_finite() {
                        0.0
                    } else {
                        number.to_f64()
                    }
                };
                rank(self).total_cmp(&rank(other))
            }
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.is_finite()
            .then(|| Decimal::new(&self.text()).to_string())
            .hash(state);
    }
}

impl From<Integer> for Number {
    fn from(integer: Integer) -> Self {
        integer.0
    }
}

/// Lets a setter take what a getter lends.
impl From<&Number> for Number {
    fn from(number: &Number) -> Self {
        number.clone()
    }
}

/// Writes the shortest decimal that reads back as the same float.
impl From<f64> for Number {
    fn from(float: f64) -> Self {
        let text = serde_json::Number::from_f64(float)
            .map_or_else(|| float.to_string(), |number| number.to_string());
        Self(Repr::Text(text.into()))
    }
}

impl PartialEq<f64> for Number {
    fn eq(&self, other: &f64) -> bool {
        self.to_f64() == *other
    }
}

macro_rules! from_integers {
    ($($source:ty)*) => {$(
        impl From<$source> for Number {
            fn from(whole: $source) -> Self {
                Self(i64::try_from(whole).map_or_else(|_| Repr::Text(whole.to_string().into()), Repr::Small))
            }
        }

        impl From<$source> for Integer {
            fn from(whole: $source) -> Self {
                Self(whole.into())
            }
        }
    )*};
}

from_integers!(i32 i64 u8 u16 u32 u64 usize);

macro_rules! shared_impls {
    ($($number:ty: ($text:ident, $places:pat) => $body:expr;)*) => {$(
        impl fmt::Display for $number {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let ($text, $places) = (self, f.precision());
                let text = $body;
                let digits = text.trim_start_matches('-');
                f.pad_integral(digits.len() == text.len(), "", digits)
            }
        }

        impl fmt::Debug for $number {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $number {
            type Err = Error;

            fn from_str(json: &str) -> Result<Self, Error> {
                Self::from_json(json)
            }
        }

        impl PartialEq<i64> for $number {
            fn eq(&self, other: &i64) -> bool {
                self.to_i64() == Some(*other)
            }
        }
    )*};
}

shared_impls! {
    Number: (number, places) => number.rounded(places);
    Integer: (integer, _) => integer.0.text();
}
