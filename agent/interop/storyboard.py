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
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from catalogue import Json
from peers import HERE, PEER_ENVIRONMENT, TRANSPORTS, our_seller, running, typescript_sdk
from runner_faults import BOTH, IN_DEPLOYED_RUN, IN_PLAIN_RUN, Fault, symptom
from tls import tls_front

# The storyboard, the release that it comes from, and its number of steps.
ON_EACH_TRANSPORT = [
    ("capability_discovery", "3.0.25", 2),
    ("capability_discovery", "3.1.18", 2),
    ("version_negotiation", "3.1.18", 1),
]
# The steps of each whole set that have passed before.
PASSES = {"deployed": {"3.1.18": 231, "3.0.25": 152}, "plain": {"3.1.18": 219, "3.0.25": 145}}
FAULTS = {"deployed": IN_DEPLOYED_RUN, "plain": IN_PLAIN_RUN}


@dataclass(frozen=True)
class Target:
    """A seller, and what the runner needs to be let in."""

    url: str
    options: list[str]
    environment: dict[str, str]
    # The same options, as the runner's library takes them.
    library_options: Json = field(default_factory=dict)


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
    """Prints each failed step, and gives whether they are exactly the known ones."""
    unseen, has_passed = list(faults), True
    failures = report.get("failures", [])
    for failure in failures:
        step = f"{failure['storyboard_id']} {failure['step_id']}: {symptom(failure)}"
        if fault := next((fault for fault in unseen if fault.covers(failure)), None):
            unseen.remove(fault)
            print(f"KNOWN {step[:200]}\n    {fault.cause}", file=sys.stderr)
        else:
            has_passed = False
            print(f"FAIL {step}", file=sys.stderr)
    for fault in unseen:
        print(f"FAIL {fault.storyboard} {fault.step}: its listed fault is gone", file=sys.stderr)
    # A failure in an optional phase is listed, and not counted.
    return has_passed and not unseen and len(failures) >= report["summary"]["steps_failed"]


def steps_of(report: Json) -> Iterator[tuple[str, Json]]:
    """Each step, with its storyboard."""
    for track in report["tracks"]:
        for phase in track["scenarios"]:
            for step in phase.get("steps", []):
                yield phase["scenario"].rsplit("/", 1)[0], step


def skips(report: Json) -> Counter[tuple[str, str]]:
    """The number of steps that were skipped, by storyboard and reason."""
    return Counter(
        (name, step["skip_reason"]) for name, step in steps_of(report) if step.get("skipped")
    )


@contextmanager
def deployed(version: str) -> Iterator[Target]:
    """A new seller as it would be deployed for tests: with a store and tokens, behind HTTPS."""
    with tempfile.TemporaryDirectory() as name, tls_front(folder := Path(name)) as front:
        tester, live = secrets.token_hex(), secrets.token_hex()
        callers: list[Json] = [{"token": tester, "sandbox": True}, {"token": live}]
        (folder / "callers.json").write_text(json.dumps([{"id": "t", **each} for each in callers]))
        # The runner takes the kit's key for a live caller's, which the controller must refuse.
        kit = {"auth": {"api_key": live, "probe_task": "list_creatives"}}
        (folder / "kit.yaml").write_text(json.dumps(kit))
        schemas = str(whole_schemas(version, folder))
        flags = ["--public-url", front.origin, "--callers", str(folder / "callers.json")]
        # The runner leaves the version out of each step that has a credential of its own.
        flags += ["--default-release", version.rpartition(".")[0]]
        with sandbox(folder, flags) as url:
            front.lead_to(url)
            options = ["--protocol", "mcp", "--auth", tester, "--schema-root", schemas]
            yield Target(
                f"{front.origin}/mcp",
                [*options, "--test-kit", str(folder / "kit.yaml")],
                {"NODE_EXTRA_CA_CERTS": str(front.certificate)},
                {
                    "auth": {"type": "bearer", "token": tester},
                    "test_kit": kit,
                    "schemaRoot": schemas,
                },
            )


@contextmanager
def plain(_version: str) -> Iterator[Target]:
    """A new seller, and a runner, with no more options than storyboards need."""
    with tempfile.TemporaryDirectory() as folder, sandbox(Path(folder), []) as url:
        yield Target(url, [], {})


