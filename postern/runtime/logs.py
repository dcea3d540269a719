"""Log lines that hold no address beyond its host: a path, a query or a user name can be a secret."""

import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from postern.errors import Invalid

# The call that the running task works on, for every line that it logs.
call_id: ContextVar[str] = ContextVar("call_id", default="")

# It keeps the host, and a closing quote.
_URL = re.compile(r"(?<=\w://)(?:[^\s/?#]*@)?([^\s/?#'\"]*)\S*?(?=['\"]?[,)]{0,3}(?:\s|$))")


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            # Django names the path, which for a one-time link holds its token.
            route = getattr(getattr(request, "resolver_match", None), "route", "")
            status = getattr(record, "status_code", "")
            record.msg, record.args = "%s for %s /%s", (status, getattr(request, "method", ""), route)
        record.call = f" {call}" if (call := call_id.get()) else ""
        return _URL.sub(r"\1", super().format(record))


class JsonFormatter(Formatter):
    """One object a line. A traceback is part of its message."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            **({"call_id": call} if (call := call_id.get()) else {}),
            "message": super().format(record).encode(errors="backslashreplace").decode(),
        }
        return orjson.dumps(line).decode()


_FORMATS = {
    "text": {"()": Formatter, "fmt": "%(asctime)s %(levelname)s %(name)s[%(process)d]%(call)s %(message)s"},
    "json": {"()": JsonFormatter},
}


def configuration(level: str, format_name: str) -> dict[str, Any]:
    """The level is Postern's own. Libraries stay quiet, since below a warning they log headers and bodies."""
    if (level := level.strip().upper()) not in logging.getLevelNamesMapping():
        raise Invalid("POSTERN_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
    if not (formatter := _FORMATS.get(format_name.strip().lower())):
        raise Invalid("POSTERN_LOG_FORMAT must be text or json.")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": formatter},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {"postern": {"level": level}, "django": {"level": "ERROR", "handlers": []}},
    }
