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

_ADDRESS = re.compile(r"http://\S*[^\s.]")
# A child's peak memory starts from its parent's, so the program gets a very small parent.
_LAUNCHER = """
import os, signal, sys, time
began = time.perf_counter()
child = os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ)
signal.signal(signal.SIGALRM, lambda *_: (print("Out of time."), os.kill(child, signal.SIGKILL)))
signal.alarm(int(sys.argv[1]))
_, status, usage = os.wait4(child, 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss / 1024} {sum(usage[:2])}")
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float | None = None

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"


def duration(seconds: float) -> str:
    if seconds < 0.0995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "under 1 ms"
    return f"{seconds:,.{(seconds < 9.95) + (seconds < 0.995)}f} s"


def measure(program: str, *arguments: object, patience: int = 0) -> Cost:
    """The program is one of this environment's. It must succeed, within any `patience` seconds."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, str(patience), PROGRAMS / program]
    command += map(str, arguments)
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
        wait_until(lambda: _ADDRESS.search(server.output) or server.popen.poll() is not None)
        address = _ADDRESS.search(server.output)
        assert address, server.output
        yield server, address[0]
