#!/usr/bin/env python3
"""Loads the example seller, and then the Python SDK's, on 127.0.0.1. It needs Linux's /proc."""

import asyncio
import itertools
import os
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from peers import TRANSPORTS, Seller, our_seller, running, sdk_seller
from steps import PRODUCTS, StepError, example_request, expect
from wire import Connection

SDK = "9.3.0"
CONNECTIONS = 64
SECONDS = 30
PATIENCE_SECONDS = 60
KINDS = list(itertools.product(TRANSPORTS, ("3.0", "3.1", "3.2")))

# Memory is flat if its peak in the last third is no further above its peak in the first.
MAX_GROWTH = 1.1


@dataclass
class Run:
    latencies: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    resident_mib: list[float] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0

    def memory(self) -> tuple[float, float]:
        third = SECONDS // 3
        return max(self.resident_mib[:third]), max(self.resident_mib[-third:])

    def row(self) -> str:
        calls, (early, late) = max(len(self.latencies), 1), self.memory()
        slow = sorted(self.latencies or [0.0])[calls * 99 // 100]
        return (
            f"{len(self.latencies)} | {len(self.errors)} | {calls / self.seconds:.0f}"
            f" | {self.cpu_seconds / calls * 1000:.2f} | {slow * 1000:.0f}"
            f" | {early:.1f} | {late:.1f}"
        )


async def shop(seller: Seller, kind: tuple[str, str], until: float, run: Run) -> None:
    """Goes from brief to buy until the time is up. It repeats one key, so the buys do not grow."""
    transport, release = kind
    envelope = {"adcp_major_version": 3} if release == "3.0" else {"adcp_version": release}
    brief, buy, query = (
        {**example_request(tool), **envelope}
        for tool in ("get_products", "create_media_buy", "get_media_buys")
    )
    buy["idempotency_key"] = str(uuid.uuid4())
    connection = Connection(transport, seller.urls[transport])

    async def call(tool: str, request: dict[str, object], member: str) -> object:
        started = time.monotonic()
        payload = await connection.call(tool, request)
        run.latencies.append(time.monotonic() - started)
        if tool == "create_media_buy":
            status = payload["status" if release == "3.0" else "media_buy_status"]
            expect("the status", status, "active")
        found = payload[member]
        return len(found) if isinstance(found, list) else found

    try:
        async with asyncio.timeout(max(until - time.monotonic(), 0) + PATIENCE_SECONDS):
            await connection.open()
            # The SDK refuses 3.1 requests until someone has asked for its capabilities.
            await connection.call("get_adcp_capabilities", {})
            while True:
                expect("the products", await call("get_products", brief, "products"), len(PRODUCTS))
                bought = [await call("create_media_buy", buy, "media_buy_id")]
                expect("the replayed buy", bought, query.setdefault("media_buy_ids", bought))
                expect("the buys", await call("get_media_buys", query, "media_buys"), 1)
                if time.monotonic() >= until:
                    break
            connection.writer.close()
    except (StepError, LookupError, ValueError, OSError, EOFError) as error:
        run.errors.append(f"{transport} at {release}: {error!r}")


def usage(seller: Seller) -> tuple[float, float]:
    """The CPU seconds that the process has used, and its resident memory in MiB."""
    fields = Path(f"/proc/{seller.pid}/stat").read_text().rsplit(")", 1)[1].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 2**20


async def warm_up(seller: Seller) -> None:
    run = Run()
    for kind in KINDS:
        await shop(seller, kind, 0, run)
    if run.errors:
        sys.exit("\n".join(run.errors))


async def measure(seller: Seller) -> Run:
    run, started, (cpu_before, _) = Run(), time.monotonic(), usage(seller)
    async with asyncio.TaskGroup() as group:
        for kind in itertools.islice(itertools.cycle(KINDS), CONNECTIONS):
            group.create_task(shop(seller, kind, started + SECONDS, run))
        for second in range(1, SECONDS + 1):
            await asyncio.sleep(started + second - time.monotonic())
            run.resident_mib.append(usage(seller)[1])
    run.seconds, run.cpu_seconds = time.monotonic() - started, usage(seller)[0] - cpu_before
    return run


def main() -> int:
    commands = {"adcp-agent": our_seller("release"), f"Python SDK {SDK}": sdk_seller(SDK)}
    with ExitStack() as stack:
        sellers = {name: stack.enter_context(running(line)) for name, line in commands.items()}
        for seller in sellers.values():
            asyncio.run(warm_up(seller))
        runs = {name: asyncio.run(measure(seller)) for name, seller in sellers.items()}

    print("| Server | Calls | Errors | Calls/s | CPU ms/call | p99 ms | Early MiB | Late MiB |")
    print("|---" * 8 + "|")
    for name, run in runs.items():
        print(f"| {name} | {run.row()} |")
    errors = [f"{name}: {error}" for name, run in runs.items() for error in run.errors]
    early, late = runs["adcp-agent"].memory()
    if late > early * MAX_GROWTH:
        errors.append("adcp-agent: memory grew")
    print(*errors, sep="\n", file=sys.stderr)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
