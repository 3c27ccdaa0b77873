"""Seller processes that are killed and started again, and the calls that go to them."""

import asyncio
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from catalogue import Json
from peers import PEER_ENVIRONMENT, announced_urls
from steps import StepError
from wire import Connection, envelope_of

CALL_SECONDS = 60
# A seller closes a connection that is idle for long, which must not be taken for a lost answer.
IDLE_SECONDS = 2


class KilledError(Exception):
    """The replica was killed before it answered."""

    def __init__(self, was_sent: bool) -> None:
        self.was_sent = was_sent


class Replica:
    """One place in the deployment. Each process that fills it has its own port and log."""

    process: subprocess.Popen[bytes] | None = None
    # Only while it serves, so that no call goes to a port that it has given up.
    urls: dict[str, str] | None = None
    answers = 0

    def __init__(self, command: Sequence[str | Path], folder: Path) -> None:
        self.command, self.folder = command, folder
        self.logs: list[Path] = []
        self.idle: dict[str, list[tuple[float, Connection]]] = {}
        folder.mkdir()

    async def start(self) -> None:
        self.logs.append(log := self.folder / f"{len(self.logs)}.log")
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, env=PEER_ENVIRONMENT
            )
        self.urls = await asyncio.to_thread(announced_urls, self.process, log)

    def kill(self) -> None:
        """Sends SIGKILL, and returns once the process is gone."""
        self.urls = None
        if self.process:
            self.process.kill()
            self.process.wait()
        while self.idle:
            for _, connection in self.idle.popitem()[1]:
                connection.writer.close()

    def complaints(self) -> list[str]:
        lines = (line for log in self.logs for line in log.read_text().splitlines())
        return [line for line in lines if not line.startswith("MCP at ")]

    async def call(self, transport: str, release: str, tool: str, request: Json) -> Json:
        """The payload, which may be an error. Only a kill excuses a call that has none."""
        urls, was_sent = self.urls, False
        if urls is None:
            raise KilledError(was_sent)
        idle = self.idle.setdefault(transport, [])
        while idle and idle[0][0] < time.monotonic() - IDLE_SECONDS:
            idle.pop(0)[1].writer.close()
        try:
            async with asyncio.timeout(CALL_SECONDS):
                if idle:
                    _, connection = idle.pop()
                else:
                    connection = Connection(transport, urls[transport])
                    await connection.open()
                was_sent = self.urls is urls
                payload, _ = await connection.exchange(tool, {**request, **envelope_of(release)})
        except (OSError, EOFError) as error:
            if self.urls is urls:
                raise StepError(f"a seller that was not killed gave no answer: {error!r}") from None
            raise KilledError(was_sent) from None
        if self.urls is urls:
            idle.append((time.monotonic(), connection))
        self.answers += 1
        return payload
