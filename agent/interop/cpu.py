#!/usr/bin/env python3
"""Compares the CPU that two builds of the example seller spend on a `get_products` call.

The sellers take short turns on 127.0.0.1, so that whatever else the machine does weighs on both.
It needs Linux's /proc.
"""

import argparse
import asyncio
import sys
from contextlib import ExitStack
from pathlib import Path

from load import KINDS
from peers import Seller, running
from steps import PRODUCTS, example_request, expect
from wire import Connection, envelope_of

Kind = tuple[str, str]


def cpu_seconds(seller: Seller) -> float:
    """What its threads have used, by the scheduler's clock, which is finer than the ticks."""
    threads = Path(f"/proc/{seller.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


async def turn(seller: Seller, kind: Kind, connections: int, calls: int) -> float:
    """The CPU seconds for a call, when each of several connections makes `calls` of them."""
    transport, release = kind
    request = example_request("get_products") | envelope_of(release)
    opened = [Connection(transport, seller.urls[transport]) for _ in range(connections)]

    async def ask(connection: Connection) -> None:
        for _ in range(calls):
            reply = await connection.call("get_products", request)
            expect("the products", len(reply["products"]), len(PRODUCTS))
            expect("the release", reply.get("adcp_version", "3.0"), release)

    for connection in opened:
        await connection.open()
    before = cpu_seconds(seller)
    await asyncio.gather(*map(ask, opened))
    used = cpu_seconds(seller) - before
    for connection in opened:
        connection.writer.close()
    return used / (connections * calls)


async def measure(
    sellers: list[Seller], rounds: int, connections: int, calls: int
) -> dict[Kind, list[float]]:
    """For each transport and release, each seller's mean CPU seconds for a call."""
    means = {kind: [0.0] * len(sellers) for kind in KINDS}
    for kind in KINDS:
        for seller in sellers:
            await turn(seller, kind, 1, calls)
    order = list(enumerate(sellers))
    for _ in range(rounds):
        for kind in KINDS:
            for index, seller in order:
                means[kind][index] += await turn(seller, kind, connections, calls) / rounds
        order.reverse()
    return means


def row(name: str, before: float, after: float) -> str:
    return f"| {name} | {before * 1e6:.0f} | {after * 1e6:.0f} | {after / before:.2f} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("before", type=Path, help="the seller to compare with")
    parser.add_argument("after", type=Path, help="the seller to measure")
    parser.add_argument("--rounds", type=int, default=10, help="turns for each seller and row")
    parser.add_argument("--connections", type=int, default=16, help="callers at once")
    parser.add_argument("--calls", type=int, default=50, help="calls by each caller in a turn")
    parser.add_argument("--at-most", type=float, help="fail if the ratio of all calls is higher")
    arguments = parser.parse_args()
    if min(arguments.rounds, arguments.connections, arguments.calls) < 1:
        parser.error("--rounds, --connections and --calls must be at least 1")

    with ExitStack() as stack:
        commands = ([path.resolve(), "--port", "0"] for path in (arguments.before, arguments.after))
        sellers = [stack.enter_context(running(command)) for command in commands]
        work = measure(sellers, arguments.rounds, arguments.connections, arguments.calls)
        means = asyncio.run(work)

    print("| Call | Before, µs | After, µs | Ratio |\n|---|---|---|---|")
    for (transport, release), (before, after) in means.items():
        print(row(f"{transport.upper()} at {release}", before, after))
    before, after = (sum(column) / len(means) for column in zip(*means.values(), strict=True))
    print(row("All", before, after))
    return arguments.at_most is not None and after / before > arguments.at_most


if __name__ == "__main__":
    sys.exit(main())
