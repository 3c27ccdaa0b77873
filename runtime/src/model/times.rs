//! Members whose format is `date-time` or `date`, as `jiff` values. The field keeps its text.

use std::fmt::Display;
use std::str::FromStr;

pub use jiff::Timestamp;
pub use jiff::civil::Date;

use super::Codec;
use super::methods::Holds;
use super::std_traits::unwrapped;
use super::view::{View, under};
use crate::error::Error;
use crate::tables::Format;

/// What a getter gives: a time, or an optional one.
pub trait Time: Sized {
    fn from_text(text: Option<&str>) -> Result<Self, String>;
}

impl Time for Timestamp {
    fn from_text(text: Option<&str>) -> Result<Self, String> {
        parse(Format::DateTime, text)
    }
}

impl Time for Date {
    fn from_text(text: Option<&str>) -> Result<Self, String> {
        parse(Format::Date, text)
    }
}

impl<T: Time> Time for Option<T> {
    fn from_text(text: Option<&str>) -> Result<Self, String> {
        text.map(|text| T::from_text(Some(text))).transpose()
    }
}

/// `jiff` reads more than the format allows, and its errors quote the text.
fn parse<T: FromStr>(format: Format, text: Option<&str>) -> Result<T, String> {
    let text = text.filter(|text| format.accepts(text));
    let text = text.ok_or_else(|| format!("must be {}", format.description()))?;
    (text.parse()).map_err(|_| "is beyond the range or the precision of `jiff`".to_owned())
}

pub fn read_time<T: Time>(field: &dyn Codec, key: &str) -> Result<T, Error> {
    let text = match unwrapped(field.view()) {
        View::Text(text) => Some(text),
        _ => None,
    };
    T::from_text(text).map_err(|reason| under(key, &Error::invalid_input(String::new(), reason)))
}

pub fn set_time<F: Holds<String>>(field: &mut F, time: &dyn Display) {
    *field = F::holding(time.to_string());
}
