"""Logs and progress bars, all on stderr."""

from __future__ import annotations

import logging
import sys
from typing import Any

from tqdm import tqdm


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.title()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)
        sys.stderr.flush()  # before Python 3.9, a redirected one is buffered


log = logging.getLogger("skipthought")
log.addHandler(_AboveProgressBars())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def progress_bar(description: str, shown: bool | None = None, **options: Any) -> tqdm:
    """By default it shows only on a terminal, and only when the log is not silenced."""
    if shown is None:
        shown = log.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    return tqdm(desc=description, disable=not shown, leave=False, dynamic_ncols=True, **options)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
