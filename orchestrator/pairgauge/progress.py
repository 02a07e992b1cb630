"""Signs of life during long work."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0
TICK_SECONDS = 0.5


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    """Call `action` after each wait of `seconds`. No call outlasts the block."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            action()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def showing(activity: str, wanted: bool = True) -> Iterator[None]:
    """Count the seconds on one line of a terminal or a notebook, and clear it afterwards.

    A sampler runs until its chains agree, so there is no total for a bar to fill.
    """
    if not (wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty()))):
        yield
        return
    began, line = time.monotonic(), ""

    def show() -> None:
        nonlocal line
        if (seconds := time.monotonic() - began) >= QUIET_SECONDS:
            line = f"{activity}: {seconds:.0f} s"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        with every(TICK_SECONDS, show):
            yield
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
