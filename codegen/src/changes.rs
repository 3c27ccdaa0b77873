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
use crate::version::Version;

pub(crate) const FORMAT: u32 = 1;

/// Where the built-in files are in the repository.
pub(crate) const BUILT_IN_FOLDER: &str = "codegen/changes";
/// The name and the text of each, as the build script found them.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/changes.rs"));

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ChangesFile {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub is_built_in: bool,
    #[serde(rename = "format")]
    _format: u32,
    /// The older and the newer release. Without it, the file applies wherever it can.
    pub hop: Option<[String; 2]>,
    /// The exact versions that every entry must match. In other patches, some may not.
    reviewed_against: Option<[String; 2]>,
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
    /// The accepted differences that are not additive, each with its reviewer's note.
    pub reviewed: BTreeMap<String, String>,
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
    /// As a changes file spells it.
    pub fn name(self) -> String {
        kebab_case(&format!("{self:?}"))
    }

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

/// The name of a variant, as schemas and changes files spell it.
pub(crate) fn kebab_case(variant: &str) -> String {
    let letters = variant.chars().flat_map(|letter| {
        let hyphen = letter.is_uppercase().then_some('-');
        hyphen.into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.skip(1).collect()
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
        let files = BUILT_IN.iter().map(|(name, text)| {
            Ok(Self {
                is_built_in: true,
                ..Self::parse(&format!("{BUILT_IN_FOLDER}/{name}"), text)?
            })
        });
        let mut files = files.collect::<Result<Vec<_>>>()?;
        // A later file wins, and what is said of one hop outranks what is said of all.
        files.sort_by_key(|file| file.hop.is_some());
        Ok(files)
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
        if file.hop.is_none() && !file.reviewed.is_empty() {
            return Err(fail(
                &"`reviewed` needs `hop`, such as `hop = [\"3.1\", \"3.2\"]`",
            ));
        }
        if let Some(patches) = &file.reviewed_against {
            let releases = patches
                .each_ref()
                .map(|patch| Some(Version::parse(patch)?.release()));
            if file.hop.clone().map(|hop| hop.map(Some)) != Some(releases) {
                return Err(fail(
                    &"`reviewed_against` needs a full version, such as 3.1.27, of each release in `hop`",
                ));
            }
        }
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

    /// Whether the file's hop is one of those that lead from `older` to `newer`.
    #[cfg(feature = "cli")]
    pub fn lies_between(&self, older: &Release, newer: &Release) -> bool {
        let minor = |version: &Version| (version.major, version.minor);
        let named = |release: &String| {
            Version::parse(&format!("{release}.0")).map(|version| minor(&version))
        };
        self.hop.as_ref().is_none_or(|[from, to]| {
            named(from) >= Some(minor(&older.version)) && named(to) <= Some(minor(&newer.version))
        })
    }

    /// A file that names no patches answers for all of them.
    pub fn was_reviewed_against(&self, older: &Release, newer: &Release) -> bool {
        self.reviewed_against.as_ref().is_none_or(|patches| {
            *patches == [older.version.to_string(), newer.version.to_string()]
        })
    }
}
