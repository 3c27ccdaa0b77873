"""A buyer's webhook endpoint on 127.0.0.1, which is slow and sometimes unavailable."""

import asyncio
import re
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

REFUSED_SHARE = 0.25
# Each refusal doubles the seller's pause.
MAX_REFUSALS = 2
# Long enough for some kills to land in a delivery.
MAX_DELAY_SECONDS = 0.1


class Inbox:
    """It keeps every body, by the last segment of the path that it was posted to."""

    url: str

    def __init__(self, random: Random, counts: Counter[str]) -> None:
        self.random, self.counts = random, counts
        self.bodies: defaultdict[str, list[bytes]] = defaultdict(list)
        self.accepted: set[str] = set()

    async def listen(self) -> asyncio.Server:
        server = await asyncio.start_server(self.serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/hooks"
        return server

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            head = (await reader.readuntil(b"\r\n\r\n")).decode()
            (length,) = re.findall(r"(?im)^content-length: (\d+)", head)
            name = head.split()[1].rpartition("/")[2]
            body = await reader.readexactly(int(length))
            self.bodies[name].append(body)
            await asyncio.sleep(self.random.uniform(0, MAX_DELAY_SECONDS))
            if status := self.verdict(name, has_sender=not reader.at_eof()):
                answer = f"HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
                writer.write(answer.encode())
        writer.close()

    def verdict(self, name: str, has_sender: bool) -> str | None:
        """A delivery whose sender has died is not accepted, so a survivor must make it again."""
        if not has_sender:
            self.counts["deliveries cut short"] += 1
            return None
        if len(self.bodies[name]) <= MAX_REFUSALS and self.random.random() < REFUSED_SHARE:
            self.counts["deliveries refused"] += 1
            return "503 Service Unavailable"
        self.accepted.add(name)
        return "200 OK"
