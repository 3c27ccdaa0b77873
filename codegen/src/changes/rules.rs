//! `[[rules]]`: where each of the runtime's rules applies.

use serde::Deserialize;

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
    /// Whether another patch may lack an address, with only a warning.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Way {
    Up,
    Down,
}

impl Way {
    /// Puts what belongs to the source first.
    pub fn orient<T>(self, older: T, newer: T) -> (T, T) {
        match self {
            Self::Up => (older, newer),
            Self::Down => (newer, older),
        }
    }
}

/// It prints as the runtime's variant of the same name.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Rule {
    DropIfRefused,
    OmitIfRefused,
    FailIfRefused,

    AccountKey,
    Assignments,
    AuditVerdict,
    AutomaticBid,
    BuyBid,
    CacheScope,
    ConditionPaths,
    ConfirmedAt,
    CreativeFormat,
    DeliveryCurrency,
    EmbeddedResult,
    ErrorArmStatus,
    GovernanceAgents,
    LifecycleAlias,
    LifecycleStatus,
    OperationId,
    OperationParams,
    OutcomeDelivery,
    PackageBid,
    PackageCurrency,
    PackageFormats,
    PackagePublishers,
    PartialAssets,
    PendingFormats,
    PixelTracker,
    Placement,
    PlacementFormats,
    PlacementRefs,
    PlanId,
    PostalAlias,
    PostalSupport,
    ProductFormats,
    ProposalReferences,
    PublisherDomains,
    RegisteredRecovery,
    Rename,
    RenamedStatus,
    RetryAfter,
    Revision,
    SignalRef,
    SingleAsset,
    TargetingOverlay,
    TaskStatus,
}

impl Rule {
    /// As a changes file spells it.
    pub fn name(self) -> String {
        kebab_case(&format!("{self:?}"))
    }

    /// The others say what becomes of a value that the target refuses.
    pub fn runs_code(self) -> bool {
        !matches!(
            self,
            Self::DropIfRefused | Self::OmitIfRefused | Self::FailIfRefused
        )
    }

    fn needs_names(self) -> bool {
        use Rule::*;
        matches!(
            self,
            Assignments
                | AuditVerdict
                | LifecycleStatus
                | PackageBid
                | PendingFormats
                | PlacementFormats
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
    /// The keys that the rule needs and the entry lacks.
    pub(super) fn missing_keys(&self) -> Option<&'static str> {
        match self.rule {
            rule if rule.needs_names() && self.rename(Way::Up).is_none() => {
                Some("`older` and `newer`")
            }
            rule if rule.needs_schema() && self.schema.is_none() => Some("`schema`"),
            rule if rule != Rule::TaskStatus && self.at.is_empty() => Some("`at`"),
            _ => None,
        }
    }

    pub fn runs(&self, way: Way) -> bool {
        self.direction.is_none_or(|direction| direction == way)
    }

    /// The member's name in the source and in the target, for a rule that renames one.
    pub fn rename(&self, way: Way) -> Option<(&str, &str)> {
        Some(way.orient(self.older.as_deref()?, self.newer.as_deref()?))
    }
}
