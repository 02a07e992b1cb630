import json
import logging
from pathlib import Path

from pairgauge_workers.logs import configure_logs


def test_a_log_line_is_json_and_holds_no_secret(monkeypatch):
    monkeypatch.setenv("PROLIFIC_API_TOKEN", "first-secret")
    configure_logs(Path("log"))
    message = "redis://:second-secret@host and /a?X-Amz-Signature=third-secret&b=1"
    try:
        raise ValueError(message)
    except ValueError:
        logging.getLogger("library").exception("Token first-secret\nwas refused")
    [line] = Path("log").read_text().splitlines()
    assert json.loads(line)["event"] == "Token ***\nwas refused"
    assert "ValueError" in line
    assert "-secret" not in line
