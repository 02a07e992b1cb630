import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.build import build_wheel

from tests.support.campaigns import Driver, write_campaign

ROOT = Path(__file__).parents[2]
PACKAGES = {
    "pairgauge": "orchestrator",
    "pairgauge_tasks": "tasks",
    "pairgauge_workers": "workers",
}


def test_the_wheel_holds_our_three_packages_whole_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        names = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in names} == set(PACKAGES)
    sources = {
        file.relative_to(ROOT / folder).as_posix()
        for package, folder in PACKAGES.items()
        for file in (ROOT / folder / package).rglob("*.*")
        if "__pycache__" not in file.parts
    }
    examples = {file.relative_to(ROOT / "config") for file in (ROOT / "config").rglob("*.*")}
    assert sources | {f"pairgauge_workers/examples/{name}" for name in examples} <= names
    assert {f"{package}/py.typed" for package in PACKAGES} <= names


def large_libraries(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "pairgauge_workers", *arguments]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    return loaded & {"numpy", "pydantic", "rich", "sqlalchemy", "boto3", "celery"}


def test_help_and_status_load_only_what_they_need():
    assert not large_libraries("--help")
    Driver(path := write_campaign("."))
    assert large_libraries("status", path, "--out", "out") == {"pydantic", "rich", "sqlalchemy"}


def test_the_shell_can_complete_a_command(monkeypatch):
    monkeypatch.setenv("_PAIRGAUGE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "pairgauge st")
    monkeypatch.setenv("COMP_CWORD", "1")
    command = [sys.executable, "-m", "pairgauge_workers"]
    assert subprocess.check_output(command, text=True).split() == ["status", "stop"]
