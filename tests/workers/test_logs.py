import json
import logging
import os
from pathlib import Path

from pairgauge_workers import logs
from pairgauge_workers.logs import configure_logs, log_in_folder


def test_a_log_line_is_json_and_holds_no_secret(monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "first-secret")
    configure_logs(Path("log"))
    message = "redis://:second-secret@host and /a?X-Amz-Signature=third-secret&b=1"
    message += " at http://host/join/the-fourth-long-secret"
    try:
        raise ValueError(message)
    except ValueError:
        logging.getLogger("library").exception("Token first-secret\nwas refused")
    [line] = Path("log").read_text().splitlines()
    assert json.loads(line)["event"] == "Token ***\nwas refused"
    assert "ValueError" in line
    assert "-secret" not in line


def test_a_flood_of_warnings_is_cut_short_and_hides_no_other():
    configure_logs(Path("log"))
    for _ in range(1000):
        logging.getLogger("server").warning("Invalid request")
    logging.getLogger("steps").warning("Not paid")
    *flood, other = map(json.loads, Path("log").read_text().splitlines())
    assert (len(flood), other["event"]) == (logs.WARNINGS_PER_MINUTE, "Not paid")
    assert "left out" in flood[-1]["note"]


def test_a_campaigns_log_is_bounded_and_its_owners_alone(monkeypatch):
    monkeypatch.setattr(logs, "MOST_BYTES", 1000)
    Path("pairgauge.log").touch(mode=0o644)
    log_in_folder(Path())
    for _ in range(100):
        logging.getLogger("pairgauge").info("steps ran")
    files = [file.stat() for file in Path().iterdir()]
    assert [(file.st_size <= 1000, file.st_mode & 0o777) for file in files] == [(True, 0o600)] * 2


def test_a_named_log_is_private_too_but_a_pipe_or_a_links_target_is_left_alone():
    os.mkfifo("pipe")
    Path("link").symlink_to("target")
    Path("target").touch()
    for name in ("pipe", "target"):
        Path(name).chmod(0o644)
    with open("pipe", "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)):
        for name in ("pipe", "link", "new"):
            configure_logs(Path(name))
            logging.getLogger("pairgauge").info("steps ran")
    modes = [Path(name).stat().st_mode & 0o777 for name in ("pipe", "target", "new")]
    assert modes == [0o644, 0o644, 0o600]
