#!/usr/bin/env python3
"""Kills two example sellers on one store at random moments, under buyers that retry, and then
audits every key, task and webhook. All of it is on 127.0.0.1."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import audit
from audit import Audit, Faults, Purchase
from catalogue import Json
from inbox import Inbox
from peers import TRANSPORTS, example
from replicas import KilledError, Replica
from steps import StepError, example_request
from wire import RELEASES

BUYERS = 12
ACCOUNTS = 3
# A seller lives for up to so many answers and then seconds, so a slow machine tests as much.
LIFE_ANSWERS, LIFE_SECONDS = 40, 0.3
# A delivery that is cut short waits out a lease of 30 seconds, and then may be refused.
PATIENCE_SECONDS = 120
CONTROL_PATIENCE_SECONDS = 5

# A run in which one of these never happened has shown too little.
EVIDENCE = ["calls cut short", "in-flight answers", "takeovers", "replays", "deliveries refused"]
# Rarer, so only a long run must have them.
LONG_RUN_KILLS = 100
LONG_RUN_EVIDENCE = [
    "takeovers that found the buy made",
    "takeovers that made the buy",
    "replays in another release",
    "deliveries cut short",
]
# Kills land by luck, so a run that lacks evidence goes on, up to this many times as long.
MAX_OVERTIME = 5
# Deployments that are wrong, and what the audit must find in them.
CONTROLS = {
    "separate": [audit.BOUGHT_TWICE, audit.ANSWER_CHANGED, audit.TASK_STRAY, audit.WEBHOOK_CHANGED],
    "memory": [audit.BUY_LOST, audit.TASK_LOST, audit.TASK_WRONG, audit.WEBHOOK_LOST],
}


@dataclass
class Market:
    replicas: list[Replica]
    inbox: Inbox
    counts: Counter[str]
    kills: int
    evidence: list[str]
    purchases: list[Purchase] = field(default_factory=list)
    faults: Faults = field(default_factory=lambda: defaultdict(set))

    def unseen(self) -> list[str]:
        return [name for name in self.evidence if not self.counts[name]]

    def is_open(self) -> bool:
        return self.counts["kills"] < self.kills * (MAX_OVERTIME if self.unseen() else 1)

    async def kill_again_and_again(self, replica: Replica, random: Random) -> None:
        """Each replica has its own killer, so sometimes both are down."""
        while True:
            last = replica.answers + random.randrange(LIFE_ANSWERS)
            while self.is_open() and replica.answers < last:
                await asyncio.sleep(0.01)
            await asyncio.sleep(random.uniform(0, LIFE_SECONDS))
            if not self.is_open():
                return
            if replica.process and replica.process.poll() is not None:
                raise StepError("a seller ended by itself")
            self.counts["kills"] += 1
            replica.kill()
            await replica.start()


@dataclass
class Buyer:
    market: Market
    release: str
    random: Random

    async def shop(self) -> None:
        while self.market.is_open():
            purchase = self.new_purchase()
            self.market.purchases.append(purchase)
            async with asyncio.timeout(PATIENCE_SECONDS):
                if self.random.random() < 0.15:
                    self.market.counts["keys raced"] += 1
                    await asyncio.gather(self.insist(purchase), self.insist(purchase))
                else:
                    await self.insist_alone(purchase)
                # As a buyer would that crashed before it had saved the answer.
                if self.random.random() < 0.2:
                    await self.insist(purchase)
                if purchase.task_id:
                    await self.poll(purchase)

    def new_purchase(self) -> Purchase:
        random, request = self.random, example_request("create_media_buy")
        key = str(uuid.UUID(int=random.getrandbits(128), version=4))
        needs_approval = random.random() < 0.4
        request["idempotency_key"] = key
        request["account"]["operator"] = f"agency-{random.randrange(ACCOUNTS)}.example"
        # The books keep a package's `context`, which leads from each buy back to its key.
        request["packages"][0].update(
            product_id="gear-reviews",
            budget=random.randrange(1, 10_000) + 10_000 * needs_approval,
            context={"key": key},
        )
        if random.random() < 0.8:
            hook = {"url": f"{self.market.inbox.url}/{key}", "operation_id": key}
            request["push_notification_config"] = hook
        return Purchase(key, self.release, request, needs_approval)

    async def insist_alone(self, purchase: Purchase) -> None:
        """With no other call under way, only a dead seller can hold a key that is in flight."""
        if "IDEMPOTENCY_IN_FLIGHT" in await self.insist(purchase):
            was_made = purchase.answers[0][1].get("replayed")
            outcome = "found the buy made" if was_made else "made the buy"
            self.market.counts.update(["takeovers", f"takeovers that {outcome}"])

    async def insist(self, purchase: Purchase) -> set[str]:
        """Sends a key until it is answered, and gives the codes that it met on the way."""
        counts, codes = self.market.counts, set[str]()
        is_retry = bool(purchase.answers)
        while True:
            is_other = is_retry and self.random.random() < 0.4
            release = self.random.choice(RELEASES) if is_other else self.release
            answer = await self.call(release, "create_media_buy", purchase.request)
            if answer and "adcp_error" not in answer:
                purchase.answers.append((release, answer))
                if answer.get("replayed"):
                    counts["replays"] += 1
                    counts["replays in another release"] += release != self.release
                return codes
            if answer:
                codes.add(code := answer["adcp_error"]["code"])
                if code == "IDEMPOTENCY_IN_FLIGHT":
                    counts["in-flight answers"] += 1
                elif code == "SERVICE_UNAVAILABLE":
                    counts[f"unavailable in {release}"] += 1
                else:
                    raise StepError(f"{purchase.key} was refused in {release}: {answer}")
            is_retry = True
            await asyncio.sleep(self.random.uniform(0.02, 0.4))

    async def poll(self, purchase: Purchase) -> None:
        """A task must be known to either replica as soon as it is acknowledged."""
        answer = await self.call(self.release, "get_task_status", {"task_id": purchase.task_id})
        if answer and answer.get("adcp_error", {}).get("code") == "REFERENCE_NOT_FOUND":
            self.market.faults[audit.TASK_LOST].add(purchase.key)

    async def call(self, release: str, tool: str, request: Json) -> Json | None:
        while not (serving := [replica for replica in self.market.replicas if replica.urls]):
            await asyncio.sleep(0.02)
        replica, transport = self.random.choice(serving), self.random.choice(TRANSPORTS)
        try:
            return await replica.call(transport, release, tool, request)
        except KilledError as killed:
            self.market.counts["calls cut short"] += killed.was_sent and tool == "create_media_buy"
            return None


def store_flags(store: str, folder: Path, replica: int) -> list[str]:
    match store:
        case "sqlite":
            return ["--store", f"sqlite:{folder / 'shop.db'}"]
        case "separate":
            return ["--store", f"sqlite:{folder / f'shop-{replica}.db'}"]
        case "postgres":
            url = os.environ.get("ADCP_POSTGRES_URL")
            return ["--store", url or sys.exit("Run this under agent/tests/with-postgres.sh.")]
    return []


async def trade(store: str, kills: int, seed: int, folder: Path) -> Market:
    # A copy, so that a build during the run does not change the seller.
    seller = shutil.copy(example("seller"), folder)
    flags = ["--port", "0", "--lease", "1", "--allow-loopback-webhooks"]
    replicas = [
        Replica([seller, *flags, *store_flags(store, folder, index)], folder / str(index))
        for index in range(2)
    ]
    random, counts = Random(seed), Counter[str]()

    def fork() -> Random:
        return Random(random.getrandbits(64))

    evidence = [] if store in CONTROLS else EVIDENCE + LONG_RUN_EVIDENCE * (kills >= LONG_RUN_KILLS)
    market = Market(replicas, Inbox(fork(), counts), counts, kills, evidence)
    server = await market.inbox.listen()
    try:
        await asyncio.gather(*(replica.start() for replica in replicas))
        if await audit.books(replicas[0]):
            raise StepError("the store is not empty")
        async with asyncio.TaskGroup() as group:
            for replica in replicas:
                group.create_task(market.kill_again_and_again(replica, fork()))
            for index in range(BUYERS):
                group.create_task(Buyer(market, RELEASES[index % len(RELEASES)], fork()).shop())
        patience = CONTROL_PATIENCE_SECONDS if store in CONTROLS else PATIENCE_SECONDS
        await Audit(replicas, market.purchases, market.inbox, market.faults, fork()).run(patience)
    finally:
        server.close()
        for replica in replicas:
            replica.kill()
            for line in replica.complaints()[:10]:
                print(f"LOG {line}", file=sys.stderr)
    return market


def report(market: Market, store: str) -> bool:
    """Prints the figures, and gives whether the run shows what it should."""
    counts, purchases = market.counts, market.purchases
    counts["keys"] = len(purchases)
    counts["tasks"] = sum(bool(purchase.task_id) for purchase in purchases)
    counts["webhooks due"] = sum(purchase.is_webhook_due for purchase in purchases)
    counts["webhooks accepted"] = len(market.inbox.accepted)
    for name, count in sorted(counts.items()):
        print(f"{count:7} {name}")
    for fault, subjects in market.faults.items():
        verdict = "FOUND" if store in CONTROLS else "FAIL"
        print(f"{verdict} {fault}: {len(subjects)} times, such as {min(subjects)}")
    missing = market.unseen() + [
        each for each in CONTROLS.get(store, []) if each not in market.faults
    ]
    for name in missing:
        print(f"FAIL never seen: {name}")
    return not missing and (store in CONTROLS or not market.faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "store",
        choices=["sqlite", "postgres", *CONTROLS],
        help="`separate` and `memory` are wrong deployments, which pass if the audit finds them so",
    )
    parser.add_argument("--kills", type=int, default=LONG_RUN_KILLS)
    parser.add_argument("--seed", type=int, default=1, help="fixes the choices, not the timing")
    arguments = parser.parse_args()
    if arguments.kills < 1:
        parser.error("--kills takes 1 or more")
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        market = asyncio.run(trade(arguments.store, arguments.kills, arguments.seed, Path(folder)))
    print(f"{arguments.store}, seed {arguments.seed}, {time.monotonic() - started:.0f} s")
    return not report(market, arguments.store)


if __name__ == "__main__":
    sys.exit(main())
