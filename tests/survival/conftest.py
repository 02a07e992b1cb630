import pytest

from tests.support.prolific import TOKEN


@pytest.fixture(autouse=True)
def prolific_token(monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", TOKEN)
