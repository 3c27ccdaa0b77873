//! What the conversions of one call lost.

use adcp::{Json, Loss, LossClass, LossReason, Release};
use adcp_runtime::__private::formats::Dialect;
use adcp_runtime::__private::{log_loss, new_loss};
use tracing::Level;

use super::negotiation::WireVersion;
use super::tree::{Object, list};

/// The release that a call used, and what converting to and from it lost. It holds pointers and
/// reasons, and never a value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConversionReport {
    /// The version on the wire, if the call got as far as choosing one.
    pub wire_version: Option<WireVersion>,
    /// The request's losses, then the response's. The versions of a loss tell which it is.
    pub losses: Vec<Loss>,
    /// How creative formats were named on the wire, for a tool that names any. A 3.1 call may have
    /// had nothing to decide that by.
    pub creative_dialect: Option<Dialect>,
    /// The account keys that went reduced to a seller which could take them in full.
    pub account_identity_migration_pending: Vec<PendingMigration>,
}

/// An account key that is still sent as it was when an older seller opened the account. See
/// [`AccountRegistry::complete_migration`](crate::accounts::AccountRegistry::complete_migration).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingMigration {
    /// The RFC 6901 pointer to the key in the request.
    pub pointer: String,
    /// The release that the account was opened in.
    pub provisioned_wire_version: String,
    /// The version of this call.
    pub wire_version: WireVersion,
}

impl ConversionReport {
    pub(crate) fn new(wire_version: WireVersion) -> Self {
        Self {
            wire_version: Some(wire_version),
            ..Self::default()
        }
    }

    /// Adds a loss that no conversion made, and logs it as a conversion would.
    pub(crate) fn lose(
        &mut self,
        tool: &str,
        hop: [Release; 2],
        pointer: String,
        reason: LossReason,
        class: LossClass,
        level: Level,
    ) {
        let loss = new_loss(pointer, hop.map(Release::name), reason, class);
        log_loss(&loss, tool, level);
        self.losses.push(loss);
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
        let mut members = Object::from([
            ("wire_version", version.map_or(Self::Null, Self::from)),
            ("losses", list(losses)),
        ]);
        members.extend(
            (report.creative_dialect).map(|dialect| ("creative_dialect", dialect.as_str())),
        );
        let migrations = &report.account_identity_migration_pending;
        if !migrations.is_empty() {
            let migrations = migrations.iter().map(|migration| {
                Object::from([
                    ("pointer", migration.pointer.as_str()),
                    (
                        "provisioned_wire_version",
                        &migration.provisioned_wire_version,
                    ),
                    ("wire_version", migration.wire_version.name()),
                ])
            });
            members.insert("account_identity_migration_pending", list(migrations));
        }
        members.into()
    }
}
