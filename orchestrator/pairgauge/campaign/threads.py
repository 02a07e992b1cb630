"""Threads for making many calls at once."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress


def thread_pool(size: int) -> ThreadPoolExecutor:
    """A pool whose threads wait for a free core when they wake, where the system allows that.

    Each socket call and SQL statement releases the GIL, which wakes a thread that wants it.
    Linux would stop a running thread for that one, several times in every request.
    """
    return ThreadPoolExecutor(size, initializer=_preempt_nobody)


def _preempt_nobody() -> None:
    """For this thread alone. Its share of the processor stays, as does a policy the user chose."""
    if sys.platform == "linux":
        with suppress(OSError):  # A container may forbid it.
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
