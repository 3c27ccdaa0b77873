#!/usr/bin/env python3
"""Runs the TypeScript SDK's storyboards against the example seller, on 127.0.0.1."""

import argparse
import json
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from catalogue import Json
from peers import HERE, PEER_ENVIRONMENT, TRANSPORTS, our_seller, running, typescript_sdk
from runner_faults import FAULTS, Fault, symptom
from tls import Front, tls_front

# The storyboard, the release that it comes from, and its number of steps.
ON_EACH_TRANSPORT = [
    ("capability_discovery", "3.0.25", 2),
    ("capability_discovery", "3.1.18", 2),
    ("version_negotiation", "3.1.18", 1),
]
# The steps of each whole set that have passed before.
PASSES = {"3.1.18": 227, "3.0.25": 152}


@dataclass(frozen=True)
class Target:
    """A seller, and what the runner needs to be let in."""

    url: str
    options: list[str]
    environment: dict[str, str]


def sdk() -> Path:
    return typescript_sdk() / "node_modules" / "@adcp" / "sdk"


def whole_schemas(version: str, folder: Path) -> Path:
    """The runner's schemas, with the controller's response. Its package leaves that one out, and
    then fails each step that is to be checked against it, unread."""
    release, name = version.rsplit(".", 1)[0], "compliance/comply-test-controller-response.json"
    root = folder / release
    shutil.copytree(sdk() / "dist" / "lib" / "schemas-data" / release, root)
    text = (HERE.parent.parent / "schemas" / release / name).read_text()
    schema = json.loads(re.sub(r'"(\.\.|/schemas/[0-9.]+)/', f'"/schemas/{version}/', text))
    (root / "compliance").mkdir()
    (root / name).write_text(json.dumps({**schema, "$id": f"/schemas/{version}/{name}"}))
    return root


def run(target: Target, version: str, *arguments: str) -> Json:
    """The runner's report. Its exit status says nothing of the steps."""
    runner = sdk() / "bin" / "adcp.js"
    options = [*target.options, "--compliance-version", version, "--allow-http", "--json"]
    ended = subprocess.run(
        ["node", runner, "storyboard", "run", target.url, *arguments, *options],
        env={**PEER_ENVIRONMENT, **target.environment, "ADCP_SKIP_VERSION_CHECK": "1"},
        capture_output=True,
        text=True,
        timeout=1800,
        check=False,
    )
    try:
        report: Json = json.loads(ended.stdout)
    except json.JSONDecodeError:
        sys.exit(f"the runner gave no report for {version} {arguments}:\n{ended.stderr}")
    return report


def counts(report: Json) -> list[int]:
    return [report["summary"][f"steps_{verdict}"] for verdict in ("passed", "failed", "skipped")]


def judge(report: Json, faults: list[Fault]) -> bool:
    """Prints each failed step, and gives whether they are exactly the runner's known faults."""
    unseen, has_passed = list(faults), True
    failures = report.get("failures", [])
    for failure in failures:
        step = f"{failure['storyboard_id']} {failure['step_id']}: {symptom(failure)}"
        if fault := next((fault for fault in unseen if fault.covers(failure)), None):
            unseen.remove(fault)
            print(f"RUNNER {step[:200]}\n    {fault.cause}", file=sys.stderr)
        else:
            has_passed = False
            print(f"FAIL {step}", file=sys.stderr)
    for fault in unseen:
        print(f"FAIL {fault.storyboard} {fault.step}: its listed fault is gone", file=sys.stderr)
    return has_passed and not unseen and len(failures) == report["summary"]["steps_failed"]


def skips(report: Json) -> Counter[tuple[str, str]]:
    """The number of steps that were skipped, by storyboard and reason."""
    return Counter(
        (phase["scenario"].rsplit("/", 1)[0], step["skip_reason"])
        for track in report["tracks"]
        for phase in track["scenarios"]
        for step in phase.get("steps", [])
        if step.get("skipped")
    )


@contextmanager
def sandbox(folder: Path, front: Front) -> Iterator[Target]:
    """A new seller as it would be deployed for tests: with a store and tokens, behind HTTPS."""
    tester, live = secrets.token_hex(), secrets.token_hex()
    callers = [{"id": "tester", "token": tester, "sandbox": True}, {"id": "tester", "token": live}]
    (folder / "callers.json").write_text(json.dumps(callers))
    # The runner takes the kit's key for a live caller's, which the controller must refuse.
    kit = {"auth": {"api_key": live, "probe_task": "list_creatives"}}
    (folder / "kit.yaml").write_text(json.dumps(kit))
    flags = ["--test-controller", "--allow-loopback-webhooks", "--public-url", front.origin]
    flags += ["--store", f"sqlite:{folder / 'shop.db'}", "--callers", str(folder / "callers.json")]
    with running([*our_seller(), *flags]) as seller:
        front.lead_to(seller.urls["mcp"])
        options = ["--protocol", "mcp", "--auth", tester, "--test-kit", str(folder / "kit.yaml")]
        trust = {"NODE_EXTRA_CA_CERTS": str(front.certificate)}
        yield Target(f"{front.origin}/mcp", options, trust)
        print(seller.log.read_text().partition("\n")[2], end="", file=sys.stderr)


def run_whole(version: str) -> Json:
    with (
        tempfile.TemporaryDirectory() as folder,
        tls_front(Path(folder)) as front,
        sandbox(Path(folder), front) as target,
    ):
        # Past its own time limit the runner starts no more storyboards.
        options = ["--webhook-receiver", "loopback", "--timeout", "1500"]
        schemas = whole_schemas(version, Path(folder))
        return run(target, version, *options, "--schema-root", str(schemas))


def check_transports() -> bool:
    has_passed = True
    with running(our_seller()) as seller:
        for name, version, steps in ON_EACH_TRANSPORT:
            for transport in TRANSPORTS:
                target = Target(seller.urls[transport], ["--protocol", transport], {})
                report = run(target, version, name)
                print_row(name, version, transport, *counts(report))
                has_passed &= judge(report, []) and counts(report) == [steps, 0, 0]
    return has_passed


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", action="append", choices=PASSES, help="run only this set")
    parser.add_argument("--reports", type=Path, help="keep the runner's reports in this folder")
    arguments = parser.parse_args()
    print("| Storyboard | Version | Transport | Passed | Failed | Skipped |\n" + "|---" * 6 + "|")
    has_passed = bool(arguments.version) or check_transports()
    reports = {}
    for version in arguments.version or PASSES:
        report = reports[version] = run_whole(version)
        if arguments.reports:
            (arguments.reports / f"{version}.json").write_text(json.dumps(report))
        has_passed &= judge(report, [fault for fault in FAULTS if version in fault.versions])
        passed, failed, skipped = counts(report)
        print_row("All", version, "mcp", passed, failed, skipped)
        if passed < PASSES[version]:
            print(f"FAIL {version}: {PASSES[version]} steps passed before", file=sys.stderr)
        has_passed &= passed >= PASSES[version]
    print("\n| Skipped in | Version | Reason | Steps |\n" + "|---" * 4 + "|")
    for version, report in reports.items():
        for (storyboard, reason), count in sorted(skips(report).items()):
            print_row(storyboard, version, reason, count)
    return not has_passed


if __name__ == "__main__":
    sys.exit(main())
