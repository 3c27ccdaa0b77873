//! What becomes of each member of the messages that a facade maps.
//!
//! Every member that a schema declares is named here, so that a new release cannot add one unseen.

/// The members of one kind of object. Each list is of names with spaces between them.
pub(super) struct Members {
    /// The object's schema, with a fragment if it is only a part of that file.
    pub schema: &'static str,
    /// They keep their names and values.
    pub kept: &'static str,
    /// They are left to the code that maps the object.
    pub mapped: &'static str,
    /// They bind nobody, and go as reported losses.
    pub lost: &'static str,
    pub refused: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Kept,
    Mapped,
    Lost,
    Refused,
}

/// They are about the call and not the purchase, and may stand in any message.
const ENVELOPE: &str = "adcp_version adcp_major_version context_id";

impl Members {
    pub fn fate(&self, name: &str) -> Option<Fate> {
        let lists = [
            (self.kept, Fate::Kept),
            (self.mapped, Fate::Mapped),
            (self.lost, Fate::Lost),
            (self.refused, Fate::Refused),
            (ENVELOPE, Fate::Mapped),
        ];
        let names = |list: &str| list.split_ascii_whitespace().any(|own| own == name);
        (lists.into_iter()).find_map(|(list, fate)| names(list).then_some(fate))
    }
}

const NONE: Members = Members {
    schema: "",
    kept: "",
    mapped: "",
    lost: "",
    refused: "",
};

pub(super) const GET_PRODUCTS: Members = Members {
    schema: "media-buy/get-products-request.json",
    kept: "context governance_context",
    mapped: "acceptance_context account brand brief buying_mode catalog filters idempotency_key
        if_pricing_version if_wholesale_feed_version media_buy_frequency_cap pagination
        property_list push_notification_config refine required_media_buy_support
        required_overlay_support required_policies targeting_overlay time_budget",
    lost: "ext fields preferred_delivery_types",
    ..NONE
};

pub(super) const FILTERS: Members = Members {
    schema: "core/product-filters.json",
    kept: "audience_evidence_requirements audio_distribution_types budget_range channels countries
        delivery_type end_date exclusivity ext format_kinds format_option_refs geo_proximity
        is_fixed_price metros min_exposures postal_areas pricing_currencies pricing_structures
        regions required_features required_metrics required_performance_standards
        required_vendor_metrics social_placement_surfaces sponsored_placement_types
        standard_formats_only start_date trusted_match video_placement_types",
    mapped: "format_ids",
    refused: "audience_activation_methods keywords required_axe_integrations
        required_geo_targeting signal_targeting",
    ..NONE
};

pub(super) const DISCOVERY_CATALOG: Members = Members {
    schema: "core/catalog.json",
    kept: "catalog_id category gtins ids query tags type",
    lost: "name",
    refused: "content_id_type conversion_events feed_field_mappings feed_format items
        update_frequency url",
    ..NONE
};

pub(super) const REFINE_ENTRY: Members = Members {
    schema: "media-buy/get-products-request.json#/properties/refine/items",
    kept: "ask proposal_id",
    mapped: "action scope",
    refused: "product_id",
    ..NONE
};

pub(super) const BRAND: Members = Members {
    schema: "core/brand-ref.json",
    kept: "brand_id countries domain",
    mapped: "brand_kit_override data_subject_contestation industries",
    ..NONE
};

pub(super) const CREATE_WITH_PACKAGES: Members = Members {
    schema: "media-buy/create-media-buy-request.json",
    kept: "advertiser_industry agency_estimate_number bidding budget_allocation
        budget_cap_timezone context daily_budget_cap end_time ext frequency_cap governance_context
        invoice_recipient name opportunity pacing paused push_notification_config
        reporting_webhook start_time total_budget",
    mapped: "account brand idempotency_key packages plan_id po_number",
    refused: "artifact_webhook io_acceptance proposal_id",
    ..NONE
};

pub(super) const CREATE_WITH_PROPOSAL: Members = Members {
    schema: CREATE_WITH_PACKAGES.schema,
    kept: "budget_cap_timezone context daily_budget_cap ext governance_context io_acceptance name
        opportunity push_notification_config reporting_webhook",
    mapped: "account advertiser_industry agency_estimate_number bidding brand end_time
        idempotency_key pacing paused plan_id po_number proposal_id start_time total_budget",
    refused: "artifact_webhook budget_allocation frequency_cap invoice_recipient packages",
    ..NONE
};

pub(super) const PACKAGE: Members = Members {
    schema: "media-buy/package-request.json",
    kept: "agency_estimate_number audience_evidence_pins audience_evidence_requirements bidding
        budget context daily_budget_cap end_time ext format_option_refs impressions
        measurement_terms min_spend_target optimization_goals pacing performance_standards
        pricing_option_id product_id start_time targeting_overlay",
    mapped: "bid_price catalogs format_ids format_kind params paused",
    refused: "committed_metrics creative_assignments creatives",
    ..NONE
};

