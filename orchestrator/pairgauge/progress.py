"""A sign of life during a long computation."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
TICK_SECONDS = 0.5


@contextmanager
def showing(activity: str, wanted: bool = True) -> Iterator[None]:
    """Count the seconds on one line of a terminal or a notebook, and clear it afterwards.

    A sampler runs until its chains agree, so there is no total for a bar to fill.
    """
    if not (wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        yield
        return
    done, began = threading.Event(), time.monotonic()

    def tick() -> None:
        line = ""
        while not done.wait(TICK_SECONDS if line else QUIET_SECONDS):
            line = f"{activity}: {time.monotonic() - began:.0f} s"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
