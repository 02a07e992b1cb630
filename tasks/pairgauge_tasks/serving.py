"""Running one of our web applications on a background thread."""

import socket
import threading
from collections.abc import Sequence

import uvicorn
from starlette.types import ASGIApp

from pairgauge.errors import InputError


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
        self.port: int = listener.getsockname()[1]
        self.url = http_url(host, self.port)
        # No access log: the paths hold the links' secrets.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=5,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=list(proxies),
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        self._thread.join()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def http_url(host: str, port: int) -> str:
    """The address at which this machine reaches a server that is bound to `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
