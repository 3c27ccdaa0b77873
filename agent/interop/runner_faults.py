"""Storyboard steps that fail through the runner's own fault. docs/interop.md has the evidence."""

from dataclasses import dataclass

from catalogue import Json

SWAPPED_ACCOUNT = (
    "the runner sends this step for another account than an earlier step that it needs"
)


@dataclass(frozen=True)
class Fault:
    """It excuses only its own failure, and the script fails once that is gone."""

    versions: tuple[str, ...]
    storyboard: str
    step: str
    # The error's text, or the check that failed and what it found.
    symptom: str
    cause: str

    def covers(self, failure: Json) -> bool:
        is_step = (failure["storyboard_id"], failure["step_id"]) == (self.storyboard, self.step)
        return is_step and symptom(failure).startswith(self.symptom)


def symptom(failure: Json) -> str:
    check = failure.get("validation")
    if not check:
        return str(failure.get("error"))
    return f"{check['check']} at {check.get('json_pointer')}: {check.get('actual')}"


FAULTS = [
    Fault(
        ("3.1.18", "3.0.25"),
        "idempotency",
        "create_media_buy_conflict",
        "error_code at None: None",
        SWAPPED_ACCOUNT,
    ),
    Fault(
        ("3.1.18", "3.0.25"),
        "media_buy_seller/invalid_transitions",
        "update_unknown_package",
        "error_code at /errors/0/code: MEDIA_BUY_NOT_FOUND",
        SWAPPED_ACCOUNT,
    ),
    Fault(
        ("3.1.18",),
        "media_buy_seller/canonical_formats",
        "get_seeded_divergent_product",
        "response_schema at /cache_scope",
        "the runner sends no adcp_version, which means 3.0, and holds the answer to 3.1's schema",
    ),
    Fault(
        ("3.1.18",),
        "media_buy_seller/get_products_async",
        "get_products_submitted",
        "field_value at /status: completed",
        SWAPPED_ACCOUNT,
    ),
    Fault(
        ("3.0.25",),
        "media_buy_seller/pending_creatives_to_start",
        "get_media_buy_after_sync",
        "field_value at /media_buys/0/status: None",
        SWAPPED_ACCOUNT,
    ),
    Fault(
        ("3.0.25",),
        "pagination_integrity_list_accounts",
        "terminal_page",
        "field_value at /pagination/has_more: True",
        "the storyboard takes its three accounts for the only ones, after others opened more",
    ),
    Fault(
        ("3.0.25",),
        "deterministic_testing",
        "create_media_buy",
        "capture_path_not_resolvable at /media_buy_id",
        "the storyboard buys a product that it neither discovers nor seeds",
    ),
    Fault(
        ("3.0.25",),
        "pagination_integrity_creative_formats",
        "first_page",
        "field_value_or_absent at /pagination/total_count",
        "the storyboard takes its two seeds for the seller's only formats",
    ),
]
