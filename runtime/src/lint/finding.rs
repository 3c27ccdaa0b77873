//! Puts findings into words. Every word comes from a schema, and none from the payload.

use std::fmt;

use crate::printable::{Pointer, Printable};
use crate::release::Release;
use crate::spelling;

/// A member that its schema lets through, and that the receiver may ignore.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Finding {
    /// The RFC 6901 pointer to the member.
    pub pointer: String,
    /// What is amiss with it.
    pub kind: FindingKind,
    /// The same in words for people. It never holds a value from the payload.
    pub message: String,
    /// The nearest declared name to an undeclared member, or what replaces a deprecated one.
    pub suggestion: Option<&'static str>,
    /// For a member of other releases, their names.
    pub releases: Vec<&'static str>,
}

serialize_fields!(Finding {
    pointer, kind, message, suggestion unless Option::is_none, releases unless Vec::is_empty
});

wire_enum! {
    /// What kind of member a [`Finding`] is about.
    pub enum FindingKind {
        /// No release declares it here.
        Undeclared = "undeclared",
        /// Only other releases declare it here.
        OtherRelease = "other_release",
        /// The release declares it, and has deprecated it.
        Deprecated = "deprecated",
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {}",
            Pointer(&self.pointer),
            Printable(&self.message)
        )
    }
}

/// A finding without its place.
pub(super) enum Remark {
    /// With the name that was probably meant.
    Undeclared(Option<&'static str>),
    /// Another arm or condition of the object declares it.
    OtherForm,
    OtherReleases(Vec<&'static str>),
    /// With its replacement.
    Deprecated(Option<&'static str>),
}

impl Remark {
    pub fn at(self, pointer: String, release: Release) -> Finding {
        let finding = |kind, suggestion, message| Finding {
            pointer,
            kind,
            message,
            suggestion,
            releases: Vec::new(),
        };
        match self {
            Self::Undeclared(meant) => {
                let hint = meant.map(spelling::hint).unwrap_or_default();
                let message = format!("is not declared here{hint}");
                finding(FindingKind::Undeclared, meant, message)
            }
            Self::OtherForm => {
                let message = "is declared only for another form of this object".to_owned();
                finding(FindingKind::Undeclared, None, message)
            }
            Self::OtherReleases(releases) => {
                let message = format!(
                    "is a member of {}, not of {release}",
                    releases.join(" and ")
                );
                Finding {
                    releases,
                    ..finding(FindingKind::OtherRelease, None, message)
                }
            }
            Self::Deprecated(replacement) => {
                let advice = replacement.map(|text| match text.split_once(' ') {
                    Some((tool, path)) => format!("; use `{path}` in `{tool}`"),
                    None => format!("; use `{text}`"),
                });
                let message = format!("is deprecated in {release}{}", advice.unwrap_or_default());
                finding(FindingKind::Deprecated, replacement, message)
            }
        }
    }
}