@contextmanager
def sandbox(folder: Path, flags: list[str]) -> Iterator[str]:
    flags = [*flags, "--test-controller", "--allow-loopback-webhooks"]
    with running([*our_seller(), *flags, "--store", f"sqlite:{folder / 'shop.db'}"]) as seller:
        yield seller.urls["mcp"]
        print(seller.log.read_text().partition("\n")[2], end="", file=sys.stderr)


def run_whole(setup: str, version: str) -> Json:
    with {"deployed": deployed, "plain": plain}[setup](version) as target:
        # Past its own time limit the runner starts no more storyboards.
        return run(target, version, "--webhook-receiver", "--timeout", "1500")


def run_remedied(fault: Fault, version: str) -> Json:
    """One storyboard at a new seller. Only the runner's library takes a first context."""
    with deployed(version) as target, tempfile.NamedTemporaryFile() as file:
        options = {
            **target.library_options,
            "version": version,
            "storyboards": [fault.storyboard],
            "context": fault.remedy,
            "allow_http": True,
            "webhook_receiver": {"mode": "loopback_mock"},
            "contracts": ["webhook_receiver_runner"],
        }
        script = typescript_sdk() / "node" / "storyboards.mjs"
        subprocess.run(
            ["node", script, target.url, json.dumps(options), file.name],
            env={**PEER_ENVIRONMENT, **target.environment},
            stdout=subprocess.DEVNULL,
            timeout=1800,
            check=True,
        )
        report: Json = json.load(file)
    return report


def check_remedy(fault: Fault, version: str, remedied: Json, whole: Json) -> bool:
    """A failure is the runner's if the step passes once the runner sends what was meant."""
    print_row(f"{fault.storyboard}, remedied", version, "mcp", *counts(remedied))
    # A report names the steps that pass by their titles alone. One that is skipped proves nothing.
    titles = [each["step_title"] for each in whole.get("failures", []) if fault.covers(each)]
    has_run = any(
        step["step"] in titles and not step.get("skipped") for _, step in steps_of(remedied)
    )
    if not has_run:
        print(f"FAIL {fault.storyboard} {fault.step}: it was not run again", file=sys.stderr)
    return judge(remedied, list(fault.later)) and has_run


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


def check_whole(setup: str, version: str, report: Json) -> bool:
    passed, wanted = counts(report)[0], PASSES[setup][version]
    print_row(f"All, {setup}", version, "mcp", *counts(report))
    if passed < wanted:
        print(f"FAIL {version}, {setup}: {wanted} steps passed before", file=sys.stderr)
    faults = [fault for fault in FAULTS[setup] if version in fault.versions]
    return judge(report, faults) and passed >= wanted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", action="append", choices=BOTH, help="run only this set")
    parser.add_argument("--setup", action="append", choices=PASSES, help="run only in this way")
    parser.add_argument("--reports", type=Path, help="keep the runner's reports in this folder")
    arguments = parser.parse_args()
    versions, setups = arguments.version or BOTH, arguments.setup or PASSES
    print("| Storyboard | Version | Transport | Passed | Failed | Skipped |\n" + "|---" * 6 + "|")
    typescript_sdk()
    # A whole set mostly waits, for webhooks that must or must not come.
    with ThreadPoolExecutor() as pool:
        runs = {key: pool.submit(run_whole, *key) for key in product(setups, versions)}
        has_passed = bool(arguments.version or arguments.setup) or check_transports()
        remedies = [
            (fault, version, run_remedied(fault, version))
            for version, fault in product(versions, IN_DEPLOYED_RUN)
            if "deployed" in setups and version in fault.versions and fault.remedy is not None
        ]
        reports = {key: run.result() for key, run in runs.items()}
    for (setup, version), report in reports.items():
        if arguments.reports:
            (arguments.reports / f"{version}-{setup}.json").write_text(json.dumps(report))
        has_passed &= check_whole(setup, version, report)
    for fault, version, remedied in remedies:
        has_passed &= check_remedy(fault, version, remedied, reports["deployed", version])
    print("\n| Skipped in | Setup | Version | Reason | Steps |\n" + "|---" * 5 + "|")
    for (setup, version), report in reports.items():
        for (storyboard, reason), count in sorted(skips(report).items()):
            print_row(storyboard, setup, version, reason, count)
    return not has_passed


if __name__ == "__main__":
    sys.exit(main())
