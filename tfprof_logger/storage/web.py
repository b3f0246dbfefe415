"""The HTTP client that fsspec downloads with."""

from __future__ import annotations

from typing import Any

PATIENCE_SECONDS = 30  # The wait for a connection, and for each next byte. A whole download may take any time.
RETRY_SECONDS = (0.25, 0.5, 1, 2)
_LONGEST_WAIT = 10
_BUSY = (429, 500, 502, 503, 504)


async def web_client(**settings: Any) -> Any:
    """An aiohttp session that honours proxy variables and retries a busy server. The user's `settings` win."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=None, sock_connect=PATIENCE_SECONDS, sock_read=PATIENCE_SECONDS)
    defaults: dict[str, Any] = {"timeout": timeout, "trust_env": True, "middlewares": (_retrying,)}
    return aiohttp.ClientSession(**defaults | settings)


async def _retrying(request: Any, send: Any) -> Any:
    import asyncio

    for wait in RETRY_SECONDS:
        response = await send(request)
        if response.status not in _BUSY:
            return response
        asked = response.headers.get("Retry-After", "")
        response.release()
        await asyncio.sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
    return await send(request)
