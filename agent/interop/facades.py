#!/usr/bin/env python3
"""Runs each Python SDK's buyer of the old tools at our seller that has only the new ones."""

import argparse
import sys
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from buyers import Route, sdk_buyer
from catalogue import Json
from exceptions import Cell
from matrix import SDKS, Verdict, attempt, judge, print_report
from peers import TRANSPORTS, example, running
from steps import Visit, example_request, expect, format_selectors

ORDER = example_request("create_media_buy")
ACCOUNT = {"account": ORDER["account"]}


def new_key() -> Json:
    return {"idempotency_key": str(uuid.uuid4())}


def listed(visit: Visit) -> Json:
    """The product that is bought, as the feed has it now."""
    products = visit.call("get_products", {"buying_mode": "wholesale"})["products"]
    ids = [product["product_id"] for product in products]
    expect("the products", ids, ["route-pages", "gear-reviews"])
    product: Json = products[0]
    return product


def count_buys(visit: Visit) -> int:
    return len(visit.call("get_media_buys", ACCOUNT)["media_buys"])


def state(buy: Json) -> object:
    return buy.get("media_buy_status") or buy.get("status")


def wholesale(visit: Visit) -> None:
    visit.learnt["product"] = listed(visit)


def buy(visit: Visit) -> None:
    package = {**ORDER["packages"][0], **format_selectors(visit)[0], "context": {"line": "1"}}
    request = {**ORDER, **new_key(), "packages": [package], "po_number": "po-1"}
    visit.learnt["request"], visit.learnt["buys"] = request, count_buys(visit)
    visit.learnt["buy"] = bought = visit.call("create_media_buy", request)
    expect("the status", state(bought), "active")
    packages = [(each["budget"], each["context"]) for each in bought["packages"]]
    expect("the packages", packages, [(package["budget"], package["context"])])


def retry(visit: Visit) -> None:
    """The seller's prices have risen with the buy, and its feed has a new version."""
    before, now = (each["pricing_options"][0] for each in (visit.learnt["product"], listed(visit)))
    expect("the new price", now["fixed_price"], before["fixed_price"] + 0.25)
    again = visit.call("create_media_buy", visit.learnt["request"])
    expect("the buy", again["media_buy_id"], visit.learnt["buy"]["media_buy_id"])
    expect("the number of buys", count_buys(visit), visit.learnt["buys"] + 1)


def update(visit: Visit) -> None:
    media_buy_id = visit.learnt["buy"]["media_buy_id"]
    request = {**ACCOUNT, **new_key(), "media_buy_id": media_buy_id, "paused": True}
    for _attempt in range(2):
        changed = visit.call("update_media_buy", request)
        expect("the state", (state(changed), changed["revision"]), ("paused", 2))


def proposal(visit: Visit) -> None:
    brief = {**example_request("get_products"), **ACCOUNT, "brand": ORDER["brand"]}
    (draft,) = visit.call("get_products", brief)["proposals"]
    entry = {"scope": "proposal", "proposal_id": draft["proposal_id"], "action": "finalize"}
    (held,) = visit.call("get_products", {"buying_mode": "refine", "refine": [entry]})["proposals"]
    expect("the proposal", held["proposal_status"], "committed")
    budget, flight = held["total_budget_guidance"], held["allocations"][0]
    request = {
        **ACCOUNT,
        **new_key(),
        "brand": ORDER["brand"],
        "proposal_id": held["proposal_id"],
        "total_budget": {"amount": budget["recommended"], "currency": budget["currency"]},
        "start_time": flight["start_time"],
        "end_time": flight["end_time"],
    }
    packages = visit.call("create_media_buy", request)["packages"]
    expect("the budgets", [package["budget"] for package in packages], [2500, 2500])


STEPS: list[Callable[[Visit], None]] = [wholesale, buy, retry, update, proposal]


def visit_all(sdk: str) -> Iterator[Verdict]:
    command: list[str | Path] = [example("facade_seller"), "--port", "0", "--rising-prices"]
    with running(command) as seller, sdk_buyer(sdk) as buyer:
        for release in SDKS[sdk]:
            # That SDK cannot read a 3.0 answer from any seller, as the matrix shows.
            if (sdk, release) == ("6.6.0", "3.0"):
                continue
            ceiling = None if release == SDKS[sdk][0] else release
            for transport in TRANSPORTS:
                visit = Visit(buyer, Route(transport, seller.urls[transport], ceiling), release)
                for step in STEPS:
                    cell = Cell(sdk, "buyer", release, transport, step.__name__)
                    yield judge(cell, attempt(step, visit))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdk", action="append", choices=SDKS, help="run only this version")
    verdicts = [verdict for sdk in parser.parse_args().sdk or SDKS for verdict in visit_all(sdk)]
    print_report(verdicts, STEPS)
    return any(verdict.mark == "FAIL" for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main())
