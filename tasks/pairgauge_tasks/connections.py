"""Limits on HTTP connections, so that stalled clients cannot shut others out.

Uvicorn has no timeout for a request that arrives slowly, and its `limit_concurrency` keeps the
stalled connections and refuses the new ones.
"""

import asyncio
import os
import resource
import time

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

HEADER_SECONDS = 10
TRANSFER_SECONDS = 30
"""For a request's body to arrive, or for the client to read more of a response."""
SECONDS_BEFORE_EVICTION = 0.5
CHECK_SECONDS = 1
MOST_CONNECTIONS = 4_000
# Its socket, a media file, and one left over for the ledger and the platform.
FILES_PER_CONNECTION = 3

# Of every server in the process, since they share its limit on open files.
_open: set["Connection"] = set()
os.register_at_fork(after_in_child=_open.clear)


class Connection(H11Protocol):
    """Closes itself when its client keeps it waiting too long."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._progress_at = time.monotonic()
        self._next_check = self.loop.call_later(CHECK_SECONDS, self._check)
        _open.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        _open.discard(self)
        self._next_check.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._progress_at = time.monotonic()
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._progress_at = time.monotonic()
        super().pause_writing()

    def stalled_seconds(self) -> float:
        """How long it has waited for its client. Zero while the client waits for us."""
        receiving = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        waiting = receiving or self.transport.get_write_buffer_size()
        return time.monotonic() - self._progress_at if waiting else 0

    def evict(self) -> None:
        """May be called from another server's thread."""
        _open.discard(self)
        if not self.loop.is_closed():
            self.loop.call_soon_threadsafe(self.transport.abort)

    def _check(self) -> None:
        idle = self.conn.their_state is h11.IDLE and not self.transport.get_write_buffer_size()
        if self.stalled_seconds() > (HEADER_SECONDS if idle else TRANSFER_SECONDS):
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(CHECK_SECONDS, self._check)


async def make_room() -> None:
    """Return once another connection fits, closing the longest stalled ones if need be."""
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = min(files // FILES_PER_CONNECTION, MOST_CONNECTIONS)
    while len(others := list(_open)) >= most:
        slowest = max(others, key=Connection.stalled_seconds)
        if slowest.stalled_seconds() > SECONDS_BEFORE_EVICTION:
            slowest.evict()
        else:
            await asyncio.sleep(0.02)
