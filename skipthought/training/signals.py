"""Ctrl-C and SIGTERM as a request to stop."""

from __future__ import annotations

import signal
import threading
from contextlib import contextmanager
from typing import Iterator


class Interruptible:
    interrupted = False

    @contextmanager
    def noting_signals(self) -> Iterator[None]:
        """The first signal sets `interrupted`; a second acts as usual."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
        before = {number: signal.getsignal(number) for number in numbers}

        def restore() -> None:
            for number, handler in before.items():
                signal.signal(number, handler)

        def stop(*_: object) -> None:
            self.interrupted = True
            restore()

        for number in numbers:
            signal.signal(number, stop)
        try:
            yield
        finally:
            restore()
