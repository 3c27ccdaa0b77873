"""HTTPS on 127.0.0.1, in front of a seller. The protocol finds signing keys over nothing less."""

import asyncio
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

HOST = "127.0.0.1"


@dataclass
class Front:
    """Its origin is known before the seller starts, which needs to be told it."""

    origin: str
    certificate: Path
    port_behind: int | None = None

    def lead_to(self, url: str) -> None:
        self.port_behind = urlsplit(url).port

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.CancelledError):
            answers, requests = await asyncio.open_connection(HOST, self.port_behind)
            await asyncio.gather(copy(reader, requests), copy(answers, writer))


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


@contextmanager
def tls_front(folder: Path) -> Iterator[Front]:
    """Listens with a new certificate, which only a peer that is given it will trust."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = f"req -x509 -newkey ed25519 -nodes -days 1 -subj /CN={HOST}".split()
    request += ["-addext", f"subjectAltName=IP:{HOST}", "-keyout", str(key)]
    subprocess.run(["openssl", *request, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    listener = socket.create_server((HOST, 0))
    front = Front(f"https://{HOST}:{listener.getsockname()[1]}", certificate)
    stopped = threading.Event()

    async def serve() -> None:
        server = await asyncio.start_server(front.relay, sock=listener, ssl=context)
        await asyncio.to_thread(stopped.wait)
        server.close()

    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    try:
        yield front
    finally:
        stopped.set()
        thread.join()
