"""Logs and progress bars, all on stderr."""

from __future__ import annotations

import logging
import re
import sys
import time
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Sequence

from tqdm import tqdm

_LOG_SECONDS = 10
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.title()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + without_controls(record.getMessage()), file=sys.stderr)
        sys.stderr.flush()  # before Python 3.9, a redirected one is buffered


log = logging.getLogger("skipthought")


@contextmanager
def showing_log(always: bool = False) -> Iterator[None]:
    """Shows the log on stderr for a while, unless the program has set up logging of its own."""
    is_shown = any(isinstance(each, _AboveProgressBars) for each in log.handlers)
    if is_shown or (log.hasHandlers() and not always):
        yield
        return
    handler = _AboveProgressBars()
    level = log.level
    propagate = log.propagate
    log.addHandler(handler)
    log.setLevel(level or logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


def progress_bar(description: str, shown: bool | None = None, **options: Any) -> tqdm:
    """By default a bar shows only on a terminal, and only when the log is not silenced."""
    if shown is None:
        shown = log.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    return tqdm(desc=description, disable=not shown, leave=False, dynamic_ncols=True, **options)


@contextmanager
def forecasting(description: str, total: int) -> Iterator[Callable[..., None]]:
    """Yields a function that counts work as done. With no terminal, it logs the time left."""
    start = logged = time.perf_counter()
    done = 0

    def advance(amount: int = 1) -> None:
        nonlocal done, logged
        done += amount
        now = time.perf_counter()
        bar.update(amount)
        if bar.disable and now - logged > _LOG_SECONDS:
            left = duration((now - start) * (total - done) / done)
            logged = now
            log.info(f"{description}: {done / total:.0%} done; about {left} left")

    with progress_bar(description, total=total, bar_format="{l_bar}{bar}| {remaining} left") as bar:
        yield advance


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """The first few, each safe to print."""
    shown = ", ".join(printable(name, 80) for name in names[:most])
    return f"{shown}, …" if len(names) > most else shown


def printable(text: str, width: int = 300) -> str:
    """The start of a text on one line, without the characters that would control a terminal."""
    line = without_controls(" ".join(text.split())[: width + 1])
    return line if len(line) <= width else f"{line[:width]}…"


def without_controls(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)
