"""The `pairgauge` command, in this process or as a real one."""

import io
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from pairgauge_workers.cli import main

PROGRAMS = Path(sys.executable).parent


@dataclass
class Outcome:
    status: int
    output: str
    errors: str


def _new_output():
    return io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)


def pairgauge(*arguments, expect=0, typed="", output=None):
    output = output or _new_output()
    errors, status = io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["pairgauge", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", io.StringIO(typed)),
        redirect_stdout(output),
        redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as leaving:
            status = leaving.code
    outcome = Outcome(status, output.buffer.getvalue().decode(), errors.getvalue())
    assert expect in (status, None), outcome.output + outcome.errors
    return outcome


@contextmanager
def running(*arguments):
    """The command on a thread, to succeed once the block ends. Gives a reader of its output."""
    output, outcomes = _new_output(), []
    thread = threading.Thread(
        target=lambda: outcomes.append(pairgauge(*arguments, output=output)), daemon=True
    )
    thread.start()
    yield lambda: output.buffer.getvalue().decode()
    thread.join(60)
    assert outcomes, output.buffer.getvalue().decode()


def heed_ctrl_c():
    """A `preexec_fn`: background jobs ignore it, and so would their children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Process:
    """A real process in a group of its own, so that killing it takes its children too."""

    def __init__(self, *arguments, log, program="pairgauge", **options):
        self.log = Path(log)
        with self.log.open("ab") as file:
            self.popen = subprocess.Popen(
                [PROGRAMS / program, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                **options,
            )

    @property
    def output(self):
        return self.log.read_text()

    def interrupt(self):
        """Press Ctrl-C. Gives the exit status."""
        self.popen.send_signal(signal.SIGINT)
        return self.popen.wait()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
