#!/usr/bin/env python3
"""Runs the `purchase` example, which uses only 3.2's tools, at Python SDK sellers on 127.0.0.1."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from buyers import WAIT_SECONDS, Route, our_buyer
from catalogue import FEED_VERSION, PRICING_VERSION, Json
from peers import HERE, PEER_ENVIRONMENT, TRANSPORTS, Seller, example, python_with, running
from steps import PRODUCTS, StepError, example_request, expect

OLD_TOOLS = ["get_products", "create_media_buy", "update_media_buy"]
NEW_TOOLS = ["list_products", "buy_products", "control_media_buy"]
BUDGET = 2500


class Row(NamedTuple):
    """A kind of `sdk_wholesaler.py` on one SDK, and the release that negotiation must reach."""

    sdk: str
    release: str
    kind: str


ROWS = [
    Row("5.6.0", "3.0", "unversioned"),
    Row("6.6.0", "3.1", "unversioned"),
    Row("6.6.0", "3.1", "versioned"),
    Row("7.0.3", "3.1", "unversioned"),
    Row("7.0.3", "3.1", "versioned"),
    Row("9.3.0", "3.2", "versioned"),
    Row("9.3.0", "3.2", "native"),
]


def purchase(row: Row, seller: Seller, transport: str) -> None:
    logged = seller.log.stat().st_size
    ended = subprocess.run(
        [example("purchase"), transport, seller.urls[transport]],
        capture_output=True,
        text=True,
        check=False,
        timeout=WAIT_SECONDS,
        env=PEER_ENVIRONMENT,
    )
    if ended.returncode != 0:
        raise StepError(f"exit status {ended.returncode}: {ended.stdout}{ended.stderr}")
    lines = seller.log.read_bytes()[logged:].decode().splitlines()
    heard = [json.loads(line.split(" ", 1)[1]) for line in lines if line.startswith("Heard ")]
    media_buy_id = check_calls(row, heard)
    expect("the output", ended.stdout, f"Bought {media_buy_id}\nPaused {media_buy_id}\n")
    check_books(Route(transport, seller.urls[transport], None), media_buy_id)


def check_calls(row: Row, heard: list[tuple[str, Json]]) -> str:
    """Checks what the seller's handlers were given, and gives the id of the buy that was paused."""
    is_native = row.kind == "native"
    expect("the tools", [tool for tool, _ in heard], NEW_TOOLS if is_native else OLD_TOOLS)
    listing, buy, pause = (request for _, request in heard)
    account = example_request("create_media_buy")["account"]
    for tool, request in heard:
        expect(f"the release of {tool}", request.get("adcp_version", "3.0"), row.release)
        expect(f"the account of {tool}", request["account"], account)
    expect("the buying mode", listing.get("buying_mode"), None if is_native else "wholesale")

    versions = [buy.get("feed_version"), buy.get("pricing_version")]
    expect("the versions", versions, [FEED_VERSION, PRICING_VERSION] if is_native else [None, None])
    wanted = {
        "product_id": PRODUCTS[0]["product_id"],
        "pricing_option_id": PRODUCTS[0]["pricing_options"][0]["pricing_option_id"],
        "budget": BUDGET,
    }
    expect("the purchases", buy["purchases" if is_native else "packages"], [wanted])
    expect("the pause", (pause["paused"], pause["revision"]), (True, 1))
    return str(pause["media_buy_id"])


def check_books(route: Route, media_buy_id: str) -> None:
    """The seller has one buy for each run so far, and the last is this one."""
    with our_buyer() as buyer:
        outcome = buyer(route, "get_media_buys", example_request("get_media_buys"))
    if outcome.data is None:
        raise StepError(outcome.error)
    buys = outcome.data["media_buys"][TRANSPORTS.index(route.transport) :]
    found = [(buy["media_buy_id"], buy["status"], buy["total_budget"]) for buy in buys]
    expect("the seller's new buys", found, [(media_buy_id, "paused", BUDGET)])


def failures(row: Row) -> Iterator[str | None]:
    """What went wrong on each transport."""
    command = [python_with(f"adcp=={row.sdk}"), HERE / "sdk_wholesaler.py"]
    with running([*command, row.kind]) as seller:
        for transport in TRANSPORTS:
            try:
                purchase(row, seller, transport)
            except (StepError, LookupError, TypeError) as failure:
                yield f"{row} over {transport}: {failure!r}\n{seller.log.read_text()[-1500:]}"
            else:
                yield None


def main() -> int:
    sdks = sorted({row.sdk for row in ROWS})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdk", action="append", choices=sdks, help="run only this version")
    chosen = parser.parse_args().sdk or sdks
    for sdk in chosen:
        python_with(f"adcp=={sdk}")
    rows = [row for row in ROWS if row.sdk in chosen]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda row: list(failures(row)), rows))

    print("| SDK | Release | Seller | MCP | A2A |\n" + "|---" * 5 + "|")
    for row, result in zip(rows, results, strict=True):
        print(f"| {' | '.join([*row, *('FAIL' if failure else 'pass' for failure in result)])} |")
    failed = [failure for result in results for failure in result if failure]
    for failure in failed:
        print(f"\n{failure}")
    print(f"\nPurchases: {len(rows) * len(TRANSPORTS) - len(failed)} pass, {len(failed)} FAIL")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
