//! The rules that need code, one file for each subject. The changes files say where each applies,
//! and `docs/conversion.md` explains each.
//!
//! A rule runs on an object or an array before its children are projected. The value may be
//! invalid, so a rule leaves alone whatever lacks the shape that it expects.

mod accounts;
mod assets;
mod assignments;
mod bidding;
mod consequences;
mod delivery;
mod embedded;
mod envelope;
mod errors;
mod governance;
mod meanings;
mod media_buy;
mod overlay;
mod placements;
mod postal;
mod proposals;
mod publishers;
mod signals;
mod status;

pub(crate) use self::consequences::Respelling;
pub(crate) use self::embedded::{
    convert_as_result, known_result, result_schema, task_result, unfinished_state,
};
pub(crate) use self::envelope::{COMPLETED, check_version, stamp_version};
pub(crate) use self::overlay::StoredOverlays;
use crate::convert::{Engine, Flow};
use crate::formats::rules as formats;
use crate::json::{Kind, New, ValueId};
use crate::tables::Step;

/// Declares each rule with its label and its function. A label is what reports call the rule: the
/// code that it was released with, or else its name.
macro_rules! rules {
    ($($rule:ident: $label:literal, $function:path;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        /// A rule that runs code.
        pub enum Rule { $(#[doc = $label] $rule,)+ }

        impl Rule {
            pub(crate) const LABELS: &[&str] = &[$($label),+];

            pub(crate) fn label(self) -> &'static str {
                match self { $(Self::$rule => $label,)+ }
            }

            /// As a changes file spells it.
            pub(crate) fn name(self) -> String {
                let variant = match self { $(Self::$rule => stringify!($rule),)+ };
                let words = variant.char_indices().flat_map(|(index, letter)| {
                    let hyphen = (index > 0 && letter.is_uppercase()).then_some('-');
                    hyphen.into_iter().chain([letter.to_ascii_lowercase()])
                });
                words.collect()
            }

            fn function(self) -> fn(&mut Engine, ValueId, &Step) -> Flow {
                match self { $(Self::$rule => $function,)+ }
            }
        }
    };
}

rules! {
    AccountKey: "account-keys", accounts::claim_key;
    TaskStatus: "E3", envelope::default_status;
    EmbeddedResult: "E6", embedded::convert_result;
    OperationId: "E9", envelope::require_operation_id;
    LifecycleStatus: "S1", status::move_lifecycle;
    LifecycleAlias: "S2", status::resolve_lifecycle_alias;
    RenamedStatus: "S3", status::move_root_status;
    AuditVerdict: "S3", status::rename_audit_verdict;
    ErrorArmStatus: "S4", status::remove_failed_status;
    Revision: "S5", media_buy::require_revision;
    ConfirmedAt: "S6", media_buy::state_confirmation;
    CacheScope: "S7", envelope::default_cache_scope;
    TargetingOverlay: "C1", overlay::convert_overlay;
    OutcomeDelivery: "C2", governance::refuse_period_delivery;
    GovernanceAgents: "C4", governance::require_one_agent;
    SignalRef: "M1", signals::respell_refs;
    PlacementRefs: "M2", placements::respell_refs;
    Rename: "M3", rename;
    DeliveryCurrency: "M4", delivery::move_currency;
    Assignments: "M5", assignments::respell_operations;
    BuyBid: "M6", bidding::spread_buy_bid;
    PackageBid: "M6", bidding::respell_package_bid;
    PostalAlias: "M7", postal::respell_system;
    PostalSupport: "M7", postal::respell_support;
    Placement: "M8", placements::convert_placement;
    ProductFormats: "M11", formats::route_product;
    PackageFormats: "M11", formats::route_package;
    CreativeFormat: "M11", formats::route_creative;
    PackagePublishers: "M2", placements::require_one_publisher;
    AutomaticBid: "M6", bidding::drop_automatic;
    PlacementFormats: "M11", formats::route_placement;
    PendingFormats: "M11", formats::route_pending;
    OperationParams: "operation-params", formats::convert_params;
    PackageCurrency: "package-currency", media_buy::compare_currencies;
    ConditionPaths: "condition-paths", governance::reroot_conditions;
    PlanId: "plan-id", governance::echo_plan_id;
    SingleAsset: "single-asset", assets::unwrap_single;
    PixelTracker: "pixel-tracker", assets::respell_pixels;
    PartialAssets: "partial-assets", assets::report_omissions;
    PublisherDomains: "publisher-domains", publishers::repeat_selectors;
    RetryAfter: "retry-after", errors::round_retry_up;
    RegisteredRecovery: "registered-recovery", errors::state_recovery;
    ProposalReferences: "proposal-references", proposals::omit_dangling;
    Meaning: "meaning", meanings::apply;
}

impl Rule {
    /// Whether it runs after the children are projected, to see what became of them.
    pub(crate) fn runs_last(self) -> bool {
        matches!(self, Self::PartialAssets | Self::ProposalReferences)
    }
}

pub(crate) fn apply(engine: &mut Engine, value: ValueId, step: &Step) -> Flow {
    // A schema with no `type` admits an array where the rule expects an object.
    let expected = if matches!(step.rule, Rule::GovernanceAgents | Rule::PublisherDomains) {
        Kind::Array
    } else {
        Kind::Object
    };
    if engine.document.kind(value) != expected {
        return Ok(());
    }
    step.rule.function()(engine, value, step)
}

/// A plain rename. Given both spellings, the source's own wins.
fn rename(engine: &mut Engine, object: ValueId, step: &Step) -> Flow {
    let Some(member) = engine.document.named_member(object, step.from) else {
        return Ok(());
    };
    engine.supersede(member, step, New::Copy(member)).map(drop)
}

impl Engine<'_> {
    /// Adds a member that `object` lacks, as a rewrite.
    pub(crate) fn add_default(
        &mut self,
        object: ValueId,
        member: &str,
        new: New,
        step: &Step,
    ) -> Flow {
        if self.document.member(object, member).is_none() {
            self.will_add(object, member, step.rule.label())?;
            self.document.set(object, member, new)?;
        }
        Ok(())
    }

    /// Writes a member, over any that `object` has, as a rewrite.
    pub(crate) fn write(
        &mut self,
        object: ValueId,
        key: &str,
        new: New,
        rule: &'static str,
    ) -> Flow<ValueId> {
        match self.document.member(object, key) {
            Some(member) => self.rewrote(member, rule)?,
            None => self.will_add(object, key, rule)?,
        }
        Ok(self.document.set(object, key, new)?)
    }

    /// Puts the step's target member in the place of `member`, over any that was there, as a rewrite.
    fn supersede(&mut self, member: ValueId, step: &Step, new: New) -> Flow<ValueId> {
        self.rewrote(member, step.rule.label())?;
        if let Some(rival) = self
            .document
            .named_member(self.document.parent(member), step.to)
        {
            self.rewrote(rival, step.rule.label())?;
        }
        Ok(self
            .document
            .replace_as(member, self.tables.text(step.to), new)?)
    }

    /// Removes a value whose meaning another member carries, as a rewrite.
    pub(crate) fn absorb(&mut self, value: ValueId, step: &Step) -> Flow {
        self.document.remove(value);
        self.rewrote(value, step.rule.label())
    }
}
