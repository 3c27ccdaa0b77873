//! Changes files: the reviewed facts about a hop that its schemas cannot give.
//!
//! `docs/changes-files.md` describes the format.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::files;
use crate::graph::Release;

const FORMAT: u32 = 1;

const BUILT_IN: [(&str, &str); 3] = [
    ("every-hop.toml", include_str!("../changes/every-hop.toml")),
    ("3.0-3.1.toml", include_str!("../changes/3.0-3.1.toml")),
    ("3.1-3.2.toml", include_str!("../changes/3.1-3.2.toml")),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChangesFile {
    #[serde(skip)]
    name: String,
    #[serde(rename = "format")]
    _format: u32,
    /// The older and the newer release. Without it, the file applies wherever it can.
    hop: Option<[String; 2]>,
    /// Other wire names of a release.
    pub aliases: BTreeMap<String, String>,
    /// Tools that stay reads though a manifest calls them mutating.
    pub reads: Vec<String>,
    /// Older path prefixes of schemas, with their newer ones.
    pub moved: BTreeMap<String, String>,
    /// Message schemas, each with a sibling whose root members a target accepts too.
    pub also_declared_by: BTreeMap<String, String>,
    pub classes: BTreeMap<String, Class>,
    /// Values that state the older release's behaviour, so that losing them binds nobody.
    pub advisory_values: BTreeMap<String, Vec<Value>>,
    pub rules: Vec<RuleEntry>,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Class {
    Binding,
    Identity,
    Advisory,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleEntry {
    pub rule: Rule,
    pub direction: Option<Way>,
    /// Addresses in the release that is converted from.
    #[serde(default)]
    pub at: Vec<String>,
    /// Limits the rule to the union arms that require this member.
    pub requires: Option<String>,
    /// The two spellings of a renamed member.
    pub older: Option<String>,
    pub newer: Option<String>,
    /// A schema of the older release that the rule consults.
    pub schema: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Way {
    Up,
    Down,
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    // These three say what becomes of a value that the target refuses. The rest run code.
    DropIfRefused,
    OmitIfRefused,
    FailIfRefused,

    AccountKey,
    Assignments,
    AuditVerdict,
    BuyBid,
    CacheScope,
    ConfirmedAt,
    CreativeFormat,
    DeliveryCurrency,
    EmbeddedResult,
    ErrorArmStatus,
    GovernanceAgents,
    LifecycleAlias,
    LifecycleStatus,
    OperationId,
    OutcomeDelivery,
    PackageBid,
    PackageFormats,
    Placement,
    PlacementRefs,
    PostalAlias,
    PostalSupport,
    ProductFormats,
    Rename,
    RenamedStatus,
    Revision,
    SignalRef,
    TargetingOverlay,
    TaskStatus,
}

impl Rule {
    fn needs_names(self) -> bool {
        use Rule::*;
        matches!(
            self,
            Assignments
                | AuditVerdict
                | LifecycleStatus
                | PackageBid
                | PlacementRefs
                | Rename
                | RenamedStatus
                | SignalRef
        )
    }

    fn needs_schema(self) -> bool {
        matches!(
            self,
            Self::PostalAlias | Self::PostalSupport | Self::TargetingOverlay
        )
    }
}

impl RuleEntry {
    pub fn runs(&self, way: Way) -> bool {
        self.direction.is_none_or(|direction| direction == way)
    }

    /// The member's name in the source and in the target, for a rule that renames one.
    pub fn rename(&self, way: Way) -> Option<(&str, &str)> {
        let (older, newer) = (self.older.as_deref()?, self.newer.as_deref()?);
        Some(if way == Way::Up {
            (older, newer)
        } else {
            (newer, older)
        })
    }
}

impl ChangesFile {
    pub fn built_in() -> Result<Vec<Self>> {
        BUILT_IN
            .iter()
            .map(|(name, text)| Self::parse(name, text))
            .collect()
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &files::read_text(path)?)
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }

        let fail = |cause: &dyn std::fmt::Display| Error::new(name, cause);
        let Versioned { format } = toml::from_str(text).map_err(|error| fail(&error))?;
        if format != FORMAT {
            return Err(fail(&format!(
                "this version reads changes format {FORMAT}, not {format}; update adcp-codegen"
            )));
        }
        let file = Self {
            name: name.to_owned(),
            ..toml::from_str(text).map_err(|error| fail(&error))?
        };
        for (index, entry) in file.rules.iter().enumerate() {
            let missing = match entry.rule {
                rule if rule.needs_names() && entry.rename(Way::Up).is_none() => {
                    "`older` and `newer`"
                }
                rule if rule.needs_schema() && entry.schema.is_none() => "`schema`",
                rule if rule != Rule::TaskStatus && entry.at.is_empty() => "`at`",
                _ => continue,
            };
            return Err(fail(&format!("rule {} needs {missing}", index + 1)));
        }
        Ok(file)
    }

    pub fn applies_to(&self, older: &Release, newer: &Release) -> bool {
        self.hop
            .as_ref()
            .is_none_or(|hop| *hop == [older.version.release(), newer.version.release()])
    }

    /// Fails on an entry that names nothing, so that a stale or misspelt one cannot go unnoticed.
    pub fn check(&self, older: &Release, newer: &Release) -> Result<()> {
        let lacks = |release: &Release, what: &str| {
            Error::new(
                &self.name,
                format!(
                    "{} has no `{what}`; correct the entry or remove it",
                    release.version
                ),
            )
        };
        if let Some(path) = self
            .rules
            .iter()
            .filter_map(|entry| entry.schema.as_ref())
            .find(|path| !older.documents.contains_key(*path))
        {
            return Err(lacks(older, path));
        }
        if self.hop.is_none() {
            return Ok(());
        }
        let has = |release: &Release, address: &str| release.addresses.contains_key(address);
        for entry in &self.rules {
            for (way, source) in [(Way::Up, older), (Way::Down, newer)] {
                if let Some(address) = entry
                    .at
                    .iter()
                    .find(|address| entry.runs(way) && !has(source, address))
                {
                    return Err(lacks(source, address));
                }
            }
        }
        let mut classified = self.classes.keys().chain(self.advisory_values.keys());
        match classified.find(|address| !has(newer, address) && !has(older, address)) {
            Some(address) => Err(lacks(newer, address)),
            None => Ok(()),
        }
    }
}
