"""One JSON object a line, at a bounded rate, with secrets struck out."""

import json
import logging
import os
import re
import stat
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

LOG_NAME = "pairgauge.log"
MOST_BYTES = 5_000_000
WARNINGS_PER_MINUTE = 60
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 6
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s@]+@")
_SIGNATURE = re.compile(r"((?:Signature|Security-Token|[?&]token)=)[^&\s]+")
_LINK = re.compile(r"(/(?:join|task)/)[\w-]{16,}")


def configure_logs(file: Path | None = None) -> None:
    """Send our own log, and every library's warnings, to `file` or else to standard error."""
    _log_to(_PrivateLog(file, delay=True) if file else logging.StreamHandler(sys.stderr))


def log_in_folder(folder: Path) -> None:
    """Send them to a campaign's own log, which keeps one full file beside the current one."""
    _log_to(_PrivateLog(folder / LOG_NAME, maxBytes=MOST_BYTES, backupCount=1, delay=True))


def strike_from_logs(folder: Path, names: Iterable[str]) -> None:
    """Overwrite these names in a campaign's logs. A process that is writing them loses nothing."""
    for name in names:
        in_json = re.escape(json.dumps(name)[1:-1].encode())
        whole_word = re.compile(rb"(?:(?<!\w)|(?<=\\[nt]))%b(?!\w)" % in_json)
        for path in folder.glob(f"{LOG_NAME}*"):
            with path.open("r+b") as log:
                struck = whole_word.sub(lambda found: b"*" * len(found[0]), log.read())
                log.seek(0)
                log.write(struck)


class _PrivateLog(RotatingFileHandler):
    """The owner's alone, since a platform's error may name a person."""

    def _open(self) -> TextIOWrapper:
        path, private = Path(self.baseFilename), partial(os.open, mode=0o600)
        log = open(path, "a", encoding="utf-8", opener=private)  # noqa: SIM115
        # Not a device, nor whatever a link such as /dev/stdout leads to, nor another user's file.
        if stat.S_ISREG(path.lstat().st_mode):
            with suppress(PermissionError):
                os.fchmod(log.fileno(), 0o600)
        return log


class _RateLimit(logging.Filter):
    """Counts each logger's warnings apart, so that a flood from one hides no other's."""

    def __init__(self) -> None:
        super().__init__()
        self._began = time.monotonic()
        self._counts: Counter[str] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if time.monotonic() - self._began > 60:
            self._began, self._counts = time.monotonic(), Counter()
        self._counts[record.name] += 1
        if self._counts[record.name] == WARNINGS_PER_MINUTE:
            record.note = "further warnings from this source are left out for up to a minute"
        return self._counts[record.name] <= WARNINGS_PER_MINUTE


def _log_to(handler: logging.Handler) -> None:
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.add_log_level,
            structlog.stdlib.ExtraAdder(["note"]),
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            _strike_out_secrets,
            structlog.processors.JSONRenderer(),
        ]
    )
    handler.setFormatter(formatter)
    handler.addFilter(_RateLimit())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.raiseExceptions = False  # A full disk is reported once, by whoever needed the disk.
    for package in ("pairgauge", "pairgauge_tasks", "pairgauge_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )


def _strike_out_secrets(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
    secrets = [
        value
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
    ]

    def strike(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "***")
        text = _LINK.sub(r"\1***", text)
        return _SIGNATURE.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))

    return {key: strike(value) if isinstance(value, str) else value for key, value in event.items()}
