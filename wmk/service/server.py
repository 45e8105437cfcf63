"""Starts the workers, listens, reloads on SIGHUP, and on SIGTERM finishes the requests in hand."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable, Mapping

import uvicorn

from wmk.core.errors import WmkError
from wmk.detector import Kind
from wmk.service.auth import is_loopback
from wmk.service.handler import RequestHandler
from wmk.service.limits import Limits
from wmk.service.reloading import ClientsInForce, KeysInForce
from wmk.service.routes import application

_STAGES = 3  # a request arrives, waits and is read, each within the limit of time


def bound_socket(host: str, port: int, *, has_clients: bool) -> socket.socket:
    """It takes no connections until `run` listens on it."""
    if not (has_clients or is_loopback(host)):
        raise WmkError(
            f"anyone who can reach {host or 'this machine'} could strip or forge the mark; give "
            "--clients (wmk add-client makes the file), or drop --host"
        )
    try:
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(addresses)  # IPv4, if the name has both
        bound = socket.socket(family, kind, protocol)
        if sys.platform != "win32":
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not a host's name")
        raise WmkError(
            f"cannot listen on {host}:{port}: {cause}; check --host and --port"
        ) from None
    return bound


def run(
    bound: socket.socket,
    keys: KeysInForce,
    access: ClientsInForce,
    limits: Limits,
    log: Callable[[str], None],
    count: Callable[[Mapping[Kind, int]], None],
) -> None:
    _forbid_core_dumps()
    handler = RequestHandler(keys, access, limits, log, count)
    app = application(handler, limits, keys, needs_token=access.clients is not None)
    config = uvicorn.Config(
        app,
        http="h11",  # unlike httptools, it bounds the size of headers
        ws="none",
        lifespan="off",
        access_log=False,  # it would hold the query, where a client may have put text
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=round(_STAGES * limits.seconds) + 1,
    )
    asyncio.run(_serve(uvicorn.Server(config), bound, keys, access, log))


async def _serve(
    server: uvicorn.Server,
    bound: socket.socket,
    keys: KeysInForce,
    access: ClientsInForce,
    log: Callable[[str], None],
) -> None:
    loop, asked, reloading = asyncio.get_running_loop(), asyncio.Event(), None

    def on_hangup(*_: object) -> None:
        # Set here, since the loop may come to a revoked token's request before these callbacks.
        access.are_stale = True
        if not loop.is_closed():
            loop.call_soon_threadsafe(access.reload_if_stale)
            loop.call_soon_threadsafe(asked.set)

    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, on_hangup)
    try:
        await keys.open()
        reloading = asyncio.create_task(keys.reload_when(asked))
        gc.freeze()
        gc.set_threshold(10_000)  # the command's is for scans, which leave no cycles behind
        for number in (signal.SIGINT, signal.SIGTERM):
            # uvicorn raises the signal again when it has finished, which here is a clean end.
            signal.signal(number, server.handle_exit)
        bound.listen()
        host, port = bound.getsockname()[:2]
        log(f"Listening on http://{f'[{host}]' if ':' in host else host}:{port}")
        await server.serve([bound])
    finally:
        if reloading:
            reloading.cancel()
            await asyncio.wait([reloading])
        await keys.close()


def _forbid_core_dumps() -> None:
    """One would hold texts and keys. Workers inherit the limit."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
