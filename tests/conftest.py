import gc
import os
import time

import pytest

from pairgauge.estimators import ESTIMATORS
from pairgauge_workers.cli import ALLOCATIONS_BETWEEN_COLLECTIONS

pytest_plugins = ["tests.support.services", "tests.support.shortcuts"]

# Set on import, so that fixtures of any scope and child processes never find real credentials.
for name in list(os.environ):
    if name.startswith(("AWS_", "PAIRGAUGE_", "PROLIFIC_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="dummy",
    AWS_SECRET_ACCESS_KEY="dummy",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    OPENBLAS_NUM_THREADS="1",
)
gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, help="kill -9s in each chaos test, if not a few")
    parser.addoption("--sequences", type=int, help="sequences of commands on each platform")
    parser.addoption("--chaos-seed", type=int, default=1, help="seeds both")
    parser.addoption("--mutations", action="store_true", help="take out each safeguard in turn")


@pytest.fixture
def move_clock(monkeypatch):
    """A function that moves this process's clock on by some seconds."""
    real, ahead = time.time, [0.0]
    monkeypatch.setattr(time, "time", lambda: real() + ahead[0])
    return lambda seconds: ahead.__setitem__(0, ahead[0] + seconds)


@pytest.fixture
def toys(monkeypatch):
    """A toy estimator, registered by its one line."""
    monkeypatch.setitem(ESTIMATORS, "tally", "tests.support.tally:Tally")


@pytest.fixture
def no_models(monkeypatch):
    """As if the extra `models` were not installed."""
    monkeypatch.setattr("pairgauge.embedding.embed.EXTRA_MODULES", ["not_installed"])
