"""Our buyer and the SDKs', behind one interface."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from catalogue import Json
from peers import HERE, PEER_ENVIRONMENT, example, python_with, stopping, typescript_sdk

# On a busy machine, the TypeScript SDK's seller can take a minute over its first poll.
WAIT_SECONDS = 300


@dataclass(frozen=True)
class Route:
    """How a buyer reaches a seller."""

    transport: str
    url: str
    ceiling: str | None


@dataclass(frozen=True)
class Outcome:
    """How a call ended, the release on the wire if the buyer can tell, and any task it awaited."""

    data: Json | None = None
    error: str | None = None
    release: str | None = None
    task_id: str | None = None


Buyer = Callable[[Route, str, Json], Outcome]


@contextmanager
def our_buyer(stray_member: str | None = None) -> Iterator[Buyer]:
    """Runs the example buyer for each call, with the products that it last discovered.

    A 3.0 reply may be read as 3.1 only with a warning at the pointer `stray_member`.
    """

    def call(route: Route, tool: str, request: Json) -> Outcome:
        file, products = Path(folder) / "request.json", Path(folder) / f"{hash(route)}.json"
        file.write_text(json.dumps(request))
        command: list[str | Path] = [example("buyer"), "--transport", route.transport]
        if route.ceiling:
            command += ["--ceiling", route.ceiling]
        if products.exists():
            command += ["--products", products]
        command += ["--wait", str(WAIT_SECONDS), route.url, tool, file]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if ended.returncode != 0:
            return Outcome(error=ended.stdout or f"exit status {ended.returncode}: {ended.stderr}")
        result = json.loads(ended.stdout)
        if result["status"] != "completed":
            return Outcome(error=ended.stdout)
        if tool == "get_products":
            products.write_text(ended.stdout)
        metadata = result["metadata"]
        sent, read = metadata["sent_version"], metadata["adcp_version_conversion"]["wire_version"]
        warned = {warning["pointer"] for warning in metadata.get("warnings", [])}
        is_explained = (sent, read) == ("3.0", "3.1") and stray_member in warned
        release = sent if is_explained else read
        return Outcome(result["data"], release=release, task_id=metadata.get("task_id"))

    with tempfile.TemporaryDirectory() as folder:
        yield call


def sdk_buyer(version: str) -> AbstractContextManager[Buyer]:
    return piped_buyer([python_with(f"adcp=={version}"), HERE / "sdk_buyer.py"])


def typescript_buyer() -> AbstractContextManager[Buyer]:
    return piped_buyer(["node", typescript_sdk() / "node" / "buyer.mjs"])


@contextmanager
def piped_buyer(command: Sequence[str | Path]) -> Iterator[Buyer]:
    """One process makes every call, since importing an SDK takes seconds."""
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=PEER_ENVIRONMENT
    )

    def call(route: Route, tool: str, request: Json) -> Outcome:
        assert process.stdin and process.stdout
        job = {**asdict(route), "tool": tool, "request": request}
        process.stdin.write(json.dumps(job).encode() + b"\n")
        process.stdin.flush()
        line = process.stdout.readline()
        return Outcome(**json.loads(line)) if line else Outcome(error="the SDK's buyer ended")

    with stopping(process):
        yield call
