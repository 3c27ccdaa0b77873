#!/usr/bin/env python3
"""Measures the example seller's durable buys on each store, beside a bare committed insert.

Run it through `agent/tests/with-postgres.sh`. It needs Linux's /proc, and a disk under `target/`.
"""

import argparse
import asyncio
import itertools
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import cpu
from load import CONNECTIONS, KINDS, MAX_GROWTH, SECONDS, usage
from peers import TARGET, Seller, our_seller, running
from steps import example_request, expect
from wire import Connection, envelope_of

ROUNDS, TURN_SECONDS = 5, 2
TARGETED = "The load, beside one insert at a time"
COMPARISONS = {
    TARGETED: ("buys", "insert"),
    "The load, beside inserts at once": ("buys", "inserts"),
    "One buyer, beside one insert at a time": ("buy", "insert"),
}
MIN_RATIO = 0.25
MAX_READ_COST = 1 / 0.9
# About the size of a stored answer.
VALUE = "x" * 600
TABLE = "CREATE TABLE IF NOT EXISTS bare (name text PRIMARY KEY, value text NOT NULL)"
# As many as the example's pool has.
POSTGRES_CONNECTIONS = 16


@dataclass(frozen=True)
class Store:
    name: str
    address: str
    # Committed inserts a second, for so many callers at once.
    bare_rate: Callable[[int], float]


def sqlite_store(folder: Path) -> Store:
    def bare_rate(_callers: int) -> float:
        """SQLite has one writer, so more connections would only wait for each other."""
        with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            database.execute(TABLE)
            started, count = time.monotonic(), 0
            while time.monotonic() < started + TURN_SECONDS:
                database.execute("INSERT INTO bare VALUES (?, ?)", (str(uuid.uuid4()), VALUE))
                count += 1
            return count / (time.monotonic() - started)

    return Store("SQLite", f"sqlite:{folder / 'shop.db'}", bare_rate)


def postgres_store(url: str) -> Store:
    def bare_rate(callers: int) -> float:
        clients = min(callers, POSTGRES_CONNECTIONS)
        report = subprocess.run(
            ["pgbench", "-n", "-Mprepared", f"-c{clients}", f"-T{TURN_SECONDS}", "-f-", url],
            input=f"INSERT INTO bare VALUES (gen_random_uuid(), '{VALUE}')",
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return float(re.findall(r"tps = ([\d.]+)", report.stdout)[0])

    subprocess.run(["psql", "--quiet", "--command", TABLE, url], check=True)
    return Store("PostgreSQL", url, bare_rate)


async def buy_rate(seller: Seller, buyers: int, seconds: float) -> float:
    """New buys a second, each under a key of its own, in every release and over both transports."""
    kinds = itertools.cycle(KINDS)
    requests = {release: example_request("create_media_buy") for _, release in KINDS}
    bought = 0

    async def connect() -> dict[str, Connection]:
        opened = {name: Connection(name, url) for name, url in seller.urls.items()}
        for connection in opened.values():
            await connection.open()
        return opened

    async def buy(opened: dict[str, Connection]) -> None:
        nonlocal bought
        while time.monotonic() < started + seconds:
            (transport, release), key = next(kinds), str(uuid.uuid4())
            request = requests[release] | envelope_of(release) | {"idempotency_key": key}
            answer = await opened[transport].call("create_media_buy", request)
            expect("a new buy", ("media_buy_id" in answer, answer.get("replayed")), (True, None))
            bought += 1
        for connection in opened.values():
            connection.writer.close()

    connected = [await connect() for _ in range(buyers)]
    started = time.monotonic()
    await asyncio.gather(*map(buy, connected))
    return bought / (time.monotonic() - started)


def rates(store: Store, seller: Seller) -> list[dict[str, float]]:
    """For each round, bare inserts and buys a second, by one caller and by many."""
    return [
        {
            "insert": store.bare_rate(1),
            "buys": asyncio.run(buy_rate(seller, CONNECTIONS, TURN_SECONDS)),
            "inserts": store.bare_rate(CONNECTIONS),
            "buy": asyncio.run(buy_rate(seller, 1, TURN_SECONDS)),
        }
        for _ in range(ROUNDS)
    ]


async def memory(seller: Seller) -> tuple[float, float]:
    """The peak MiB in the first and last thirds of a run of new buys."""
    buying, resident = asyncio.create_task(buy_rate(seller, CONNECTIONS, SECONDS)), []
    for _ in range(SECONDS):
        await asyncio.sleep(1)
        resident.append(usage(seller)[1])
    await buying
    return max(resident[: SECONDS // 3]), max(resident[-SECONDS // 3 :])


def read_cost(baseline: Seller, seller: Seller) -> float:
    """The CPU of `get_products`, as a ratio. The rate would hide it behind this script's own."""
    means = asyncio.run(cpu.measure([baseline, seller], rounds=6, connections=16, calls=25))
    without, with_store = (sum(column) for column in zip(*means.values(), strict=True))
    return float(with_store / without)


def measure(store: Store, profile: str, baseline: Seller) -> list[str]:
    """Prints the store's rows, and gives the targets that it misses."""
    misses = []
    unlimited = ["--keys-per-second", "1000000"]
    with running([*our_seller(profile), "--store", store.address, *unlimited]) as seller:
        cost = read_cost(baseline, seller)
        rounds = rates(store, seller)
        early, late = asyncio.run(memory(seller))
    ratios = {}
    for name, (buys, bare) in COMPARISONS.items():
        ratios[name] = median(each[buys] / each[bare] for each in rounds)
        cells = [f"{median(each[column] for each in rounds):.0f}" for column in (buys, bare)]
        print(f"| {store.name} | {name} | {' | '.join(cells)} | {ratios[name]:.2f} |", flush=True)
    print(f"{store.name}: reads cost {cost:.2f} as much; {early:.1f} MiB, then {late:.1f}")
    if ratios[TARGETED] < MIN_RATIO:
        misses.append(f"the load gets less than {MIN_RATIO} of a bare insert's rate")
    if cost > MAX_READ_COST:
        misses.append("reads lose more than a tenth")
    if late > early * MAX_GROWTH:
        misses.append("memory grew")
    return [f"{store.name}: {miss}" for miss in misses]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", choices=("release", "debug"), default="release")
    parser.add_argument("--baseline", type=Path, help="another seller to compare reads with")
    arguments = parser.parse_args()
    url = os.environ.get("ADCP_POSTGRES_URL")
    if not url:
        parser.error("ADCP_POSTGRES_URL is not set; run this through agent/tests/with-postgres.sh")
    storeless = our_seller(arguments.profile)
    if arguments.baseline:
        storeless[0] = arguments.baseline.resolve()

    print("| Store | Compared | Buys/s | Bare inserts/s | Ratio |\n|---|---|---|---|---|")
    # The system's temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=TARGET) as folder, running(storeless) as baseline:
        stores = sqlite_store(Path(folder)), postgres_store(url)
        misses = [miss for store in stores for miss in measure(store, arguments.profile, baseline)]
    print(*misses, sep="\n", file=sys.stderr)
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
