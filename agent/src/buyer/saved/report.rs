//! A conversion report, with its releases by name.

use adcp::{Loss, Releases};
use adcp_runtime::__private::new_loss;
use serde::de::DeserializeOwned;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::formats::Dialect;
use crate::protocol::negotiation::WireVersion;
use crate::protocol::report::{ConversionReport, PendingMigration};

const DIALECTS: [Dialect; 2] = [Dialect::Legacy, Dialect::Canonical];

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedReport {
    wire_version: Option<String>,
    losses: Vec<SavedLoss>,
    creative_dialect: Option<String>,
    migrations: Vec<SavedMigration>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedLoss {
    pointer: String,
    source_version: String,
    target_version: String,
    /// These two are text, so that an unknown name does not fail the reading of a whole result.
    reason: String,
    class: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedMigration {
    pointer: String,
    provisioned_wire_version: String,
    wire_version: String,
}

impl SavedReport {
    pub fn of(report: &ConversionReport) -> Self {
        let losses = report.losses.iter().map(|loss| SavedLoss {
            pointer: loss.pointer.clone(),
            source_version: loss.source_version.to_owned(),
            target_version: loss.target_version.to_owned(),
            reason: loss.reason.as_str().to_owned(),
            class: loss.class.as_str().to_owned(),
        });
        let migrations = report.account_identity_migration_pending.iter();
        let migrations = migrations.map(|migration| SavedMigration {
            pointer: migration.pointer.clone(),
            provisioned_wire_version: migration.provisioned_wire_version.clone(),
            wire_version: migration.wire_version.to_string(),
        });
        Self {
            wire_version: report.wire_version.map(|version| version.to_string()),
            losses: losses.collect(),
            creative_dialect: (report.creative_dialect).map(|dialect| dialect.as_str().to_owned()),
            migrations: migrations.collect(),
        }
    }

    /// It is `None` if a name is unknown, such as that of a release which is not among `releases`.
    pub fn restore(&self, releases: Releases) -> Option<ConversionReport> {
        let version = |name: &str| WireVersion::among(releases.iter(), name);
        let losses = self.losses.iter().map(|loss| -> Option<Loss> {
            let hop = [&loss.source_version, &loss.target_version];
            let [source, target] = hop.map(|name| version(name).map(WireVersion::name));
            Some(new_loss(
                loss.pointer.clone(),
                [source?, target?],
                named(&loss.reason)?,
                named(&loss.class)?,
            ))
        });
        let migrations = self.migrations.iter().map(|migration| {
            Some(PendingMigration {
                pointer: migration.pointer.clone(),
                provisioned_wire_version: migration.provisioned_wire_version.clone(),
                wire_version: version(&migration.wire_version)?,
            })
        });
        Some(ConversionReport {
            wire_version: match &self.wire_version {
                Some(name) => Some(version(name)?),
                None => None,
            },
            losses: losses.collect::<Option<_>>()?,
            creative_dialect: match &self.creative_dialect {
                Some(name) => Some(DIALECTS.into_iter().find(|it| it.as_str() == name)?),
                None => None,
            },
            account_identity_migration_pending: migrations.collect::<Option<_>>()?,
        })
    }
}

fn named<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(name)).ok()
}
