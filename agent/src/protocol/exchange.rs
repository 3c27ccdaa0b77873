//! What goes beside a payload through the steps of a call.

use adcp::{Release, Releases};
use adcp_runtime::__private::siblings;

use super::negotiation::{WireVersion, sibling};
use super::report::ConversionReport;
use super::warning::Warning;

/// The side of a call that the application is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Buyer,
    Seller,
}

/// One call or webhook: what it is about, its two releases, and what has been found so far.
#[derive(Clone, Debug)]
pub(crate) struct Exchange {
    pub role: Role,
    pub tool: &'static str,
    /// The release that the application is written against.
    pub application: Release,
    /// The release on the wire, from the same tables as the application's if they have it.
    pub peer: Release,
    pub report: ConversionReport,
    /// What tolerance read past.
    pub warnings: Vec<Warning>,
}

impl Exchange {
    pub fn new(role: Role, tool: &'static str, application: Release, wire: WireVersion) -> Self {
        Self {
            role,
            tool,
            application,
            // A conversion refuses a release from other tables, and says so.
            peer: sibling(application, wire.release()).unwrap_or(wire.release()),
            report: ConversionReport::new(wire),
            warnings: Vec::new(),
        }
    }

    /// What this exchange's payloads are made with.
    pub fn releases(&self) -> Releases {
        siblings(self.application)
    }
}

impl Role {
    /// The code of the error for a message that the other release cannot carry.
    pub const fn unsupported(self) -> &'static str {
        match self {
            Self::Buyer => "UNSUPPORTED_FEATURE",
            Self::Seller => "VERSION_UNSUPPORTED",
        }
    }
}
