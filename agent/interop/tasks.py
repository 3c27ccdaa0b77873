#!/usr/bin/env python3
"""Completes a submitted buy with the TypeScript SDK as buyer and as seller, on 127.0.0.1."""

import sys
from collections.abc import Iterator

from buyers import Buyer, Route, our_buyer, typescript_buyer
from peers import TRANSPORTS, Seller, our_seller, running, typescript_seller
from steps import StepError, buy_for_approval, expect

# The SDK's seller has `get_task_status` only from 3.1, so 3.0 tries our buyer's other names.
RELEASES = ["3.1", "3.0"]


def buy_with_approval(buyer: Buyer, route: Route, release: str) -> None:
    """Makes a buy that the example seller holds for approval, as the SDK's seller does any."""
    request = buy_for_approval()
    (package,) = request["packages"]
    outcome = buyer(route, "create_media_buy", request)
    if outcome.data is None:
        raise StepError(outcome.error)
    if outcome.task_id is None:
        raise StepError(f"the buy was never a task: {outcome.data}")
    buy = outcome.data
    expect("the release", outcome.release or "3.0", release)
    expect("the status", buy.get("media_buy_status") or buy.get("status"), "active")
    bought = [(each["product_id"], each["budget"]) for each in buy["packages"]]
    expect("the packages", bought, [(package["product_id"], package["budget"])])


def pairs() -> Iterator[tuple[str, str, Buyer, Seller]]:
    """The SDK's role and release, with a buyer and a seller that run until the next pair."""
    with running(our_seller()) as seller, typescript_buyer() as buyer:
        for release in RELEASES:
            yield "buyer", release, buyer, seller
    for release in RELEASES:
        with running(typescript_seller(release)) as seller, our_buyer() as buyer:
            yield "seller", release, buyer, seller


def main() -> int:
    has_failed = False
    print("| SDK as | Release | Transport | Submitted buy |\n" + "|---" * 4 + "|")
    for role, release, buyer, seller in pairs():
        for transport in TRANSPORTS:
            # The SDK's buyer must be told its release, while ours negotiates.
            route = Route(transport, seller.urls[transport], release if role == "buyer" else None)
            mark = "pass"
            try:
                buy_with_approval(buyer, route, release)
            except (StepError, LookupError, TypeError) as failure:
                mark, has_failed = "FAIL", True
                print(f"{failure!r}\n{seller.log.read_text()[-600:]}", file=sys.stderr)
            print(f"| {role} | {release} | {transport} | {mark} |", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
