"""A seller on the official Python SDK, with the example seller's catalogue.

It runs in the SDK's own environment, and works with every version that the matrix names.
"""

import asyncio
import logging
import socket
from datetime import UTC, datetime
from typing import Any

import uvicorn
from adcp.server import ADCPHandler, create_a2a_server, create_mcp_server, responses

from catalogue import Json, read_products
from sdk_formats import HAS_CANONICAL_FORMATS, LEGACY_IDS, MAJOR, resolve

HAS_3_2 = MAJOR >= 9
SELECTOR = "format_option_refs" if HAS_CANONICAL_FORMATS else "format_ids"


class Shop(ADCPHandler):
    def __init__(self) -> None:
        super().__init__()
        self.products = read_products()
        self.buys_by_key: dict[str, Json] = {}
        # An SDK's handlers may use only one of the two ways to name a format.
        for product in self.products:
            (option,) = product["format_options"]
            ids = option.pop("v1_format_ref")
            if not HAS_CANONICAL_FORMATS:
                del product["format_options"]
                product["format_ids"] = ids
            if not HAS_3_2:
                product["reporting_capabilities"]["available_reporting_frequencies"] = ["daily"]

    def canonical_format_legacy_resolver(self, question: Any) -> list[Any]:
        return resolve(question)

    async def get_adcp_capabilities(self, params: Json, context: object = None) -> Any:
        idempotency = {"supported": True, "replay_ttl_seconds": 86400}
        capabilities = responses.capabilities_response(["media_buy"], idempotency=idempotency)
        return {**capabilities, "account": {"supported_billing": ["operator"]}}

    async def get_products(self, params: Json, context: object = None) -> Any:
        return {**responses.products_response(self.products), "cache_scope": "public"}

    async def create_media_buy(self, params: Json, context: object = None) -> Any:
        key = params["idempotency_key"]
        if key not in self.buys_by_key:
            self.buys_by_key[key] = book(f"buy-{len(self.buys_by_key) + 1}", params["packages"])
        buy = self.buys_by_key[key]
        # Only the confirmation names formats: the SDK finds no legacy id for one in a later call.
        packages = [
            {**kept, **{name: asked[name] for name in asked.keys() & {SELECTOR}}}
            for kept, asked in zip(buy["packages"], params["packages"], strict=True)
        ]
        return responses.media_buy_response(
            buy["media_buy_id"],
            packages,
            status=buy["status"],
            revision=buy["revision"],
            confirmed_at=buy["confirmed_at"],
        )

    async def get_media_buys(self, params: Json, context: object = None) -> Any:
        wanted = params.get("media_buy_ids")
        buys = self.buys_by_key.values()
        return responses.media_buys_response(
            [buy for buy in buys if wanted is None or buy["media_buy_id"] in wanted]
        )

    async def sync_creatives(self, params: Json, context: object = None) -> Any:
        rows = [
            {
                "creative_id": creative["creative_id"],
                "action": "created" if self.offers_format_of(creative) else "failed",
            }
            for creative in params["creatives"]
        ]
        return responses.sync_creatives_response(rows)

    def offers_format_of(self, creative: Json) -> bool:
        if HAS_CANONICAL_FORMATS:
            return creative["format_option_ref"]["format_option_id"] in LEGACY_IDS
        return [creative["format_id"]] in LEGACY_IDS.values()


def book(media_buy_id: str, packages: list[Json]) -> Json:
    return {
        "media_buy_id": media_buy_id,
        "status": "active",
        "currency": "USD",
        "total_budget": sum(package["budget"] for package in packages),
        "confirmed_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "revision": 1,
        "packages": [
            {
                "package_id": f"{media_buy_id}-{number}",
                "product_id": package["product_id"],
                "budget": package["budget"],
            }
            for number, package in enumerate(packages, 1)
        ],
    }


async def serve(shop: Shop) -> None:
    # The SDK's own `serve` would listen on every interface.
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    mcp_port, a2a_port = (listener.getsockname()[1] for listener in listeners)
    mcp_url, a2a_url = f"http://127.0.0.1:{mcp_port}/mcp", f"http://127.0.0.1:{a2a_port}/"
    apps = [
        create_mcp_server(shop, name="shop", port=mcp_port).streamable_http_app(),
        create_a2a_server(shop, name="shop", port=a2a_port, public_url=a2a_url),
    ]
    servers = []
    for app, listener in zip(apps, listeners, strict=True):
        # asyncio sets this only on the sockets that it makes itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        servers.append(uvicorn.Server(config).serve([listener]))
    print(f"MCP at {mcp_url} and A2A at {a2a_url}", flush=True)
    await asyncio.gather(*servers)


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(serve(Shop()))
