//! What each rule that is code can do to a message, for those who ask before they have one.

use crate::binding::Consequence::{self, Omitted, Refused, Reported, Rewritten};
use crate::release::Leg;
use crate::tables::{Rule, Step};

/// What a rule does for a member that the target lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Respelling {
    /// It gives some values an older spelling, and leaves the rest to be lost.
    Partial,
    /// No value is left to be lost.
    Whole,
}

impl Step {
    /// How the rule refuses or changes a meaning, at which member of its object, and why. A rule
    /// that only spells the same thing another way has no consequence.
    pub(crate) fn consequence(&self, leg: Leg) -> Option<(Consequence, &'static str, String)> {
        let (tables, target) = (leg.source.tables, leg.target);
        let (from, to) = (tables.text(self.from), tables.text(self.to));
        let is_upgrade = leg.is_upgrade();
        Some(match self.rule {
            Rule::OperationId => (
                Refused,
                "operation_id",
                format!("{target} requires it, and the caller may not know it"),
            ),
            Rule::LifecycleStatus | Rule::RenamedStatus | Rule::AuditVerdict if is_upgrade => (
                Rewritten,
                from,
                format!("{target} calls this `{to}`, and two that disagree are refused"),
            ),
            Rule::LifecycleStatus | Rule::RenamedStatus => (
                Refused,
                to,
                format!(
                    "{target} keeps `{from}` here, so it cannot say that a task did not complete"
                ),
            ),
            Rule::AuditVerdict => (
                Rewritten,
                from,
                format!("{target} calls this `{to}`, and two that disagree are refused"),
            ),
            Rule::LifecycleAlias => (
                Rewritten,
                "status",
                format!(
                    "{target} reads only the task's state here, and the buy's in `media_buy_status`"
                ),
            ),
            Rule::Revision => (
                Refused,
                "revision",
                format!("{target} requires the seller's concurrency token"),
            ),
            Rule::ConfirmedAt => (
                Refused,
                "confirmed_at",
                format!("{target} requires it of a buy that is active or has committed metrics"),
            ),
            Rule::TargetingOverlay if is_upgrade => (
                Rewritten,
                "targeting_overlay",
                format!("{target} reads it as a patch, so each omitted dimension needs a null"),
            ),
            Rule::TargetingOverlay => (
                Refused,
                "targeting_overlay",
                format!("{target} replaces all of the stored targeting with a patch"),
            ),
            Rule::OutcomeDelivery => (
                Refused,
                "",
                format!("{target} reports cumulative spend, not one period's"),
            ),
            Rule::GovernanceAgents => (
                Refused,
                "",
                format!("{target} gives an account one governance agent, with no categories"),
            ),
            Rule::SignalRef => (
                Omitted,
                from,
                format!("{target} has no id for a signal of the scope `product`"),
            ),
            Rule::PlacementRefs => (
                Omitted,
                from,
                format!("{target} cannot tell the placements of several publishers apart"),
            ),
            Rule::PackagePublishers => (
                Omitted,
                "",
                format!("{target} cannot tell apart several publishers' placements in one package"),
            ),
            Rule::DeliveryCurrency if is_upgrade => (
                Reported,
                "currency",
                format!(
                    "{target} takes it for the currency of every amount, even of a package that has its own"
                ),
            ),
            Rule::DeliveryCurrency => (
                Refused,
                "currency",
                format!("{target} has one currency for a whole report"),
            ),
            Rule::PostalAlias => (
                Omitted,
                "",
                format!("{target} has names for only some countries' postal systems"),
            ),
            Rule::Placement if !is_upgrade => (
                Omitted,
                "",
                format!("in {target} every placement has a name and can be targeted"),
            ),
            Rule::ProductFormats => (
                Omitted,
                "",
                format!("{target} requires format ids, and a product's formats may have none"),
            ),
            Rule::CreativeFormat => (
                Omitted,
                "",
                format!("{target} requires a `format_id`, which only a resolver can give"),
            ),
            Rule::PendingFormats => (
                Reported,
                "",
                format!("{target} takes the formats that have ids for all that the package needs"),
            ),
            Rule::PackageCurrency => (
                Reported,
                "packages",
                "3.1 gives a package's amounts in its own currency, and 3.2 in the buy's"
                    .to_owned(),
            ),
            Rule::ConditionPaths => {
                let why =
                    "the path starts at the request's `payload` in 3.1, and at its root in 3.2";
                (
                    if is_upgrade { Reported } else { Refused },
                    "field",
                    why.to_owned(),
                )
            }
            Rule::PartialAssets => (
                Reported,
                "",
                format!("when {target} cannot express one asset, it takes the rest for all"),
            ),
            Rule::ProposalReferences => (
                Omitted,
                "proposals",
                "a proposal goes with any product or price of its own that is omitted".to_owned(),
            ),
            Rule::AccountKey
            | Rule::Assignments
            | Rule::AutomaticBid
            | Rule::BuyBid
            | Rule::CacheScope
            | Rule::EmbeddedResult
            | Rule::ErrorArmStatus
            | Rule::Meaning
            | Rule::OperationParams
            | Rule::PackageBid
            | Rule::PackageFormats
            | Rule::PixelTracker
            | Rule::Placement
            | Rule::PlacementFormats
            | Rule::PlanId
            | Rule::PostalSupport
            | Rule::PublisherDomains
            | Rule::RegisteredRecovery
            | Rule::Rename
            | Rule::RetryAfter
            | Rule::SingleAsset
            | Rule::TaskStatus => return None,
        })
    }

    /// What the rule does for `member` of its object, before a downgrade would drop it.
    pub(crate) fn respelling(&self, leg: Leg, member: &str) -> Option<Respelling> {
        use Respelling::{Partial, Whole};
        let is_renamed = leg.source.tables.text(self.from) == member;
        match (self.rule, member) {
            (Rule::BuyBid | Rule::AutomaticBid, "bidding")
            | (Rule::PackageFormats, "format_option_refs" | "format_kind" | "params")
            | (Rule::DeliveryCurrency, "currency") => Some(Partial),
            (Rule::CreativeFormat, "format_kind" | "format_option_ref")
            | (Rule::PostalAlias, "country") => Some(Whole),
            (
                Rule::Rename | Rule::PlacementRefs | Rule::RenamedStatus | Rule::LifecycleStatus,
                _,
            ) => is_renamed.then_some(Whole),
            _ => is_renamed.then_some(Partial),
        }
    }
}
