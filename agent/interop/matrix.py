#!/usr/bin/env python3
"""Runs each Python SDK as a buyer at our seller and as a seller to our buyer, on 127.0.0.1."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from buyers import Buyer, Route, our_buyer, sdk_buyer
from exceptions import EXCEPTIONS, STRAY_MEMBERS, Cell
from peers import TRANSPORTS, Seller, our_seller, python_with, running, sdk_seller
from steps import STEPS, StepError, Visit

# The first release of each is the one that negotiation must reach unaided.
SDKS = {
    "5.6.0": ["3.0"],
    "6.6.0": ["3.1", "3.0"],
    "7.0.3": ["3.1", "3.0"],
    "9.3.0": ["3.2", "3.1", "3.0"],
}


@dataclass(frozen=True)
class Verdict:
    cell: Cell
    mark: str
    evidence: str = ""


def judge(cell: Cell, error: str | None) -> Verdict:
    """A listed exception excuses only its own error, and fails once that is gone."""
    known = next((known for known in EXCEPTIONS if known.covers(cell)), None)
    if error is None:
        stale = Verdict(cell, "FAIL", "it passes, but is listed as an exception")
        return stale if known else Verdict(cell, "pass")
    if known and known.evidence in error:
        return Verdict(cell, known.mark, f"{known.cause}\n    {error}")
    return Verdict(cell, "FAIL", error)


def attempt(step: Callable[[Visit], None], visit: Visit) -> str | None:
    """What went wrong in a step, if anything did."""
    try:
        step(visit)
    except StepError as failure:
        return str(failure)
    except (LookupError, TypeError) as failure:
        return f"the answer, or an earlier one, lacks something: {failure!r}"
    return None


def visit_all(sdk: str, role: str, buyer: Buyer, seller: Seller) -> Iterator[Verdict]:
    for release in SDKS[sdk]:
        ceiling = None if release == SDKS[sdk][0] else release
        for transport in TRANSPORTS:
            visit = Visit(buyer, Route(transport, seller.urls[transport], ceiling), release)
            for step in STEPS:
                logged = seller.log.stat().st_size
                error = attempt(step, visit)
                if error:
                    error += seller.log.read_bytes()[logged:][-600:].decode(errors="replace")
                yield judge(Cell(sdk, role, release, transport, step.__name__), error)


def as_buyer(sdk: str) -> list[Verdict]:
    with running(our_seller()) as seller, sdk_buyer(sdk) as buyer:
        return list(visit_all(sdk, "buyer", buyer, seller))


def as_seller(sdk: str) -> list[Verdict]:
    with running(sdk_seller(sdk)) as seller, our_buyer(STRAY_MEMBERS.get(sdk)) as buyer:
        return list(visit_all(sdk, "seller", buyer, seller))


def print_report(verdicts: list[Verdict], steps: list[Callable[[Visit], None]]) -> None:
    heads = ["SDK", "As", "Release", "Transport", *(step.__name__ for step in steps)]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for start in range(0, len(verdicts), len(steps)):
        row = verdicts[start : start + len(steps)]
        print(f"| {' | '.join([*row[0].cell[:-1], *(verdict.mark for verdict in row)])} |")
    for verdict in verdicts:
        if verdict.evidence:
            print(f"\n{verdict.mark}: {' '.join(verdict.cell)}\n    {verdict.evidence[:1500]}")
    marks = Counter(verdict.mark for verdict in verdicts)
    print("\nCells:", ", ".join(f"{count} {mark}" for mark, count in marks.most_common()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sdk", action="append", choices=SDKS, help="run only this version")
    verdicts = []
    with ThreadPoolExecutor() as pool:
        for sdk in parser.parse_args().sdk or SDKS:
            python_with(f"adcp=={sdk}")
            for run in [pool.submit(role, sdk) for role in (as_buyer, as_seller)]:
                verdicts += run.result()
    print_report(verdicts, STEPS)
    return any(verdict.mark == "FAIL" for verdict in verdicts)


if __name__ == "__main__":
    sys.exit(main())
