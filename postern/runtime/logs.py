"""Log lines that hold no address beyond its host: a path, a query or a user name can be a secret."""

import logging
import re
from typing import Any

from postern.errors import Invalid

# It keeps the host, and a closing quote.
_URL = re.compile(r"(?<=\w://)(?:[^\s/?#]*@)?([^\s/?#'\"]*)\S*?(?=['\"]?[,)]{0,3}(?:\s|$))")


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if request := getattr(record, "request", None):
            # Django names the path, which for a one-time link holds its token.
            route = getattr(getattr(request, "resolver_match", None), "route", "")
            status = getattr(record, "status_code", "")
            record.msg, record.args = "%s for %s /%s", (status, getattr(request, "method", ""), route)
        return _URL.sub(r"\1", super().format(record))


def configuration(level: str) -> dict[str, Any]:
    """The level is Postern's own. Libraries stay quiet, since below a warning they log headers and bodies."""
    if (level := level.strip().upper()) not in logging.getLevelNamesMapping():
        raise Invalid("POSTERN_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
    line = "%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": Formatter, "fmt": line}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"level": "WARNING", "handlers": ["stderr"]},
        "loggers": {"postern": {"level": level}, "django": {"level": "ERROR", "handlers": []}},
    }
