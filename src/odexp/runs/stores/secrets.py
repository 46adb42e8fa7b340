"""Keep the passwords of store addresses out of messages and logs."""

import logging
import re

_IN_ADDRESS = re.compile(r"(://[^/\s:]*:)\S*(@)")
_IN_QUERY = re.compile(r"\b((?:password|passwd|pwd|token)=)[^\s&;]+()", re.IGNORECASE)


def redact(text: str) -> str:
    """Replace each password in a text by asterisks.

    >>> redact("postgresql://ann@lab:p@ss@db/runs?sslmode=require&password=x")
    'postgresql://ann@lab:***@db/runs?sslmode=require&password=***'
    """
    return _IN_QUERY.sub(r"\1***\2", _IN_ADDRESS.sub(r"\1***\2", text))


def redact_logging() -> None:
    """Redact every log message, because libraries log the addresses that they fail to reach."""
    make_record = logging.getLogRecordFactory()

    def make_redacted_record(*args: object, **kwargs: object) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        record.msg, record.args = redact(record.getMessage()), None
        return record

    logging.setLogRecordFactory(make_redacted_record)
