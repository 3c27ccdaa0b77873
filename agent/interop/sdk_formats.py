"""The format resolver that the Python SDK needs from its application, from version 7 on."""

import hmac
import json
from importlib.metadata import version
from typing import Any

import adcp

from catalogue import Json, read_products

MAJOR = int(version("adcp").split(".")[0])
HAS_CANONICAL_FORMATS = MAJOR >= 7


def generated_option_id(legacy: Json) -> str:
    """What the SDK calls a legacy id, even to the handler that published its option."""
    parts = json.dumps([legacy["agent_url"], legacy["id"], None, None, None], separators=(",", ":"))
    return "migrated_" + hmac.new(b"", parts.encode(), "sha256").hexdigest()[:32]


LEGACY_IDS: dict[str, list[Json]] = {
    name: option["v1_format_ref"]
    for product in read_products()
    for option in product["format_options"]
    for name in (option["format_option_id"], generated_option_id(option["v1_format_ref"][0]))
}


def resolve(question: Any) -> list[Any]:
    # The SDK does not say which option a creative names, and every creative here is for one.
    is_creative = question.field.startswith("creatives[")
    ids = LEGACY_IDS.get("mrec" if is_creative else question.declaration.format_option_id, [])
    return [adcp.LegacyFormatId(**each) for each in ids]