pub(super) const PACKAGE_CATALOG: Members = Members {
    schema: DISCOVERY_CATALOG.schema,
    mapped: "catalog_id type",
    lost: "name",
    refused: "category content_id_type conversion_events feed_field_mappings feed_format gtins ids
        items query tags update_frequency url",
    ..NONE
};

pub(super) const UPDATE: Members = Members {
    schema: "media-buy/update-media-buy-request.json",
    kept: "bidding budget_allocation budget_cap_timezone canceled cancellation_reason context
        daily_budget_cap ext frequency_cap governance_context media_buy_id name pacing paused
        push_notification_config reporting_webhook revision total_budget",
    mapped: "account idempotency_key packages",
    refused: "end_time invoice_recipient new_packages start_time",
    ..NONE
};

pub(super) const PACKAGE_UPDATE: Members = Members {
    schema: "media-buy/package-update.json",
    kept: "bidding budget canceled cancellation_reason daily_budget_cap impressions
        keyword_targets_add keyword_targets_remove min_spend_target negative_keywords_add
        negative_keywords_remove optimization_goals pacing package_id paused targeting_overlay",
    mapped: "bid_price catalogs",
    lost: "context ext",
    refused: "creative_assignments creatives end_time start_time",
};

pub(super) const LISTED: Members = Members {
    schema: "media-buy/list-products-response.json",
    kept: "cache_scope context ext incomplete pricing_version replayed",
    mapped: "feed_version next_cursor outcome products",
    ..NONE
};

pub(super) const PROPOSED: Members = Members {
    schema: "media-buy/request-proposals-response.json",
    kept: "context errors ext incomplete message reason replayed suggestions targeting_resolution",
    mapped: "outcome products proposals status task_id",
    lost: "purchase_continuation",
    ..NONE
};

pub(super) const REFINED: Members = Members {
    schema: "media-buy/refine-proposals-response.json",
    kept: "context errors ext message replayed",
    mapped: "products results status task_id",
    ..NONE
};

pub(super) const REFINEMENT: Members = Members {
    schema: "media-buy/refine-proposals-response.json#/properties/results/items",
    mapped: "outcome proposal proposals reason source_proposal_id",
    lost: "reason_code suggestions targeting_resolution unsatisfied_constraints
        unsatisfied_product_changes",
    ..NONE
};

pub(super) const PROPOSAL: Members = Members {
    schema: "core/canonical-proposal.json",
    kept: "brief_alignment description expires_at forecast insertion_order name proposal_id
        proposal_status",
    mapped: "commercial_terms proposal_kind terms_digest",
    lost: "accepted_at base_media_buy_revision media_buy_id opportunity_id parent_proposal_id
        total_budget_guidance",
    ..NONE
};

pub(super) const PROPOSED_TERMS: Members = Members {
    schema: "media-buy/commercial-terms.json",
    kept: "frequency_cap pacing",
    mapped: "brand budget_allocation end_time purchases start_time total_budget",
    lost: "advertiser_industry agency_estimate_number bidding budget_cap_timezone
        cancellation_terms change_terms daily_budget_cap invoice_recipient purchase_order_ref
        reporting_commitments source_feed_version source_pricing_version",
    ..NONE
};

pub(super) const ALLOCATION: Members = Members {
    schema: "media-buy/product-purchase.json",
    kept: "end_time ext pacing pricing_option_id product_id start_time",
    mapped: "budget pricing",
    lost: "agency_estimate_number audience_evidence_pins audience_evidence_requirements bidding
        catalog_ids context daily_budget_cap format_option_refs impressions measurement_terms
        min_spend_target optimization_goals performance_standards targeting_overlay",
    ..NONE
};

pub(super) const COMMITMENT: Members = Members {
    schema: "media-buy/media-buy-commitment-response.json",
    kept: "confirmed_at context ext media_buy_id media_buy_status name replayed revision warnings",
    mapped: "accepted_proposal available_actions errors message purchase_bindings status task_id",
    ..NONE
};

pub(super) const ACCEPTED_TERMS: Members = Members {
    schema: PROPOSED_TERMS.schema,
    kept: "bidding budget_allocation budget_cap_timezone daily_budget_cap frequency_cap
        invoice_recipient pacing",
    mapped: "brand end_time purchases start_time total_budget",
    lost: "advertiser_industry agency_estimate_number cancellation_terms change_terms
        purchase_order_ref reporting_commitments source_feed_version source_pricing_version",
    ..NONE
};

