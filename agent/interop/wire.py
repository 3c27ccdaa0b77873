"""One kept-alive connection that makes AdCP calls with as little work as possible."""

import asyncio
import json
import uuid
from urllib.parse import urlsplit

from catalogue import Json
from steps import StepError, expect

MCP_REVISION = "2025-11-25"
RELEASES = ("3.0", "3.1", "3.2")


def envelope_of(release: str) -> dict[str, object]:
    return {"adcp_major_version": 3} if release == "3.0" else {"adcp_version": release}


class Connection:
    """HTTP/1.1 by hand, since a client library would use more CPU than the server under test."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def __init__(self, transport: str, url: str) -> None:
        self.transport, self.url = transport, urlsplit(url)
        self.headers = {
            "host": self.url.netloc,
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
        }
        self.requests = 0

    async def open(self) -> None:
        self.reader, self.writer = await asyncio.open_connection(self.url.hostname, self.url.port)
        if self.transport == "a2a":
            self.headers["a2a-version"] = "1.0"
            return
        client = {"name": "load", "version": "1"}
        greeting = {"protocolVersion": MCP_REVISION, "capabilities": {}, "clientInfo": client}
        await self.request("initialize", greeting)
        self.headers["mcp-protocol-version"] = MCP_REVISION
        await self.post({"method": "notifications/initialized"})

    async def call(self, tool: str, request: Json) -> Json:
        """The payload of a call that must succeed."""
        payload, has_succeeded = await self.exchange(tool, request)
        if not has_succeeded:
            raise StepError(payload)
        return payload

    async def exchange(self, tool: str, request: Json) -> tuple[Json, bool]:
        """The payload, and whether the transport calls it a success."""
        if self.transport == "mcp":
            result = await self.request("tools/call", {"name": tool, "arguments": request})
            return result["structuredContent"], not result.get("isError")
        part = {"data": {"skill": tool, "parameters": request}}
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [part]}
        task = (await self.request("SendMessage", {"message": message}))["task"]
        payload = task["artifacts"][0]["parts"][0]["data"]
        return payload, task["status"]["state"] == "TASK_STATE_COMPLETED"

    async def request(self, method: str, params: Json) -> Json:
        self.requests += 1
        reply = json.loads(
            await self.post({"id": self.requests, "method": method, "params": params})
        )
        expect("the reply's id", reply["id"], self.requests)
        result: Json = reply["result"]
        return result

    async def post(self, message: Json) -> bytes:
        body = json.dumps({"jsonrpc": "2.0", **message})
        sent = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        head = f"POST {self.url.path} HTTP/1.1\r\n{sent}content-length: {len(body)}\r\n\r\n"
        self.writer.write((head + body).encode())

        status, *lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        if status.split()[1] not in ("200", "202"):
            raise StepError(status)
        members = (line.split(": ", 1) for line in lines)
        received = {name.lower(): value for name, value in members}
        if session := received.get("mcp-session-id"):
            self.headers["mcp-session-id"] = session
        return await self.reader.readexactly(int(received["content-length"]))
