#!/usr/bin/env python3
"""Tries the example seller's limits, then loads it and the Python SDK's seller, all on 127.0.0.1.

It needs Linux's /proc.
"""

import argparse
import asyncio
import itertools
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from peers import TRANSPORTS, Seller, announced_urls, our_seller, running, sdk_seller, stopping
from steps import PRODUCTS, StepError, example_request, expect
from wire import RELEASES, Connection, envelope_of

SDK = "9.3.0"
CONNECTIONS = 64
SECONDS = 30
PATIENCE_SECONDS = 60
KINDS = list(itertools.product(TRANSPORTS, RELEASES))

# Memory is flat if its peak in the last third is no further above its peak in the first.
MAX_GROWTH = 1.1

BODIES, BODY_BYTES = 300, 4 << 20
SILENT_CONNECTIONS = 1100
MAX_RESIDENT_MB = 400
# For a new caller's small call, and for a stop.
PROMPT_SECONDS = 1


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
    brief, buy, query = (
        {**example_request(tool), **envelope_of(release)}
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


@asynccontextmanager
async def stalled(seller: Seller, count: int, sent: bytes) -> AsyncIterator[None]:
    """Holds connections that send these bytes and no more."""
    url = urlsplit(seller.urls["mcp"])
    writers: list[asyncio.StreamWriter] = []

    async def stall() -> None:
        _, writer = await asyncio.open_connection(url.hostname, url.port)
        writers.append(writer)
        # The seller may close a connection that it has refused.
        with suppress(ConnectionError):
            for start in range(0, len(sent), 1 << 16):
                writer.write(sent[start : start + (1 << 16)])
                await writer.drain()

    try:
        await asyncio.gather(*(stall() for _ in range(count)))
        yield
    finally:
        for writer in writers:
            writer.transport.abort()


def unfinished(length: int) -> bytes:
    """A request that lacks the last byte of its body."""
    head = "POST /mcp HTTP/1.1\r\nhost: load\r\ncontent-type: application/json\r\n"
    return f"{head}content-length: {length}\r\n\r\n".encode() + b" " * (length - 1)


async def call_anew(seller: Seller, transport: str, **members: object) -> float:
    """The seconds that a new caller takes to connect and get the products."""
    started, connection = time.monotonic(), Connection(transport, seller.urls[transport])
    await connection.open()
    try:
        reply = await connection.call("get_products", example_request("get_products") | members)
    finally:
        connection.writer.close()
    expect("the products", len(reply["products"]), len(PRODUCTS))
    return time.monotonic() - started


async def small_call(seller: Seller) -> float:
    return max([await call_anew(seller, transport) for transport in TRANSPORTS])


@dataclass(frozen=True)
class Trial:
    """An example seller with default limits, which one measurement has to itself."""

    seller: Seller
    process: subprocess.Popen[bytes]

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.seller.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def fresh_trial(profile: str) -> Iterator[Trial]:
    with tempfile.NamedTemporaryFile() as output:
        process = subprocess.Popen(our_seller(profile), stdout=output, stderr=output)
        with stopping(process):
            log = Path(output.name)
            yield Trial(Seller(process.pid, announced_urls(process, log), log), process)


async def at_rest(trial: Trial) -> float:
    return await small_call(trial.seller)


async def beside_unfinished_bodies(trial: Trial) -> float:
    async with stalled(trial.seller, BODIES, unfinished(BODY_BYTES)):
        slowest = await small_call(trial.seller)
        # By then the seller has also read what the system had buffered.
        await asyncio.sleep(2)
        return max(slowest, await small_call(trial.seller))


async def beside_silent_connections(trial: Trial) -> float:
    async with stalled(trial.seller, SILENT_CONNECTIONS, b""):
        return await small_call(trial.seller)


def large_call(seller: Seller, transport: str) -> None:
    dense = {"items": [{"n": number} for number in range(70_000)]}
    asyncio.run(call_anew(seller, transport, context=dense))


async def beside_large_requests(trial: Trial) -> float:
    slowest = 0.0
    # In this process their JSON would hold up the small calls that are being timed.
    with ProcessPoolExecutor(len(TRANSPORTS)) as pool:
        large = [pool.submit(large_call, trial.seller, transport) for transport in TRANSPORTS]
        try:
            while not all(call.done() for call in large):
                slowest = max(slowest, await small_call(trial.seller))
        except BaseException:
            # The pool waits for its calls, which a seller that hangs would never answer.
            trial.process.kill()
            raise
    for call in large:
        call.result()
    return slowest


async def stop_without_a_call(trial: Trial) -> float:
    seller = trial.seller
    async with stalled(seller, 1, b""), stalled(seller, 1, b"P"), stalled(seller, 1, unfinished(9)):
        # Once this is answered, the seller has read what the others sent.
        await small_call(seller)
        started = time.monotonic()
        trial.process.send_signal(signal.SIGTERM)
        while trial.process.poll() is None:
            await asyncio.sleep(0.001)
        expect("the exit status", trial.process.returncode, 0)
        return time.monotonic() - started


Measurement = Callable[[Trial], Awaitable[float]]
MEASUREMENTS: dict[str, Measurement] = {
    "A small call": at_rest,
    f"A small call beside {BODIES} unfinished 4 MiB bodies": beside_unfinished_bodies,
    f"A small call beside {SILENT_CONNECTIONS:,} silent connections": beside_silent_connections,
    "A small call beside two 1 MB requests": beside_large_requests,
    "A stop beside three stalled connections": stop_without_a_call,
}


async def take(measurement: Measurement, trial: Trial) -> tuple[float, float]:
    """The seconds that a measurement finds, and the seller's peak memory in MB."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        await small_call(trial.seller)
        before = trial.peak_mb()
        seconds = await measurement(trial)
    return seconds, trial.peak_mb() if trial.process.returncode is None else before


def try_limits(profile: str) -> list[str]:
    """Prints each measurement, and gives the faults."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    errors = []
    print("| Measurement | Slowest ms | Peak MB |\n|---|---|---|")
    for name, measurement in MEASUREMENTS.items():
        try:
            with fresh_trial(profile) as trial:
                seconds, peak = asyncio.run(take(measurement, trial))
        except (StepError, LookupError, ValueError, OSError, EOFError) as error:
            errors.append(f"{name}: {error!r}")
            continue
        print(f"| {name} | {seconds * 1000:.0f} | {peak:.0f} |", flush=True)
        if seconds > PROMPT_SECONDS or peak > MAX_RESIDENT_MB:
            errors.append(f"{name}: over {PROMPT_SECONDS} s or {MAX_RESIDENT_MB} MB")
    return errors


def compare(profile: str) -> list[str]:
    """Prints how each seller bears the load, and gives the faults."""
    commands = {"adcp-agent": our_seller(profile), f"Python SDK {SDK}": sdk_seller(SDK)}
    with ExitStack() as stack:
        sellers = {name: stack.enter_context(running(line)) for name, line in commands.items()}
        for seller in sellers.values():
            asyncio.run(warm_up(seller))
        runs = {name: asyncio.run(measure(seller)) for name, seller in sellers.items()}

    print("\n| Server | Calls | Errors | Calls/s | CPU ms/call | p99 ms | Early MiB | Late MiB |")
    print("|---" * 8 + "|")
    for name, run in runs.items():
        print(f"| {name} | {run.row()} |")
    errors = [f"{name}: {error}" for name, run in runs.items() for error in run.errors]
    early, late = runs["adcp-agent"].memory()
    if late > early * MAX_GROWTH:
        errors.append("adcp-agent: memory grew")
    return errors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limits", action="store_true", help="only try the limits")
    parser.add_argument("--profile", choices=("release", "debug"), default="release")
    arguments = parser.parse_args()
    errors = try_limits(arguments.profile)
    if not arguments.limits:
        errors += compare(arguments.profile)
    print(*errors, sep="\n", file=sys.stderr)
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
