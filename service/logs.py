"""How every process logs: a JSON object to a line, or plain text on a terminal. No request is ever quoted."""

import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from pythonjsonlogger.orjson import OrjsonFormatter

from workers.monitoring.context import LOG_CONTEXT
from workers.settings import Settings

GUNICORN_LOGS = {"root": {}, "handlers": {}, "loggers": {"gunicorn.error": {"level": "WARNING", "propagate": True}}}
"""Takes away gunicorn's own handlers, and leaves the root's."""


class JsonLines(OrjsonFormatter):
    def add_fields(self, log_data: dict[str, Any], record: logging.LogRecord, message_dict: dict[str, Any]) -> None:
        time = datetime.fromtimestamp(record.created, UTC)
        log_data.update(
            time=time, level=record.levelname, logger=record.name, pid=record.process, message=record.message
        )
        log_data.update(LOG_CONTEXT.get())
        # Celery attaches whole tracebacks, with their messages, as extra fields.
        if record.name.startswith(("service.", "workers.")):
            super().add_fields(log_data, record, {})
        if record.exc_info and record.exc_info[0]:
            kind, _, frames = record.exc_info
            # An exception's message may hold a name or a number from the request. Its type and place cannot.
            log_data.update(exception=kind.__name__, traceback="".join(traceback.format_tb(frames)))


class PlainLines(JsonLines):
    def jsonify_log_record(self, log_data: dict[str, Any]) -> str:
        del log_data["logger"], log_data["pid"]
        start = f"{log_data.pop('time').astimezone():%H:%M:%S} {log_data.pop('level')} {log_data.pop('message')}"
        frames = log_data.pop("traceback", "")
        return " ".join([start, *(f"{name}={value}" for name, value in log_data.items())]) + f"\n{frames}".rstrip()


def configure_logging(level: str = "") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter((PlainLines if sys.stderr.isatty() else JsonLines)(fmt=[]))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("service", "workers"):
        logging.getLogger(package).setLevel((level or Settings.from_environment().log_level).upper())
    logging.captureWarnings(True)
