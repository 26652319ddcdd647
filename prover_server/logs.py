"""One JSON object a line, on stderr."""

import json
import logging
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime

_logger = logging.getLogger("qprover")


def log(event: str, level: int = logging.INFO, **fields: str | float | None) -> None:
    _logger.log(level, event, extra={"fields": fields})


def log_exception(event: str, **fields: str | float | None) -> None:
    _logger.exception(event, extra={"fields": fields})


def configure(level: str, secrets: Sequence[str]) -> None:
    """Log only warnings and errors from libraries, whose other messages can quote credentials."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(secrets))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Without a handler, DBOS adds a plain-text one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
    # IBM's client adds a handler of its own, which could print the account. Silencing it loses
    # nothing, since it also raises its errors.
    logging.getLogger("qiskit_ibm_runtime").setLevel(logging.CRITICAL)
    _logger.setLevel(level.upper())


class _JsonFormatter(logging.Formatter):
    def __init__(self, secrets: Sequence[str]) -> None:
        super().__init__()
        self._secrets = sorted(secrets, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote a circuit or a target, so only its origin is kept.
            entry["error"] = record.exc_info[0].__name__
            entry["traceback"] = "".join(traceback.format_tb(record.exc_info[2]))
        return json.dumps({name: self._redact(value) for name, value in entry.items()})

    def _redact(self, value: object) -> object:
        if isinstance(value, str):
            for secret in self._secrets:
                value = value.replace(secret, "[secret]")
        return value
