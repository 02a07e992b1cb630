from contextlib import ExitStack

import pytest

from tests.support.page import hosted
from tests.support.prolific import TOKEN, FakeProlific


@pytest.fixture
def fake(monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    with FakeProlific() as server:
        yield server


@pytest.fixture
def launch(fake, tmp_path):
    """Starts a campaign of 30p tasks, which cost 43p each, and runs it until it recruits."""
    with ExitStack() as stack:

        def start(options=(), recruiting=True, **settings):
            usual = {"n_items": 8, "budget": {"answers": 20}, "tasks_per_round": 2}
            usual["estimator"] = "bl-random"
            platform = fake.platform(**{"overrun": 1, **dict(options)})
            driver = stack.enter_context(hosted(tmp_path, platform=platform, **usual | settings))
            if recruiting:
                driver.run_until(lambda: fake.market.fillable)
            return driver

        yield start
        fake.outage = None  # Or closing the page would wait for it to end.
