//! Exact conversions between numbers and `rust_decimal`.

use rust_decimal::Decimal;

use super::{Integer, Json, Nullable, Number};
use crate::error::Error;
use crate::json;

impl Number {
    /// The value, if a `Decimal` holds it exactly. `7.50` keeps both its places.
    pub fn to_decimal(&self) -> Option<Decimal> {
        let text = self.is_finite().then(|| self.text())?;
        let value = json::Decimal::new(&text);
        let written = match text.split_once('.') {
            Some((_, fraction)) if !fraction.contains(['e', 'E']) => fraction.len() as i64,
            _ => -value.last_place(),
        };
        // Trailing zeros give way when there is no room for them.
        let most = written.clamp(0, Decimal::MAX_SCALE.into()) as u32;
        (0..=most).rev().find_map(|scale| {
            Decimal::try_from_i128_with_scale(value.shifted(scale).to_i128()?, scale).ok()
        })
    }
}

/// It fails rather than round: a `Decimal` has 96 bits, and at most 28 places.
///
/// ```
/// # use adcp_runtime::Number;
/// use rust_decimal::Decimal;
///
/// let spends = [Number::from(0.1), Number::from(0.2)];
/// let total: Decimal = spends.iter().map(Decimal::try_from).sum::<Result<_, _>>()?;
/// assert_eq!(Number::from(total).to_string(), "0.3");
/// # Ok::<(), adcp_runtime::Error>(())
/// ```
impl TryFrom<&Number> for Decimal {
    type Error = Error;

    fn try_from(number: &Number) -> Result<Self, Error> {
        let reason = "a `Decimal` cannot hold this number exactly";
        (number.to_decimal()).ok_or_else(|| Error::invalid_input(String::new(), reason))
    }
}

impl TryFrom<Number> for Decimal {
    type Error = Error;

    fn try_from(number: Number) -> Result<Self, Error> {
        Self::try_from(&number)
    }
}

impl TryFrom<&Integer> for Decimal {
    type Error = Error;

    fn try_from(integer: &Integer) -> Result<Self, Error> {
        Self::try_from(&integer.0)
    }
}

impl TryFrom<Integer> for Decimal {
    type Error = Error;

    fn try_from(integer: Integer) -> Result<Self, Error> {
        Self::try_from(&integer)
    }
}

/// It keeps every place, trailing zeros included.
impl From<Decimal> for Number {
    fn from(decimal: Decimal) -> Self {
        Self::of_json(&decimal.to_string())
    }
}

impl From<Decimal> for Nullable<Number> {
    fn from(decimal: Decimal) -> Self {
        Self::Value(decimal.into())
    }
}

impl From<Decimal> for Json {
    fn from(decimal: Decimal) -> Self {
        Self::Number(decimal.into())
    }
}
