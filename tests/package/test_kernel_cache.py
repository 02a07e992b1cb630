"""Compiled code is kept between runs, wherever the package is installed."""

import subprocess
import sys
from pathlib import Path

import pytest

KERNEL = """
from pairgauge.compiled import compiled

@compiled()
def double(number):
    return 2 * number

assert double(2) == 4
print("cached" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture(autouse=True)
def unwritable_package(tmp_path, monkeypatch):
    Path("kernel.py").write_text(KERNEL)
    Path("__pycache__").touch()  # Unlike permissions, this stops root too.
    Path("temporary").mkdir()
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))


def run():
    return subprocess.check_output([sys.executable, "kernel.py"], text=True).strip()


def test_the_cache_goes_to_the_users_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert [run(), run()] == ["compiled", "cached"]
    assert not any(Path("temporary").iterdir())


def test_a_user_with_no_home_gets_a_private_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/dev/null")
    assert [run(), run()] == ["compiled", "cached"]
    [folder] = Path("temporary").iterdir()
    folder.chmod(0o777)
    assert run() == "compiled"
