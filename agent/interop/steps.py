"""What a buyer does in each cell of the matrix, and what it must get back."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from buyers import Buyer, Json, Route
from peers import EXAMPLES

PRODUCTS = json.loads((EXAMPLES / "seller" / "products.json").read_text())


class StepError(Exception):
    """A call failed, or gave the wrong answer."""


@dataclass
class Visit:
    """One buyer at one seller, with what its earlier steps have learnt."""

    buyer: Buyer
    route: Route
    release: str
    learnt: Json = field(default_factory=dict)

    def call(self, tool: str, request: Json) -> Json:
        outcome = self.buyer(self.route, tool, request)
        if outcome.data is None:
            raise StepError(outcome.error)
        # 3.0 has no echo, and a seller answers discovery in its newest release.
        if tool != "get_adcp_capabilities":
            expect("the release", outcome.release or "3.0", self.release)
        return outcome.data


def expect(subject: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise StepError(f"{subject}: expected {wanted!r}, found {found!r}")


def example_request(tool: str) -> Json:
    request: Json = json.loads((EXAMPLES / "requests" / f"{tool}.json").read_text())
    return request


def discovery(visit: Visit) -> None:
    capabilities = visit.call("get_adcp_capabilities", {})
    expect("the protocols", capabilities["supported_protocols"], ["media_buy"])
    expect("the replay window", capabilities["adcp"]["idempotency"]["replay_ttl_seconds"], 86400)


def get_products(visit: Visit) -> None:
    def prices(products: list[Json]) -> Json:
        return {each["product_id"]: each["pricing_options"][0]["fixed_price"] for each in products}

    products = visit.call("get_products", example_request("get_products"))["products"]
    expect("the prices", prices(products), prices(PRODUCTS))


def create_media_buy(visit: Visit) -> None:
    request = {**example_request("create_media_buy"), "idempotency_key": str(uuid.uuid4())}
    buy = visit.call("create_media_buy", request)
    visit.learnt["media_buy_id"] = buy["media_buy_id"]
    visit.learnt["budget"] = request["packages"][0]["budget"]
    expect("the status", buy.get("media_buy_status") or buy.get("status"), "active")
    expect("the budget", buy["packages"][0]["budget"], visit.learnt["budget"])


def get_media_buys(visit: Visit) -> None:
    media_buy_id, budget = visit.learnt["media_buy_id"], visit.learnt["budget"]
    request = {**example_request("get_media_buys"), "media_buy_ids": [media_buy_id]}
    buys = visit.call("get_media_buys", request)["media_buys"]
    found = [(buy["media_buy_id"], buy["status"], buy["total_budget"]) for buy in buys]
    expect("the buys", found, [(media_buy_id, "active", budget)])


STEPS: list[Callable[[Visit], None]] = [discovery, get_products, create_media_buy, get_media_buys]
