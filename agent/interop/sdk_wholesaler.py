"""The SDK's seller with a wholesale feed and buys that can be paused. It prints each call.

It runs in the SDK's own environment. Its argument is one of `KINDS`.
"""

import asyncio
import base64
import hashlib
import json
import logging
import sys
from typing import Any

from adcp.server import responses

from catalogue import FEED_VERSION, PRICING_VERSION, Json
from sdk_seller import Shop, book, serve

VERSIONS = {"pricing_version": PRICING_VERSION, "cache_scope": "public"}


class Unversioned(Shop):
    """It has the old tools, and gives no feed version."""

    async def get_products(self, params: Json, context: object = None) -> Any:
        note("get_products", params)
        return await super().get_products(params, context)

    async def create_media_buy(self, params: Json, context: object = None) -> Any:
        note("create_media_buy", params)
        return await super().create_media_buy(params, context)

    async def update_media_buy(self, params: Json, context: object = None) -> Any:
        note("update_media_buy", params)
        buy = self.change(params)
        return responses.update_media_buy_response(
            buy["media_buy_id"], status=buy["status"], revision=buy["revision"]
        )

    def change(self, params: Json) -> Json:
        buys = self.buys_by_key.values()
        (buy,) = (buy for buy in buys if buy["media_buy_id"] == params["media_buy_id"])
        buy.update(status="paused" if params["paused"] else "active", revision=buy["revision"] + 1)
        return buy


class Versioned(Unversioned):
    """It has the old tools, and gives its feed's versions."""

    async def get_products(self, params: Json, context: object = None) -> Any:
        listing = await super().get_products(params, context)
        return {**listing, **VERSIONS, "wholesale_feed_version": FEED_VERSION}


class Native(Versioned):
    """It has the new tools too, so a buyer could take either."""

    async def list_products(self, params: Json, context: object = None) -> Any:
        note("list_products", params)
        listing = {"outcome": "listed", "products": self.products}
        return {**listing, **VERSIONS, "feed_version": FEED_VERSION}

    async def buy_products(self, params: Json, context: object = None) -> Any:
        note("buy_products", params)
        fresh = book(f"buy-{len(self.buys_by_key) + 1}", params["purchases"])
        buy = self.buys_by_key.setdefault(params["idempotency_key"], fresh)
        return {
            "status": "completed",
            "media_buy_id": buy["media_buy_id"],
            "revision": buy["revision"],
            "accepted_proposal": self.proposal(params, buy),
            "purchase_bindings": [
                {"purchase_index": index, **{name: each[name] for name in BOUND}}
                for index, each in enumerate(buy["packages"])
            ],
            "available_actions": [],
        }

    async def control_media_buy(self, params: Json, context: object = None) -> Any:
        note("control_media_buy", params)
        buy = self.change(params)
        changed = {"revision": buy["revision"], "media_buy_status": buy["status"]}
        return {"status": "completed", "media_buy_id": buy["media_buy_id"], **changed}

    def proposal(self, params: Json, buy: Json) -> Json:
        prices = {each["product_id"]: each["pricing_options"][0] for each in self.products}
        flight = {"start_time": buy["confirmed_at"], "end_time": params["end_time"]}
        purchases = [
            {**each, **flight, "budget": int(each["budget"]), "pricing": prices[each["product_id"]]}
            for each in params["purchases"]
        ]
        terms = {"brand": params["account"]["brand"], "purchases": purchases, **flight}
        # For ASCII text, whole budgets and these prices, this is RFC 8785's form.
        canonical = json.dumps(terms, sort_keys=True, separators=(",", ":")).encode()
        digest = base64.urlsafe_b64encode(hashlib.sha256(canonical).digest()).rstrip(b"=")
        return {
            "proposal_id": f"{buy['media_buy_id']}-terms",
            "proposal_kind": "new_media_buy",
            "proposal_status": "accepted",
            "name": "Direct purchase",
            "media_buy_id": buy["media_buy_id"],
            "accepted_at": buy["confirmed_at"],
            "commercial_terms": terms,
            "terms_digest": f"sha256:{digest.decode()}",
        }


BOUND = ("product_id", "package_id")
KINDS = {"unversioned": Unversioned, "versioned": Versioned, "native": Native}


def note(tool: str, params: Json) -> None:
    print("Heard", json.dumps([tool, params], default=str), flush=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(serve(KINDS[sys.argv[1]]()))
