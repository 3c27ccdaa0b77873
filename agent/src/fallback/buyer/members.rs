//! What becomes of each member of a new tool's request. A member that is not named here is refused.

/// The members of one object. Each list of names is divided by spaces.
pub(super) struct Members {
    /// They keep their names, unless a row moves them.
    pub sent: &'static str,
    /// As `sent`, but only 3.2's older tools give them the same meaning.
    pub sent_in_3_2: &'static str,
    /// They mean nothing to the older tool, or are applied to its answer, or are consented away.
    pub unsent: &'static str,
    /// Each with the reason.
    pub refused: &'static [(&'static str, &'static str)],
    /// Objects whose own members differ between the tools.
    pub inner: &'static [(&'static str, &'static Members)],
    /// Lists of such objects.
    pub lists: &'static [(&'static str, &'static Members)],
}

const NONE: Members = Members {
    sent: "",
    sent_in_3_2: "",
    unsent: "",
    refused: &[],
    inner: &[],
    lists: &[],
};

pub(super) const NO_COUNTERPART: &str = "the older tool has nothing that means the same";

const GOVERNANCE: (&str, &str) = (
    "governance_context",
    "it is signed for one tool and one payload",
);

pub(super) const LIST_PRODUCTS: Members = Members {
    sent: "account brand context cursor idempotency_key if_feed_version if_pricing_version \
           max_results",
    unsent: "adcp_major_version adcp_version context_id fields push_notification_config",
    refused: &[GOVERNANCE],
    inner: &[(
        "criteria",
        &Members {
            unsent: "outcome_target product_ids",
            ..CRITERIA
        },
    )],
    ..NONE
};

pub(super) const REQUEST_PROPOSALS: Members = Members {
    sent: "account brand brief context idempotency_key push_notification_config",
    unsent: "adcp_major_version adcp_version context_id",
    refused: &[GOVERNANCE, ("opportunity", NO_COUNTERPART)],
    inner: &[(
        "criteria",
        &Members {
            refused: &[
                ("ext", NO_COUNTERPART),
                ("outcome_target", NO_COUNTERPART),
                ("product_ids", NO_COUNTERPART),
            ],
            ..CRITERIA
        },
    )],
    ..NONE
};

const CRITERIA: Members = Members {
    sent: "catalog policy_ids",
    sent_in_3_2: "acceptance_context media_buy_frequency_cap required_media_buy_support \
                  required_overlay_support targeting_overlay",
    refused: &[("ext", NO_COUNTERPART)],
    inner: &[("offer_filters", &OFFER_FILTERS)],
    ..NONE
};

const OFFER_FILTERS: Members = Members {
    sent: "audience_evidence_requirements audio_distribution_types budget_range channels countries \
           delivery_type end_date exclusivity ext format_kinds format_option_refs \
           is_fixed_price metros min_exposures postal_areas pricing_currencies pricing_structures \
           property_list regions required_metrics required_performance_standards \
           required_vendor_metrics social_placement_surfaces sponsored_placement_types \
           standard_formats_only start_date trusted_match video_placement_types",
    refused: &[("availability_horizon", NO_COUNTERPART)],
    inner: &[("required_features", &FEATURES)],
    lists: &[("geo_proximity", &PROXIMITY)],
    ..NONE
};

const PROXIMITY: Members = Members {
    sent: "geometry label lat lng radius transport_mode travel_time",
    refused: &[("ext", NO_COUNTERPART)],
    ..NONE
};

/// Both filters take any flag, and a seller would ignore one that the older does not declare.
const FEATURES: Members = Members {
    sent: "catalog_management committed_metrics_supported inline_creative_management \
           property_list_filtering",
    sent_in_3_2: "bidding_policy catalog_item_availability_updates seller_optimized_budget \
                  seller_optimized_min_spend_targets seller_optimized_package_budgets \
                  seller_optimized_package_pacing",
    refused: &[
        ("property_filtering", NO_COUNTERPART),
        ("reporting_commitment_snapshots", NO_COUNTERPART),
    ],
    ..NONE
};

pub(super) const BUY_PRODUCTS: Members = Members {
    sent: "account advertiser_industry agency_estimate_number bidding brand context end_time ext \
           idempotency_key invoice_recipient name paused purchase_order_ref \
           push_notification_config reporting_webhook start_time",
    // An older `total_budget` serves only proposals, so a seller would take it and not keep to it.
    sent_in_3_2: "budget_allocation budget_cap_timezone daily_budget_cap frequency_cap pacing \
                  total_budget",
    unsent: "adcp_major_version adcp_version feed_version pricing_version",
    refused: &[
        GOVERNANCE,
        (
            "opportunity",
            "the older tool takes it only with a proposal",
        ),
    ],
    lists: &[("purchases", &PURCHASE)],
    ..NONE
};

const PURCHASE: Members = Members {
    sent: "agency_estimate_number audience_evidence_pins audience_evidence_requirements bidding \
           budget context daily_budget_cap end_time ext format_option_refs impressions \
           measurement_terms min_spend_target optimization_goals pacing performance_standards \
           pricing_option_id product_id start_time targeting_overlay",
    refused: &[
        ("catalog_ids", NO_COUNTERPART),
        ("pricing", "the older tool cannot hold a buy to a price"),
    ],
    ..NONE
};

pub(super) const ACCEPT_PROPOSAL: Members = Members {
    sent: "account budget_cap_timezone context daily_budget_cap ext idempotency_key io_acceptance \
           name opportunity proposal_id purchase_order_ref push_notification_config \
           reporting_webhook total_budget",
    unsent: "adcp_major_version adcp_version proposal_terms_digest",
    refused: &[GOVERNANCE],
    ..NONE
};

pub(super) const CONTROL_MEDIA_BUY: Members = Members {
    sent: "account canceled cancellation_reason context ext idempotency_key media_buy_id paused \
           push_notification_config reporting_webhook revision",
    sent_in_3_2: "bidding budget_allocation budget_cap_timezone daily_budget_cap frequency_cap name \
                  pacing total_budget",
    unsent: "adcp_major_version adcp_version",
    refused: &[GOVERNANCE],
    lists: &[("packages", &PACKAGE_CONTROL)],
    ..NONE
};

const PACKAGE_CONTROL: Members = Members {
    sent: "bidding budget canceled cancellation_reason daily_budget_cap impressions \
           keyword_targets_add min_spend_target optimization_goals pacing package_id paused \
           targeting_overlay",
    refused: &[("catalog_ids", NO_COUNTERPART)],
    lists: &[
        ("keyword_targets_remove", &KEYWORD),
        ("negative_keywords_add", &KEYWORD),
        ("negative_keywords_remove", &KEYWORD),
    ],
    ..NONE
};

const KEYWORD: Members = Members {
    sent: "keyword match_type",
    refused: &[("bid_price", NO_COUNTERPART)],
    ..NONE
};

/// Whether a list that is divided by spaces has this name.
pub(super) fn has(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

#[cfg(test)]
mod gate;
