"""The operator's log, as text or as one JSON object a line."""

import json
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from seatrial.model.base import Json

log = logging.getLogger(__name__)

_TEXT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
_resource: ContextVar[Json | None] = ContextVar("resource", default=None)


def configure(*, as_json: bool, verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter() if as_json else _TextFormatter(_TEXT))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("" if verbose else "seatrial").setLevel("DEBUG" if verbose else "INFO")
    # Python would otherwise print these straight to standard error, in a format of its own.
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: log.error("A thread failed", exc_info=failure.exc_value)
    sys.unraisablehook = lambda failure: log.error(
        "%s", failure.err_msg or "Exception ignored", exc_info=failure.exc_value
    )


@contextmanager
def about(reference: Json) -> Iterator[None]:
    """Label with that resource what Seatrial logs in this block and in the tasks it starts."""
    token = _resource.set(reference)
    try:
        yield
    finally:
        _resource.reset(token)


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        """Escape control characters, since messages quote other programs."""
        if record.levelno == logging.DEBUG and (resource := _resource_of(record)):
            path = "/".join(filter(None, map(resource.get, ("kind", "namespace", "name"))))
            record.message = f"[{path}] {record.message}"
        line = super().formatMessage(record).rstrip()
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        resource = _resource_of(record)
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{key: resource[key] for key in ("kind", "namespace", "name") if resource.get(key)},
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def _resource_of(record: logging.LogRecord) -> Json:
    if record.name.startswith("seatrial."):
        return _resource.get() or {}
    # kopf names the resource itself. Other libraries log from whichever task happens to run.
    return getattr(record, "k8s_ref", {})
