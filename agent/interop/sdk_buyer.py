"""A buyer on the official Python SDK. It reads one call a line, and writes one outcome a line.

It runs in the SDK's own environment, and works with every version that the matrix names.
"""

import asyncio
import json
import logging
import sys
from typing import Any

import adcp
import adcp.types

from catalogue import Json
from sdk_formats import HAS_CANONICAL_FORMATS, resolve


async def call(client: Any, tool: str, request: Json) -> Json:
    request_type = getattr(adcp.types, tool.title().replace("_", "") + "Request")
    result = await getattr(client, tool)(request_type.model_validate(request))
    if not result.success:
        return {"error": f"{result.error}"}
    data = result.data.model_dump(mode="json", exclude_unset=True)
    # An SDK that converts reports the release, and any other leaves the seller's echo as it came.
    conversion = (result.metadata or {}).get("adcp_version_conversion", {})
    return {"data": data, "release": conversion.get("wire_version", data.get("adcp_version"))}


def connect(transport: str, url: str, ceiling: str | None) -> Any:
    config = adcp.AgentConfig(id="seller", agent_uri=url, protocol=transport, timeout=120)
    options = {"canonical_format_legacy_resolver": resolve} if HAS_CANONICAL_FORMATS else {}
    return adcp.ADCPClient(config, adcp_version=ceiling, **options)


async def main() -> None:
    clients = {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        job = json.loads(line)
        route = (job["transport"], job["url"], job["ceiling"])
        try:
            if route not in clients:
                clients[route] = connect(*route)
            outcome = await call(clients[route], job["tool"], job["request"])
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(outcome), flush=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    asyncio.run(main())
