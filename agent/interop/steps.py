"""What a buyer does in each cell of the matrix, and what it must get back."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from buyers import Buyer, Route
from catalogue import EXAMPLES, Json, read_products

PRODUCTS = read_products()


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


def buy_for_approval() -> Json:
    """A new buy of one package, so large that the example seller holds it for approval."""
    product = next(each for each in PRODUCTS if "ext" in each)
    package = {
        "product_id": product["product_id"],
        "pricing_option_id": product["pricing_options"][0]["pricing_option_id"],
        "budget": product["ext"]["trails"]["approval_above"] + 1,
    }
    request = example_request("create_media_buy")
    request.update(idempotency_key=str(uuid.uuid4()), packages=[package])
    return request


def reference_to(option: Json) -> Json:
    return {"scope": "product", "format_option_id": option["format_option_id"]}


def format_selectors(visit: Visit) -> list[Json]:
    """The ways for a package to name its product's format, in the dialect that the buyer saw."""
    # A buyer that could not discover still knows the legacy ids, so that its later steps count.
    known = {"format_ids": PRODUCTS[0]["format_options"][0]["v1_format_ref"]}
    product = visit.learnt.get("product", known)
    options = product.get("format_options") or []
    canonical = [{"format_option_refs": [reference_to(option)]} for option in options]
    return canonical or [{"format_ids": product["format_ids"]}]


def discovery(visit: Visit) -> None:
    capabilities = visit.call("get_adcp_capabilities", {})
    expect("the protocols", capabilities["supported_protocols"], ["media_buy"])
    expect("the replay window", capabilities["adcp"]["idempotency"]["replay_ttl_seconds"], 86400)


def get_products(visit: Visit) -> None:
    def prices(products: list[Json]) -> Json:
        return {each["product_id"]: each["pricing_options"][0]["fixed_price"] for each in products}

    products = visit.call("get_products", example_request("get_products"))["products"]
    expect("the prices", prices(products), prices(PRODUCTS))
    wanted = PRODUCTS[0]["product_id"]
    visit.learnt["product"] = next(each for each in products if each["product_id"] == wanted)


def create_media_buy(visit: Visit) -> None:
    request = {**example_request("create_media_buy"), "idempotency_key": str(uuid.uuid4())}
    selectors = format_selectors(visit)
    request["packages"][0].update(selectors[0])
    buy = visit.call("create_media_buy", request)
    visit.learnt["media_buy_id"] = buy["media_buy_id"]
    visit.learnt["budget"] = request["packages"][0]["budget"]
    expect("the status", buy.get("media_buy_status") or buy.get("status"), "active")
    expect("the budget", buy["packages"][0]["budget"], visit.learnt["budget"])
    # A handler echoes the name that it was given, which a buyer's SDK may have hidden from it.
    selectors.append({"format_option_refs": [reference_to(PRODUCTS[0]["format_options"][0])]})
    echo = {name: buy["packages"][0].get(name) for name in selectors[0]}
    if echo not in selectors:
        raise StepError(f"the format: expected one of {selectors!r}, found {echo!r}")


def get_media_buys(visit: Visit) -> None:
    media_buy_id, budget = visit.learnt["media_buy_id"], visit.learnt["budget"]
    request = {**example_request("get_media_buys"), "media_buy_ids": [media_buy_id]}
    buys = visit.call("get_media_buys", request)["media_buys"]
    found = [(buy["media_buy_id"], buy["status"], buy["total_budget"]) for buy in buys]
    expect("the buys", found, [(media_buy_id, "active", budget)])


def sync_creatives(visit: Visit) -> None:
    """Both sellers fail a creative unless their handler gets a format that it published."""
    request = {**example_request("sync_creatives"), "idempotency_key": str(uuid.uuid4())}
    (creative,) = request["creatives"]
    creative["creative_id"] = str(uuid.uuid4())
    selector = format_selectors(visit)[0]
    if "format_ids" in selector:
        del creative["format_kind"], creative["format_option_ref"]
        creative["format_id"] = selector["format_ids"][0]
    else:
        creative["format_option_ref"] = selector["format_option_refs"][0]
    rows = visit.call("sync_creatives", request)["creatives"]
    found = [(row["creative_id"], row["action"]) for row in rows]
    expect(f"the rows {rows}", found, [(creative["creative_id"], "created")])


STEPS: list[Callable[[Visit], None]] = [
    discovery,
    get_products,
    create_media_buy,
    get_media_buys,
    sync_creatives,
]
