"""Running a real program, and reading what it cost."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.command_line import PROGRAMS, Process
from tests.support.services import wait_until

# A child's peak memory starts from its parent's, so the program gets a very small parent.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss / 1024} {sum(usage[:2])}")
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float | None = None

    def __str__(self) -> str:
        took = f"{self.seconds * 1000:.0f} ms" if self.seconds < 0.1 else f"{self.seconds:.3g} s"
        return f"{took}, {self.megabytes:,.0f} MB"


Timings = Iterator[tuple[str, Cost]]


def measure(program: str, *arguments: object) -> Cost:
    """The program is one of this environment's, and must succeed."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, PROGRAMS / program, *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert not done.returncode, done.stdout + done.stderr
    return Cost(*map(float, done.stdout.split()[-3:]))


def peak_megabytes(pid: int | str = "self") -> float:
    """Of a process that is still running."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


@contextmanager
def serving(*arguments: object, log: Path) -> Iterator[tuple[Process, str]]:
    """A `pairgauge` command that keeps running, and the first address that it prints."""
    log.unlink(missing_ok=True)
    with Process(*arguments, log=log) as server:
        yield server, wait_until(lambda: re.findall(r"http://\S*[^\s.]", server.output))[0]
