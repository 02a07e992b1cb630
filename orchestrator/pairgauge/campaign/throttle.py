"""One rate limit for each platform account, shared through the ledger by every process."""

import math
import threading
import time

from sqlalchemy import select

from pairgauge.campaign.ledger.database import Ledger, upsert
from pairgauge.campaign.ledger.tables import rate_limits

# Calls are booked this far ahead at a time, so that most need no commit.
BOOKING_SECONDS = 0.1
# A longer wait than this means that the clock was set back.
LONGEST_WAIT = 120


class Throttle:
    """Limits the calls to one `account` to `per_second`."""

    def __init__(self, ledger: Ledger, account: str, per_second: float) -> None:
        self._ledger = ledger
        self._account = account
        self._gap = 1 / per_second
        self._calls_per_booking = math.ceil(per_second * BOOKING_SECONDS)
        self._slots: list[float] = []
        self._lock = threading.Lock()

    def wait(self) -> None:
        """Return when one more call may be made."""
        with self._lock:
            # Slots long past are dropped, or idle processes could save them up for a burst.
            if not self._slots or self._slots[-1] < time.monotonic() - BOOKING_SECONDS:
                self._slots = self._book()
            slot = self._slots.pop()
        time.sleep(max(0.0, slot - time.monotonic()))

    def _book(self) -> list[float]:
        mine = rate_limits.c.account == self._account
        query = select(rate_limits.c.free_at).where(mine).with_for_update()
        with self._ledger.write(lock=query) as connection:
            insert = upsert(connection, rate_limits).values(account=self._account, free_at=0)
            connection.execute(insert.on_conflict_do_nothing())
            free_at, now = connection.execute(query).scalar_one(), time.time()
            wait = free_at - now if 0 < free_at - now < LONGEST_WAIT else 0
            free_at = now + wait + self._calls_per_booking * self._gap
            connection.execute(rate_limits.update().where(mine).values(free_at=free_at))
            first = time.monotonic() + wait
        return [first + call * self._gap for call in reversed(range(self._calls_per_booking))]
