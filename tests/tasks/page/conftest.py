from contextlib import ExitStack

import pytest

from tests.support.prolific import TOKEN
from tests.support.stage import Stage


@pytest.fixture
def stage(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
    with ExitStack() as stack:
        made = Stage(stack, browser, tmp_path)
        yield made
        assert not made.complaints
