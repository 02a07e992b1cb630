"""One JSON object a line, with the environment's secrets struck out."""

import logging
import os
import re
import sys
from pathlib import Path

import structlog
from structlog.typing import EventDict, WrappedLogger

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 6
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s@]+@")
_SIGNATURE = re.compile(r"((?:Signature|Security-Token|[?&]token)=)[^&\s]+")


def configure_logs(file: Path | None = None, level: int = logging.INFO) -> None:
    """Send our own log, and every library's warnings, to `file` or else to standard error."""
    handler = logging.FileHandler(file, delay=True) if file else logging.StreamHandler(sys.stderr)
    formatter = structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.format_exc_info,
            _strike_out_secrets,
            structlog.processors.JSONRenderer(),
        ]
    )
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.raiseExceptions = False  # A full disk is reported once, by whoever needed the disk.
    for package in ("pairgauge", "pairgauge_tasks", "pairgauge_workers"):
        logging.getLogger(package).setLevel(level)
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
        return _SIGNATURE.sub(r"\1***", _URL_PASSWORD.sub(r"\1***@", text))

    return {key: strike(value) if isinstance(value, str) else value for key, value in event.items()}
