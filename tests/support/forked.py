"""Real `pairgauge` processes that are cheap to start, and ways to strike them."""

import multiprocessing
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["__main__", "tests.support.victim"])


def _run(*arguments):
    from tests.support.victim import run

    run(*arguments)


class Forked:
    """One command, in a process group of its own, which can be started again and again."""

    def __init__(self, *arguments, log, safeguard=None):
        self.arguments, self.log, self._safeguard = list(map(str, arguments)), Path(log), safeguard
        self.log.touch()
        self.start()

    def start(self):
        self._read_from = self.log.stat().st_size
        setting = (self.arguments, Path.cwd(), dict(os.environ), self.log, self._safeguard)
        self._process = _CONTEXT.Process(target=_run, args=setting)
        self._process.start()

    @property
    def status(self):
        """None while it runs."""
        return self._process.exitcode

    @property
    def output(self):
        """Since its last start."""
        return self.log.read_bytes()[self._read_from :].decode(errors="replace")

    def family(self):
        """The process and those that it has started."""
        with suppress(psutil.NoSuchProcess):
            if self.status is None:
                head = psutil.Process(self._process.pid)
                return [head, *head.children()]
        return []

    def kill(self):
        self._process.kill()
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.join()


def strike_at(window, chance, number, seconds, while_waiting):
    """Order a signal at a window. Gives the id of the process, or None if none came in time."""
    orders = Path("orders")
    orders.mkdir(exist_ok=True)
    Path("order").write_text(f"{chance} {int(number)}")
    order, deadline = Path("order").rename(orders / window), time.monotonic() + seconds
    while order.exists() and time.monotonic() < deadline and while_waiting():
        time.sleep(0.01)
    order.unlink(missing_ok=True)
    for struck in orders.iterdir():
        struck.unlink()
        return int(struck.name)
    return None
