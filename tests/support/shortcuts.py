"""Shortcuts through set-up that most tests need and are not about."""

import gc
import sqlite3
from contextlib import closing
from functools import cache, partial

import botocore.session
import pytest
from sqlalchemy import create_engine

from pairgauge.campaign.ledger import database
from pairgauge.campaign.ledger.database import FILE_NAME, Ledger, embedded_url
from pairgauge.results.folder import FIGURE_FILES

_NOT_ABOUT_ACCURACY = {
    *("tasks", "ledger", "records", "setup", "steps", "survival", "inputs", "media"),
    *("test_audit.py", "test_results_folder.py", "test_dashboard.py", "test_monitor.py"),
    *("test_files.py", "test_folders.py", "test_staying_up.py", "test_steering.py"),
}
_SHORT_FIT = {"MANY_CHAINS": 2, "COLD_SWEEPS": 25, "KEPT_SWEEPS": 12, "EXTENSIONS": 0}
_NOT_ABOUT_FIGURES = {
    *("tasks", "campaign", "survival", "stored", "features", "questions", "test_monitor.py"),
    *("test_folders.py", "test_run.py", "test_staying_up.py", "test_steering.py"),
}
_BLANK = '<svg xmlns="http://www.w3.org/2000/svg"/>'


@pytest.fixture(scope="session")
def empty_ledger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    Ledger(embedded_url(folder)).close()
    return folder / FILE_NAME


@pytest.fixture(autouse=True)
def copied_ledgers(request, empty_ledger, monkeypatch):
    """A new SQLite ledger is a copy of a migrated one, except in the ledger's own tests."""
    migrate = Ledger._upgrade

    def copy_or_migrate(ledger):
        if ledger.file is None or ledger._stored_version():
            return migrate(ledger)
        with (
            closing(sqlite3.connect(empty_ledger)) as source,
            closing(sqlite3.connect(ledger.file)) as target,
        ):
            target.execute("PRAGMA journal_mode=WAL")
            return source.backup(target)

    if not _is_in(request, {"ledger"}):
        monkeypatch.setattr(Ledger, "_upgrade", copy_or_migrate)


@pytest.fixture(scope="session", autouse=True)
def shared_service_models():
    """Each boto3 session would read its JSON descriptions of the services again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield


class _ForAnyEngine(dict):
    """SQLAlchemy's keys begin with the dialect, of which each engine has its own."""

    def get(self, key):
        return super().get(key[1:])

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


@pytest.fixture(scope="session")
def compiled_statements():
    return _ForAnyEngine()


@pytest.fixture(autouse=True)
def quick_sqlite(request, compiled_statements, monkeypatch):
    """Ledgers share their compiled SQL, and do not wait for the disk: no test cuts the power."""
    configure = database._configure_sqlite

    def without_waiting(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous=OFF")

    if not _is_in(request, {"ledger"}):
        shared = partial(create_engine, execution_options={"compiled_cache": compiled_statements})
        monkeypatch.setattr(database, "create_engine", shared)
        monkeypatch.setattr(database, "_configure_sqlite", without_waiting)


@pytest.fixture(autouse=True)
def short_fits(request, monkeypatch):
    """Tests of platforms, money and pages need a fit, but not the most accurate one."""
    sampling = "pairgauge.estimators.latent.sampling"
    if _is_in(request, _NOT_ABOUT_ACCURACY):
        for name, value in _SHORT_FIT.items():
            monkeypatch.setattr(f"{sampling}.{name}", value)
    if not _is_in(request, {"latent"}):
        monkeypatch.setattr(f"{sampling}.FEW_CHOICES_SWEEPS", 30)


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    """Drawing is most of the time that a report takes. The rest of it is still written."""
    if _is_in(request, _NOT_ABOUT_FIGURES):
        report = "pairgauge.results.report"
        blank = dict.fromkeys(FIGURE_FILES, _BLANK)
        monkeypatch.setattr(f"{report}.figures.svg_files", lambda *_: blank)
        monkeypatch.setattr(f"{report}.charts.svg", lambda *_, **__: _BLANK)


def _is_in(request, names):
    """Whether the test's file, or a folder of it, has one of these names."""
    return bool(names & {*request.path.relative_to(request.config.rootpath).parts})


def pytest_collection_finish():
    """The libraries are loaded by now, and no collection of garbage need look at them again."""
    gc.freeze()
