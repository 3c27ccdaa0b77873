"""Holds what buyers were told against the sellers' own books, tasks and webhooks."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from catalogue import Json
from inbox import Inbox
from peers import TRANSPORTS
from replicas import Replica
from steps import StepError
from wire import RELEASES

AUDITORS = 4

BOUGHT_TWICE = "a key bought twice"
BUY_LOST = "an acknowledged buy is lost"
BUY_WRONG = "a buy is not the one that was asked for and acknowledged"
ANSWER_CHANGED = "a key has two answers"
TASK_LOST = "an acknowledged task is lost"
TASK_WRONG = "a task did not complete with its buy, alike at both replicas"
TASK_STRAY = "a task belongs to no answer"
WEBHOOK_LOST = "a due webhook did not arrive"
WEBHOOK_WRONG = "a webhook was not due, or does not report its task's buy"
WEBHOOK_CHANGED = "a task's end was sent as two different bodies"

# The keys or ids that show each kind of fault.
Faults = defaultdict[str, set[str]]


@dataclass
class Purchase:
    """One key, and each successful answer to it with the release of that call."""

    key: str
    release: str
    request: Json
    needs_approval: bool
    answers: list[tuple[str, Json]] = field(default_factory=list)

    @property
    def task_id(self) -> str | None:
        return self.answers[0][1].get("task_id")

    @property
    def is_webhook_due(self) -> bool:
        return self.needs_approval and "push_notification_config" in self.request


def gist(buy: Json) -> tuple[object, ...]:
    """What every release says alike, in an answer, a task's result and the books."""
    packages = ((each["package_id"], each["budget"]) for each in buy.get("packages", []))
    return buy.get("task_id"), buy.get("media_buy_id"), buy.get("confirmed_at"), *packages


async def all_pages(replica: Replica, tool: str, member: str, request: Json) -> list[Json]:
    items: list[Json] = []
    paging: Json = {"max_results": 100}
    while True:
        page = await replica.call("mcp", "3.2", tool, {**request, "pagination": paging})
        if member not in page:
            raise StepError(page)
        items += page[member]
        if not page["pagination"]["has_more"]:
            return items
        paging["cursor"] = page["pagination"]["cursor"]


async def books(replica: Replica) -> dict[str, list[Json]]:
    """Every buy of every account and status, by the key in its package's `context`."""
    by_key = defaultdict(list)
    for buy in await all_pages(replica, "get_media_buys", "media_buys", {}):
        by_key[buy["packages"][0].get("context", {}).get("key")].append(buy)
    return by_key


@dataclass
class Audit:
    replicas: list[Replica]
    purchases: list[Purchase]
    inbox: Inbox
    faults: Faults
    random: Random

    async def run(self, patience: float) -> None:
        await self.settle(time.monotonic() + patience)
        # These are read first, since a replay at a seller that had lost its key would buy again.
        shelves = [await books(replica) for replica in self.replicas]
        keys = {purchase.key for purchase in self.purchases}
        for key in {key for shelf in shelves for key in shelf} - keys:
            self.faults[BUY_WRONG].add(str(key))
        waiting = iter(self.purchases)
        await asyncio.gather(*(self.audit_each(waiting, shelves) for _ in range(AUDITORS)))

        acknowledged = {purchase.task_id for purchase in self.purchases}
        for replica, shelf in zip(self.replicas, shelves, strict=True):
            for task in await all_pages(replica, "list_tasks", "tasks", {}):
                self.require(task["task_id"] in acknowledged, TASK_STRAY, task["task_id"])
            for key, buys in (await books(replica)).items():
                self.require(len(buys) <= len(shelf.get(key, [])), BOUGHT_TWICE, key)

    async def settle(self, deadline: float) -> None:
        """Waits, without retrying any key, for the sellers to finish what they owe."""
        due = {purchase.key for purchase in self.purchases if purchase.is_webhook_due}
        query = {"filters": {"status": "submitted"}}
        while time.monotonic() < deadline and (
            due - self.inbox.accepted
            or await all_pages(self.replicas[0], "list_tasks", "tasks", query)
        ):
            await asyncio.sleep(0.25)

    async def audit_each(
        self, purchases: Iterator[Purchase], shelves: list[dict[str, list[Json]]]
    ) -> None:
        for purchase in purchases:
            buy = self.check_books(purchase, [shelf.get(purchase.key, []) for shelf in shelves])
            if purchase.task_id:
                await self.check_task(purchase, buy)
            self.check_webhooks(purchase, buy)
            await self.check_answers(purchase)

    def check_books(self, purchase: Purchase, listings: list[list[Json]]) -> Json:
        """Gives the key's buy, or nothing."""
        key, buys = purchase.key, [buy for listing in listings for buy in listing]
        self.require(all(listings), BUY_LOST, key)
        is_one = all(len(listing) <= 1 for listing in listings) and len(set(map(gist, buys))) <= 1
        self.require(is_one, BOUGHT_TWICE, key)
        for buy in buys:
            is_right = (
                buy["total_budget"] == purchase.request["packages"][0]["budget"]
                and (buy["status"], buy["revision"]) == ("active", 1)
                and bool(purchase.task_id) == purchase.needs_approval
                and (purchase.needs_approval or gist(buy) == gist(purchase.answers[0][1]))
            )
            self.require(is_right, BUY_WRONG, key)
        return buys[0] if buys else {}

    async def check_task(self, purchase: Purchase, buy: Json) -> None:
        release, transport = self.random.choice(RELEASES), self.random.choice(TRANSPORTS)
        query = {"task_id": purchase.task_id, "include_result": True}
        first, second = [
            await replica.call(transport, release, "get_task_status", query)
            for replica in self.replicas
        ]
        self.require("task_id" in first and "task_id" in second, TASK_LOST, purchase.key)
        has_bought = first.get("status") == "completed" and gist(first["result"]) == gist(buy)
        self.require(has_bought and first == second, TASK_WRONG, purchase.key)

    def check_webhooks(self, purchase: Purchase, buy: Json) -> None:
        key, bodies = purchase.key, set(self.inbox.bodies.get(purchase.key, []))
        self.require(key in self.inbox.accepted or not purchase.is_webhook_due, WEBHOOK_LOST, key)
        # The example's tasks change once, so each has one event.
        self.require(len(bodies) <= 1, WEBHOOK_CHANGED, key)
        for event in map(json.loads, bodies):
            said = event["task_id"], event["status"], gist(event["result"])
            is_right = said == (purchase.task_id, "completed", gist(buy))
            self.require(purchase.is_webhook_due and is_right, WEBHOOK_WRONG, key)

    async def check_answers(self, purchase: Purchase) -> None:
        """Asks each replica once more. Answers of one release must agree in every member."""
        releases = self.random.sample([purchase.release, self.random.choice(RELEASES)], 2)
        for replica, release in zip(self.replicas, releases, strict=True):
            transport = self.random.choice(TRANSPORTS)
            answer = await replica.call(transport, release, "create_media_buy", purchase.request)
            self.require(answer.get("replayed") is True, ANSWER_CHANGED, purchase.key)
            purchase.answers.append((release, answer))
        firsts: dict[str, Json] = {}
        for release, answer in purchase.answers:
            whole = {**answer, "replayed": None}
            is_same = gist(answer) == gist(purchase.answers[0][1])
            is_same &= firsts.setdefault(release, whole) == whole
            self.require(is_same, ANSWER_CHANGED, purchase.key)

    def require(self, holds: bool, fault: str, subject: str) -> None:
        if not holds:
            self.faults[fault].add(subject)
