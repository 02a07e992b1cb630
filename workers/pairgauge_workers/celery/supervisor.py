"""Keeping a dispatcher alive beside each Celery worker."""

import os
import subprocess
import sys
from typing import Any

from celery import bootsteps

CHECK_SECONDS = 2


class DispatcherSupervisor(bootsteps.StartStopStep):
    """The dispatcher is a process, not a thread: the worker forks, so it must hold no ledger."""

    requires = ("celery.worker.components:Timer",)
    _process: subprocess.Popen[bytes] | None = None
    _checks: Any = None

    def start(self, parent: Any) -> None:
        self._ensure_running(parent.hostname)
        self._checks = parent.timer.call_repeatedly(
            CHECK_SECONDS, self._ensure_running, (parent.hostname,)
        )

    def stop(self, parent: Any) -> None:
        if self._process is not None:
            self._checks.cancel()
            self._process.terminate()
            self._process.wait()

    def _ensure_running(self, worker: str) -> None:
        if self._process is None or self._process.poll() is not None:
            module = "pairgauge_workers.celery.dispatcher"
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, worker, str(os.getpid())]
            )
