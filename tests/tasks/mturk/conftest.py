import time
from types import SimpleNamespace

import pytest

from pairgauge_tasks.sandbox import market


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves the sandbox's clock forward by some seconds."""
    skipped = []
    monkeypatch.setattr(market, "time", SimpleNamespace(time=lambda: time.time() + sum(skipped)))
    return skipped.append
