"""Storyboard steps that fail, and why. docs/interop.md has the evidence."""

from dataclasses import dataclass, replace

from catalogue import Json

BOTH = ("3.1.18", "3.0.25")
SWAPPED_ACCOUNT = "the runner swaps the storyboard's account for its own, in only some of the steps"
# The account that those storyboards name.
ACCOUNT = {"brand": {"domain": "acmeoutdoor.example"}, "operator": "pinnacle-agency.example"}


@dataclass(frozen=True)
class Fault:
    """It excuses only its own failure, and the script fails once that is gone."""

    versions: tuple[str, ...]
    storyboard: str
    step: str
    # The error's text, or the check that failed and what it found.
    symptom: str
    cause: str
    # The proof: run alone, with this as the runner's first context, the step must pass.
    remedy: Json | None = None
    # So must the rest of the storyboard, but for these.
    later: tuple["Fault", ...] = ()

    def covers(self, failure: Json) -> bool:
        is_step = (failure["storyboard_id"], failure["step_id"]) == (self.storyboard, self.step)
        return is_step and symptom(failure).startswith(self.symptom)


def symptom(failure: Json) -> str:
    check = failure.get("validation")
    if not check:
        return str(failure.get("error"))
    return f"{check['check']} at {check.get('json_pointer')}: {check.get('actual')}"


ASYNC_DISCOVERY = Fault(
    ("3.1.18",),
    "media_buy_seller/get_products_async",
    "get_products_submitted",
    "field_value at /status: completed",
    SWAPPED_ACCOUNT,
    {"account": ACCOUNT},
)
UNOFFERED_FORMAT = Fault(
    ("3.0.25",),
    "deterministic_testing",
    "force_creative_approved",
    "field_value at /success: False",
    "the storyboard's creative has a format that it neither discovers nor seeds",
)
IN_EITHER_RUN = [
    Fault(
        BOTH,
        "idempotency",
        "create_media_buy_conflict",
        "error_code at None: None",
        SWAPPED_ACCOUNT,
        {"account": ACCOUNT},
    ),
    Fault(
        BOTH,
        "media_buy_seller/invalid_transitions",
        "update_unknown_package",
        "error_code at /errors/0/code: MEDIA_BUY_NOT_FOUND",
        SWAPPED_ACCOUNT,
        {"account": ACCOUNT},
    ),
    Fault(
        ("3.0.25",),
        "media_buy_seller/pending_creatives_to_start",
        "get_media_buy_after_sync",
        "field_value at /media_buys/0/status: None",
        SWAPPED_ACCOUNT,
        {"account": ACCOUNT},
    ),
    Fault(
        ("3.0.25",),
        "pagination_integrity_list_accounts",
        "terminal_page",
        "field_value at /pagination/has_more: True",
        "the storyboard takes its three accounts for the only ones, after others opened more",
        {},
    ),
    Fault(
        ("3.0.25",),
        "deterministic_testing",
        "create_media_buy",
        "capture_path_not_resolvable at /media_buy_id",
        "the storyboard buys a product that it neither discovers nor seeds",
        {"product_id": "route-pages", "pricing_option_id": "cpm-usd"},
        (UNOFFERED_FORMAT,),
    ),
    Fault(
        ("3.0.25",),
        "pagination_integrity_creative_formats",
        "first_page",
        "field_value_or_absent at /pagination/total_count",
        "the storyboard takes its two seeds for the seller's only formats",
    ),
]
IN_DEPLOYED_RUN = [*IN_EITHER_RUN, ASYNC_DISCOVERY]

NO_SCHEMA = "response_schema at None: {'reason': 'no_schema_registered'"
LACKS_SCHEMA = "the runner's package lacks the schema of the controller's response"
NO_TOKENS = "the seller has no --callers, and so admits everyone"
NO_IDENTITY = "identity.brand_json_url missing"
NO_HTTPS = "the seller has no --public-url, and an identity must be HTTPS"
# The deployed run passes these steps.
IN_PLAIN_RUN = [
    *IN_EITHER_RUN,
    replace(
        ASYNC_DISCOVERY, step="force_get_products_submitted", symptom=NO_SCHEMA, cause=LACKS_SCHEMA
    ),
    Fault(BOTH, "comply_controller_mode_gate", "deny_live_caller", NO_SCHEMA, LACKS_SCHEMA),
    Fault(BOTH, "security_baseline", "probe_unauth", "http_status_in at None: 200", NO_TOKENS),
    Fault(BOTH, "security_baseline", "assert_mechanism", "any_of at None: []", NO_TOKENS),
    Fault(BOTH, "webhook_emission", "fetch_brand_json", NO_IDENTITY, NO_HTTPS),
    Fault(BOTH, "webhook_emission", "assert_webhook_signing_key_present", NO_IDENTITY, NO_HTTPS),
    Fault(
        ("3.1.18",),
        "media_buy_seller/canonical_formats",
        "get_seeded_divergent_product",
        "response_schema at /cache_scope",
        "the runner names no version, and holds the answer in the seller's default, 3.0, to 3.1",
    ),
]
