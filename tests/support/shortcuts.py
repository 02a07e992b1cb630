"""Shortcuts through set-up that most tests need and are not about."""

import sqlite3
from contextlib import closing
from functools import cache

import botocore.session
import pytest

from pairgauge.campaign.ledger.database import FILE_NAME, Ledger, embedded_url

_NOT_ABOUT_ACCURACY = {
    "tasks",
    "ledger",
    "test_audit.py",
    "test_crashes.py",
    "test_dashboard.py",
    "test_going_live.py",
    "test_reading_for_raters.py",
}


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

    if request.path.parent.name != "ledger":
        monkeypatch.setattr(Ledger, "_upgrade", copy_or_migrate)


@pytest.fixture(scope="session", autouse=True)
def shared_service_models():
    """Each boto3 session would read its JSON descriptions of the services again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield


@pytest.fixture(autouse=True)
def short_fits(request, monkeypatch):
    """Tests of platforms, money and pages need a fit, but not the most accurate one."""
    if _NOT_ABOUT_ACCURACY & {*request.path.parts[-4:]}:
        monkeypatch.setattr("pairgauge.estimators.latent.sampling.MANY_CHAINS", 2)
    if request.path.parent.name != "latent":
        monkeypatch.setattr("pairgauge.estimators.latent.sampling.FEW_CHOICES_SWEEPS", 30)
