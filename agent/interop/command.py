#!/usr/bin/env python3
"""Buys with `adcp-rs call` from the example seller and from a Python SDK seller, on 127.0.0.1."""

import argparse
import json
import os
import pty
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from catalogue import Json
from matrix import SDKS
from peers import (
    PEER_ENVIRONMENT,
    TRANSPORTS,
    Seller,
    command_binary,
    our_seller,
    running,
    sdk_seller,
)
from steps import StepError, buy_for_approval, example_request, expect, reference_to

LIMIT_SECONDS = 300


@dataclass
class Terminal:
    """A user at a terminal, who calls one seller and keeps files in one folder."""

    transport: str
    url: str
    release: str
    folder: Path
    notes: str = ""
    request: Json = field(default_factory=dict)
    buy_id: str = ""

    def call(self, *arguments: str) -> Json:
        """Nothing is ever typed, so a command that reads its standard input fails by the limit."""
        command = [str(command_binary()), "call", "--transport", self.transport, self.url]
        environment = {**PEER_ENVIRONMENT}
        environment.pop("ADCP_TOKEN", None)
        keyboard, terminal = pty.openpty()
        try:
            ended = subprocess.run(
                [*command, *arguments],
                stdin=terminal,
                capture_output=True,
                text=True,
                cwd=self.folder,
                env=environment,
                timeout=LIMIT_SECONDS,
                check=False,
            )
        finally:
            os.close(keyboard)
            os.close(terminal)
        self.notes = ended.stderr
        expect(f"the exit status, after {ended.stderr!r}", ended.returncode, 0)
        printed: Json = json.loads(ended.stdout)
        return printed

    def save(self, name: str, contents: Json) -> str:
        (self.folder / name).write_text(json.dumps(contents))
        return name

    def send(self, tool: str, request: Json, *flags: str) -> Json:
        return self.call(tool, self.save("request.json", request), *flags)

    def budgets(self) -> Json:
        """Every buy that the seller has, by its id."""
        request = {"account": example_request("create_media_buy")["account"]}
        buys = self.send("get_media_buys", request)["data"]["media_buys"]
        return {buy["media_buy_id"]: buy["total_budget"] for buy in buys}


def survey(terminal: Terminal) -> None:
    shown = terminal.call("--json")
    expect("the release", shown["negotiated"], terminal.release)
    expect("whether it sells", "create_media_buy" in shown["tools"], True)
    protocols = terminal.call("get_adcp_capabilities")["data"]["supported_protocols"]
    expect("the protocols", protocols, ["media_buy"])


def dry_run(terminal: Terminal) -> None:
    listed = terminal.send("get_products", example_request("get_products"))
    product = next(
        each for each in listed["data"]["products"] if each["product_id"] == "route-pages"
    )
    terminal.save("products.json", listed)
    request = {**example_request("create_media_buy"), "idempotency_key": str(uuid.uuid4())}
    request["packages"][0]["format_option_refs"] = [reference_to(product["format_options"][0])]
    terminal.request, before = request, terminal.budgets()
    shown = terminal.send("create_media_buy", request, "--products=products.json", "--dry-run")
    expect("the release", shown.get("adcp_version", "3.0"), terminal.release)
    expect("the buys", terminal.budgets(), before)


def buy(terminal: Terminal) -> None:
    before = terminal.budgets()
    result = terminal.send("create_media_buy", terminal.request, "--products=products.json")
    said = terminal.notes.splitlines()[0]
    expect("the first note", said, f"sending create_media_buy in {terminal.release}")
    terminal.buy_id = result["data"]["media_buy_id"]
    expect("whether the buy is new", terminal.buy_id in before, False)
    budget = terminal.request["packages"][0]["budget"]
    expect("the buys", terminal.budgets(), {**before, terminal.buy_id: budget})


def repeat(terminal: Terminal) -> None:
    before, flags = terminal.budgets(), ["--products=products.json"]
    flags.append(f"--wire-version={terminal.release}")
    result = terminal.send("create_media_buy", terminal.request, *flags)
    expect("the buy", result["data"]["media_buy_id"], terminal.buy_id)
    expect("the buys", terminal.budgets(), before)


def task(terminal: Terminal) -> None:
    """Only the example seller holds a buy for approval."""
    request = buy_for_approval()
    (package,) = request["packages"]
    before = terminal.budgets()
    held = terminal.send("create_media_buy", request)
    expect("the status", held["status"], "submitted")
    ended = terminal.call("--resume", terminal.save("held.json", held), f"--wait={LIMIT_SECONDS}")
    bought = {ended["data"]["media_buy_id"]: package["budget"]}
    expect("the buys", terminal.budgets(), {**before, **bought})


Step = Callable[[Terminal], None]
STEPS: list[Step] = [survey, dry_run, buy, repeat, task]


def sellers(sdks: list[str]) -> Iterator[tuple[str, str, Seller, list[Step]]]:
    """Each seller's name and newest release, and the steps for it. It runs until the next."""
    with running(our_seller()) as seller:
        yield "Example", "3.2", seller, STEPS
    for sdk in sdks:
        with running(sdk_seller(sdk)) as seller:
            yield f"SDK {sdk}", SDKS[sdk][0], seller, STEPS[:-1]


def passes(step: Step, terminal: Terminal, seller: Seller) -> bool:
    try:
        step(terminal)
    except (StepError, LookupError, TypeError, ValueError, subprocess.TimeoutExpired) as failure:
        print(f"{step.__name__}: {failure!r}\n{seller.log.read_text()[-600:]}", file=sys.stderr)
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdk", action="append", choices=SDKS, help="run only this version")
    sdks = parser.parse_args().sdk or list(SDKS)
    heads = ["Seller", "Release", "Transport", *(step.__name__ for step in STEPS)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    has_failed = False
    for name, release, seller, steps in sellers(sdks):
        for transport in TRANSPORTS:
            with tempfile.TemporaryDirectory() as folder:
                terminal = Terminal(transport, seller.urls[transport], release, Path(folder))
                marks = ["pass" if passes(step, terminal, seller) else "FAIL" for step in steps]
            has_failed |= "FAIL" in marks
            marks += [""] * (len(STEPS) - len(steps))
            print(f"| {' | '.join([name, release, transport, *marks])} |", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
