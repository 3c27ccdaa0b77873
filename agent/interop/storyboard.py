#!/usr/bin/env python3
"""Runs the TypeScript SDK's storyboards against the example seller, on 127.0.0.1."""

import json
import subprocess
import sys
from pathlib import Path

from peers import PEER_ENVIRONMENT, TRANSPORTS, our_seller, running, typescript_sdk

# The storyboard, the release that it comes from, and its number of steps.
STORYBOARDS = [
    ("capability_discovery", "3.0.25", 2),
    ("capability_discovery", "3.1.18", 2),
    ("version_negotiation", "3.1.18", 1),
]


def count_steps(runner: Path, arguments: list[str]) -> list[int]:
    """The steps that passed, failed and were skipped. The runner exits with 0 whatever they are."""
    ended = subprocess.run(
        ["node", runner, "storyboard", "run", *arguments, "--allow-http", "--json"],
        env={**PEER_ENVIRONMENT, "ADCP_SKIP_VERSION_CHECK": "1"},
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    try:
        report = json.loads(ended.stdout)
    except json.JSONDecodeError:
        sys.exit(f"the runner gave no report for {arguments}:\n{ended.stderr}")
    for failure in report.get("failures", []):
        print(f"{failure['step_id']}: {failure.get('error')}", file=sys.stderr)
    return [report["summary"][f"steps_{verdict}"] for verdict in ("passed", "failed", "skipped")]


def main() -> int:
    runner = typescript_sdk() / "node_modules" / "@adcp" / "sdk" / "bin" / "adcp.js"
    has_failed = False
    print("| Storyboard | Version | Transport | Passed | Failed | Skipped |\n" + "|---" * 6 + "|")
    with running(our_seller()) as seller:
        for name, version, steps in STORYBOARDS:
            for transport in TRANSPORTS:
                options = ["--protocol", transport, "--compliance-version", version]
                counts = count_steps(runner, [seller.urls[transport], name, *options])
                has_failed |= counts != [steps, 0, 0]
                print(f"| {name} | {version} | {transport} | {' | '.join(map(str, counts))} |")
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
