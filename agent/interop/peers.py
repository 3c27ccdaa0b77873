"""Installs the official SDKs, and runs sellers on 127.0.0.1."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent.parent / "target")).resolve()
INSTALLS = TARGET / "interop"
TRANSPORTS = ("mcp", "a2a")
START_SECONDS = 300
TYPESCRIPT_SDK = "@adcp/sdk@14.0.0-beta.7"

PEER_ENVIRONMENT = {
    **os.environ,
    # A proxy must not see calls that are meant for this machine.
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    # The SDKs are installed uncompiled, and are slow to compile at every start.
    "PYTHONDONTWRITEBYTECODE": "",
}


@dataclass(frozen=True)
class Seller:
    """A running seller, with the URL of each transport."""

    pid: int
    urls: dict[str, str]
    log: Path


def example(name: str, profile: str = "debug") -> Path:
    """The binary of one of the crate's examples."""
    path = TARGET / profile / "examples" / name
    if not path.exists():
        flag = " --release" if profile == "release" else ""
        sys.exit(f"{path} is missing; run `cargo build{flag} -p adcp-agent --examples`")
    return path


def command_binary() -> Path:
    """The binary of `adcp-rs`."""
    path = TARGET / "debug" / "adcp-rs"
    if not path.exists():
        sys.exit(f"{path} is missing; run `cargo build -p adcp-cli`")
    return path


def python_with(*requirements: str) -> Path:
    """A Python that has these packages, which are installed on first use."""
    folder = INSTALLS / "+".join(requirements).replace("==", "-")
    python = folder / "bin" / "python"
    if not (folder / "ready").exists() or not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        options = ["--quiet", "--disable-pip-version-check", "--no-compile"]
        subprocess.run([python, "-m", "pip", "install", *options, *requirements], check=True)
        (folder / "ready").touch()
    return python


def node_with(*packages: str) -> Path:
    """A folder that has these npm packages, which are installed on first use."""
    folder = INSTALLS / re.sub("[@/]", "-", "+".join(each.lstrip("@") for each in packages))
    if not (folder / "ready").exists():
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        subprocess.run(["npm", "install", *options, *packages], stdout=sys.stderr, check=True)
        (folder / "ready").touch()
    return folder


@cache
def typescript_sdk() -> Path:
    """A folder with the SDK and a copy of `node/`, since Node imports from beside a script."""
    folder = node_with(TYPESCRIPT_SDK, "express@5.3.0", "@types/express@5.0.6")
    shutil.rmtree(folder / "node", ignore_errors=True)
    shutil.copytree(HERE / "node", folder / "node")
    return folder


@contextmanager
def running(command: Sequence[str | Path]) -> Iterator[Seller]:
    """Runs a seller that picks its own ports, and prints them as the example seller does."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=PEER_ENVIRONMENT)
        with stopping(process):
            yield Seller(process.pid, announced_urls(process, log), log)


@contextmanager
def stopping(process: subprocess.Popen[bytes]) -> Iterator[None]:
    """Ends a process when the block does."""
    try:
        yield
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def announced_urls(process: subprocess.Popen[bytes], log: Path) -> dict[str, str]:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if urls := re.search(r"MCP at (\S+) and A2A at (\S+)\n", log.read_text()):
            return dict(zip(TRANSPORTS, urls.groups(), strict=True))
        time.sleep(0.05)
    sys.exit(f"a seller did not start: {process.args!r}\n{log.read_text()}")


def our_seller(profile: str = "debug") -> list[str | Path]:
    """The command of the example seller."""
    return [example("seller", profile), "--port", "0"]


def sdk_seller(version: str) -> list[str | Path]:
    """The command of a seller that is written on the Python SDK."""
    return [python_with(f"adcp=={version}"), HERE / "sdk_seller.py"]


def typescript_seller(release: str) -> list[str | Path]:
    """The command of a seller that is written on the TypeScript SDK."""
    return ["node", typescript_sdk() / "node" / "seller.mjs", release]
