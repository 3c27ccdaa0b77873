//! The engine that validates Ad Context Protocol messages and converts them between releases.
//!
//! It does no I/O and reads no schema: it works from tables that `adcp-codegen` generates. Most
//! programs depend on the `adcp` crate, which holds the tables for the published releases and
//! re-exports everything here. Its documentation has the examples.

#[macro_use]
mod wire_enum;
#[macro_use]
mod serialize_fields;

mod application;
mod binding;
mod convert;
mod descriptions;
mod diff;
mod error;
mod formats;
mod input_schema;
mod json;
mod lint;
mod model;
mod parsed;
mod patch;
mod payload;
mod printable;
mod recovery;
mod release;
mod report;
mod rules;
mod scope;
mod spelling;
mod stored;
mod subject;
#[allow(
    missing_docs,
    reason = "only generated code sees these, through `__private`"
)]
mod tables;
mod trimmed;
mod validate;

pub use self::application::{Application, Speaks};
pub use self::convert::{AccountKeys, Conversion, FormatOwner, FormatQuery, OnLoss};
pub use self::diff::{Change, ChangeKind};
pub use self::error::{Error, ErrorKind};
pub use self::lint::{Finding, FindingKind};
pub use self::model::{Integer, Json, Map, Model, Nullable, Number, Unsuccessful};
pub use self::recovery::Recovery;
pub use self::release::{Release, Releases, Tool};
pub use self::report::{Converted, Loss, LossClass, LossReason, Report, Rewrite};
pub use self::scope::Scope;
pub use self::subject::{Direction, Subject};
pub use self::validate::Problem;

/// The size of the largest message that is accepted, in bytes of UTF-8: 64 MiB.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// The most objects and arrays that may nest in a message, counting the message itself.
pub const MAX_DEPTH: usize = 128;

/// The most memory that rules may add to a message, and the most that its report may take.
const MAX_GROWTH_BYTES: usize = 256 << 20;

/// What generated code and our own tools need. None of it is public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::application::Generated;
    pub use crate::binding::{BindingChange, Consequence, binding_changes};
    pub use crate::convert::AgentOptions;
    pub use crate::json::{Passes, Tally, ValueId};
    pub use crate::parsed::Parsed;
    pub use crate::payload::{Payload, ValueRef};
    pub use crate::printable::Printable;
    pub use crate::report::{log_loss, new_loss, push_report_members, tolerated};
    pub use crate::stored::Linked;
    pub use crate::tables::*;
    pub use inventory;

    /// The translation of creative formats.
    pub mod formats {
        pub use crate::formats::*;
    }

    /// What generated models need.
    pub mod model {
        pub use crate::model::support::*;
    }

    pub const fn release(tables: &'static Tables, index: usize) -> crate::Release {
        crate::Release { tables, index }
    }

    /// The releases that were generated together with this one.
    pub fn siblings(release: crate::Release) -> crate::Releases {
        release.siblings()
    }

    /// The members that the schema at `path` declares, sorted. A schema that the release lacks has none.
    pub fn declared_members(release: crate::Release, path: &str) -> Vec<&'static str> {
        let node = release.schema(release.tables.name(path));
        node.map_or_else(Vec::new, |node| release.tables.declared_members(node))
    }

    /// The path in `target` of the schema that `subject` names in `source`.
    pub fn schema_path_in(
        subject: crate::Subject,
        source: crate::Release,
        target: crate::Release,
    ) -> Option<&'static str> {
        let topic = subject
            .resolve(source)
            .and_then(|topic| topic.carried(source, target));
        Some(target.tables.text(topic.ok()?.own_path(target)?))
    }

    pub const fn releases(tables: &'static Tables) -> crate::Releases {
        crate::Releases { tables }
    }
}