pub(super) const BOUGHT: Members = Members {
    schema: ALLOCATION.schema,
    kept: "agency_estimate_number bidding budget context daily_budget_cap end_time ext
        format_option_refs impressions measurement_terms min_spend_target optimization_goals
        pacing performance_standards pricing_option_id product_id start_time targeting_overlay",
    mapped: "pricing",
    lost: "audience_evidence_pins audience_evidence_requirements catalog_ids",
    ..NONE
};

pub(super) const CONTROLLED: Members = Members {
    schema: "media-buy/control-media-buy-response.json",
    kept: "context ext implementation_date media_buy_id media_buy_status replayed revision
        warnings",
    mapped: "available_actions errors message status task_id",
    lost: "affected_package_ids",
    ..NONE
};

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;
    use std::path::{Path, PathBuf};

    use serde_json::Value;

    use super::*;

    /// Each table, with the schema that takes the members which it keeps.
    const TABLES: [(&Members, &str); 22] = [
        (&GET_PRODUCTS, "media-buy/list-products-request.json"),
        (&FILTERS, "core/product-offer-filters.json"),
        (&DISCOVERY_CATALOG, "core/catalog-selection.json"),
        (&REFINE_ENTRY, "media-buy/proposal-refinement.json"),
        (&BRAND, "core/brand-key.json"),
        (&CREATE_WITH_PACKAGES, "media-buy/buy-products-request.json"),
        (
            &CREATE_WITH_PROPOSAL,
            "media-buy/accept-proposal-request.json",
        ),
        (&PACKAGE, "media-buy/product-purchase-input.json"),
        (&PACKAGE_CATALOG, "media-buy/product-purchase-input.json"),
        (&UPDATE, "media-buy/control-media-buy-request.json"),
        (&PACKAGE_UPDATE, "media-buy/package-control.json"),
        (&LISTED, "media-buy/get-products-response.json"),
        (&PROPOSED, "media-buy/get-products-response.json"),
        (&REFINED, "media-buy/get-products-response.json"),
        (&REFINEMENT, "media-buy/get-products-response.json"),
        (&PROPOSAL, "core/proposal.json"),
        (&PROPOSED_TERMS, "core/proposal.json"),
        (&ALLOCATION, "core/product-allocation.json"),
        (&COMMITMENT, "media-buy/create-media-buy-response.json"),
        (&ACCEPTED_TERMS, "media-buy/create-media-buy-response.json"),
        (&BOUGHT, "core/package.json"),
        (&CONTROLLED, "media-buy/update-media-buy-response.json"),
    ];

    /// The schemas of each imported release that has both the old tools and the new.
    fn releases() -> Vec<PathBuf> {
        let all = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas")).unwrap();
        let mut all = Vec::from_iter(all.map(|entry| entry.unwrap().path()));
        all.retain(|it| it.join(LISTED.schema).exists() && it.join(GET_PRODUCTS.schema).exists());
        assert!(!all.is_empty());
        all
    }

    fn declared(release: &Path, schema: &str) -> BTreeSet<String> {
        let (file, fragment) = schema.split_once('#').unwrap_or((schema, ""));
        let file: Value = serde_json::from_slice(&fs::read(release.join(file)).unwrap()).unwrap();
        members(release, file.pointer(fragment).unwrap())
    }

    fn members(release: &Path, schema: &Value) -> BTreeSet<String> {
        let own = schema["properties"].as_object().into_iter().flatten();
        let mut names = BTreeSet::from_iter(own.map(|(name, _)| name.clone()));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for arm in schema[keyword].as_array().into_iter().flatten() {
                names.extend(members(release, arm));
            }
        }
        if let Some(target) = schema["$ref"].as_str() {
            let (_, versioned) = target.split_once("/schemas/").unwrap();
            names.extend(declared(release, versioned.split_once('/').unwrap().1));
        }
        names
    }

    #[test]
    fn every_declared_member_is_mapped_or_refused() {
        // A submitted task is passed on whole, with whatever envelope it has.
        let envelope = crate::protocol::envelope::ENVELOPE;
        for release in releases() {
            for (table, _) in TABLES {
                let mut unseen = declared(&release, table.schema);
                assert!(!unseen.is_empty(), "{}", table.schema);
                let is_response = table.schema.ends_with("-response.json");
                unseen.retain(|name| {
                    table.fate(name).is_none() && !(is_response && envelope.contains(&&**name))
                });
                assert!(unseen.is_empty(), "{}: {unseen:?}", table.schema);
            }
        }
    }

    #[test]
    fn the_other_tool_declares_every_member_that_is_kept() {
        for release in releases() {
            for (table, other) in TABLES {
                let declared = declared(&release, other);
                for name in table.kept.split_ascii_whitespace() {
                    assert!(declared.contains(name), "{other} lacks {name}");
                }
            }
            let old = declared(&release, "core/product.json");
            let new = declared(&release, "core/canonical-product.json");
            assert_eq!(new.difference(&old).next(), None);
        }
    }
}
