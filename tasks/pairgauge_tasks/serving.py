"""Running one of our web applications on a background thread."""

import asyncio
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import structlog
import uvicorn
from starlette.types import ASGIApp

from pairgauge.errors import InputError
from pairgauge_tasks.connections import Connection, make_room

log = structlog.get_logger()


class _PromptServer(uvicorn.Server):
    """Ends at once when it has nothing to finish. Uvicorn's own polls for the end, and sleeps."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.ending = asyncio.Event()

    async def main_loop(self) -> None:
        while not await self.on_tick(0):  # Sets the Date header.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.ending.wait(), 1)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        state = self.server_state
        if state.tasks or any(each.transport.get_write_buffer_size() for each in state.connections):
            await super().shutdown(sockets)


class Server:
    """Accepts connections as soon as it is made. Port 0 means any free port.

    Only the addresses and networks in `proxies` may name the client in X-Forwarded-For.
    """

    def __init__(
        self, app: ASGIApp, host: str = "127.0.0.1", port: int = 0, proxies: Sequence[str] = ()
    ) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family, backlog=1024)
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another port."
            ) from None
        # Inherited by each connection; without it a small reply can wait 40 ms for an ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.setblocking(False)
        self.port: int = listener.getsockname()[1]
        self.url = http_url(host, self.port)
        # No access log: the paths hold the links' secrets.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=list(proxies),
        )
        self._server = _PromptServer(config)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._server.should_exit = True
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._server.ending.set)
        self._thread.join()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        # Uvicorn gets no socket, because it would accept connections until the files ran out.
        accepting = asyncio.create_task(self._accept(listener))
        with listener:
            await self._server.serve(sockets=[])
            accepting.cancel()
            await asyncio.wait([accepting])
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        protocol = partial(Connection, self._server.config, self._server.server_state, {})
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
                if self._server.should_exit:
                    client.close()
                    return
                await make_room()
                await loop.connect_accepted_socket(protocol, client)
            except OSError as error:
                log.warning("cannot accept a connection", reason=str(error))
                await asyncio.sleep(0.1)


def http_url(host: str, port: int) -> str:
    """The address at which this machine reaches a server that is bound to `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
