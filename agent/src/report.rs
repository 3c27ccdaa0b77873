//! What the conversions of one call lost.

use adcp::{Json, Loss};

use crate::negotiation::WireVersion;
use crate::payload::{Object, list};

/// The release that a call used, and what converting to and from it lost. It holds pointers and
/// reasons, and never a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConversionReport {
    /// The version on the wire, if the call got as far as choosing one.
    pub wire_version: Option<WireVersion>,
    /// The request's losses, then the response's. The versions of a loss tell which it is.
    pub losses: Vec<Loss>,
}

impl ConversionReport {
    pub(crate) fn new(wire_version: WireVersion) -> Self {
        Self {
            wire_version: Some(wire_version),
            losses: Vec::new(),
        }
    }
}

impl From<&ConversionReport> for Json {
    fn from(report: &ConversionReport) -> Self {
        let version = report.wire_version.map(WireVersion::name);
        let losses = report.losses.iter().map(|loss| {
            Object::from([
                ("pointer", loss.pointer.as_str()),
                ("source_version", loss.source_version),
                ("target_version", loss.target_version),
                ("reason", loss.reason.as_str()),
            ])
        });
        Self::Object(Object::from([
            ("wire_version", version.map_or(Self::Null, Self::from)),
            ("losses", list(losses)),
        ]))
    }
}
