"""Signals, turned into something that lets the work end cleanly."""

from __future__ import annotations

import signal
import threading
from contextlib import contextmanager
from typing import Any, Callable, ContextManager, Iterable, Iterator


class Interruption:
    """Ctrl-C or SIGTERM, as a request to stop at the next step."""

    requested = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A second signal acts as usual."""

        def note(*_: object) -> None:
            self.requested = True
            restore()

        with _handling((signal.SIGINT, signal.SIGTERM), note) as restore:
            yield


def exiting_on_termination() -> ContextManager[object]:
    """Turns SIGTERM and SIGHUP into an exit, which leaves no partial files behind."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # Not one that nohup has turned off.
    return _handling([each for each in numbers if signal.getsignal(each) == signal.SIG_DFL], leave)


def ending_at_ctrl_c() -> ContextManager[object]:
    """Ends the process with no traceback, as it may while there is nothing to clean up."""
    is_python_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return _handling([signal.SIGINT] if is_python_default else [], signal.SIG_DFL)


@contextmanager
def _handling(numbers: Iterable[int], handler: Any) -> Iterator[Callable[[], None]]:
    in_main_thread = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in numbers if in_main_thread}

    def restore() -> None:
        for number, earlier in before.items():
            signal.signal(number, earlier)

    for number in before:
        signal.signal(number, handler)
    try:
        yield restore
    finally:
        restore()
