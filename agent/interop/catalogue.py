"""The example seller's products, which the SDK's seller offers too."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
FEED_VERSION = "feed-7"
PRICING_VERSION = "prices-3"


def read_products() -> list[Json]:
    products: list[Json] = json.loads((EXAMPLES / "seller" / "products.json").read_text())
    return products
