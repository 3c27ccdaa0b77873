//! Reads past what a newer or careless seller adds to a reply, with a warning for each thing.

use adcp::{Conversion, Report};
use adcp_runtime::__private::{AgentOptions, Payload, tolerated};

use crate::protocol::text::short_pointer;
use crate::protocol::warning::Warning;

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;
const MAX_BROKEN_TEXTS: usize = 100;

/// How much of a faulty reply is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tolerance {
    None,
    /// Unknown members, values and arms, and nulls for absent members.
    Novelties,
    /// Those, and any other fault at the price of its list item.
    FaultyItems,
}

impl Tolerance {
    pub fn apply_to(self, conversion: Conversion<'_>) -> Conversion<'_> {
        match self {
            Self::None => conversion,
            _ => conversion.tolerant(self == Self::FaultyItems),
        }
    }
}

/// What a conversion read past. `prefix` is where its payload stands in the message.
pub(crate) fn warnings<'a>(report: &'a Report, prefix: &'a str) -> impl Iterator<Item = Warning> {
    (tolerated(report).iter())
        .map(move |problem| Warning::new(format!("{prefix}{}", problem.pointer), &problem.message))
}

/// Whether a warning is about a list item that was left out for its fault.
#[cfg(feature = "client")]
pub(crate) fn says_left_out(warning: &Warning) -> bool {
    warning.message.starts_with("was left out")
}

/// Warnings for the first texts of a reply with a broken character.
pub(crate) fn broken_characters(reply: &Payload) -> Vec<Warning> {
    let message = "has U+FFFD for a broken character, such as half of a surrogate pair";
    let mut warnings = Vec::new();
    reply.root().visit_texts(&mut |value, text| {
        if warnings.len() < MAX_BROKEN_TEXTS && !text.is_ascii() && text.contains(REPLACEMENT) {
            warnings.extend(short_pointer(value).map(|pointer| Warning::new(pointer, message)));
        }
    });
    warnings
}
