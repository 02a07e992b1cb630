"""The `pairgauge` command in a process that strikes itself when it comes to an ordered window.

An order is a file, named after the window, that holds a chance and a signal. The process that
renames it to its own id carries it out. Importing this module loads all that the commands need, so
that a process forked afterwards starts in milliseconds.
"""

import gc
import os
import pkgutil
import random
import signal
import sys
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import botocore.session
import httpx

from pairgauge.campaign.ledger import postgres
from pairgauge.campaign.ledger.database import Ledger
from pairgauge.campaign.records import queue
from pairgauge.results import folder as results_folder
from pairgauge_tasks.mturk.client import Client
from pairgauge_workers import step_loop
from pairgauge_workers.cli import main
from pairgauge_workers.commands import enrolling
from tests.support.sabotage import without

PAID_CALLS = ("create_hit_with_hit_type", "approve_assignment", "send_bonus", "update_exp")


def run(arguments, folder, environment, log, safeguard):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    with Path(log).open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    _watch_windows(Path(folder, "orders"))
    if safeguard:
        without(safeguard).start()
    # The waits are cut short, and no report is drawn. Nothing else differs from a user's process.
    results_folder._write_report = lambda *_: None
    queue.LEASE_SECONDS = queue.LONGEST_BACKOFF = float(environment["PAIRGAUGE_LEASE_SECONDS"])
    postgres.SILENT_SECONDS = queue.LEASE_SECONDS / 2
    enrolling.PREPARE_SECONDS = step_loop.CATCH_UP_SECONDS = 0.3
    sys.argv = ["pairgauge", *arguments]
    main()


def _watch_windows(orders):
    write, call, send = Ledger.write, Client.call, httpx.Client.send

    def reach(window):
        with suppress(FileNotFoundError):
            chance, number = (orders / window).read_text().split()
            if random.random() < float(chance):
                (orders / window).rename(orders / str(os.getpid()))
                signal.raise_signal(int(number))

    @contextmanager
    def calling(is_paid):
        if is_paid:
            reach("before a paid call")
        try:
            yield
        finally:
            if is_paid:
                reach("after a paid call")

    @contextmanager
    def watched_write(ledger, lock=None):
        with write(ledger, lock) as connection:
            yield connection
            reach("before a commit")
        reach("after a commit")

    def watched_call(client, operation, **parameters):
        with calling(operation.startswith(PAID_CALLS)):
            return call(client, operation, **parameters)

    def watched_send(client, request, **options):
        with calling(request.method != "GET"):
            return send(client, request, **options)

    Ledger.write, Client.call, httpx.Client.send = watched_write, watched_call, watched_send


def _warm_up():
    for package in ("pairgauge.campaign", "pairgauge.results", "pairgauge_tasks"):
        for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
            if ".migrations" not in module.name:
                import_module(module.name)
    for name in ("celery.apps.worker", "sqlalchemy.dialects.postgresql.psycopg", "httpcore"):
        import_module(name)
    botocore.session.create_loader = cache(botocore.session.create_loader)
    botocore.session.get_session().get_service_model("mturk")
    import_module("pairgauge_tasks.prolific.client")._certificates()
    gc.freeze()


_warm_up()
