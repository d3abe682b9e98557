"""What answers at the chief's address until TensorFlow does, so that no worker waits in vain."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress

from skipthought.system.errors import UserError

PREPARING = "preparing"
_MARK = b"skipthought: "
_SECONDS_TO_TELL = 15


class Greeter:
    def __init__(self) -> None:
        self._news = PREPARING
        self._told = 0
        self._thread: threading.Thread | None = None
        self._closing = threading.Event()

    def open(self, host: str, port: int) -> None:
        server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        claim_port(server)
        try:
            server.bind(("", port))  # as TensorFlow will, since the host's name may be an alias
        except OSError as error:
            server.close()
            raise UserError(f"TF_CONFIG: cannot listen on port {port}: {error.strerror}.") from None
        server.listen()
        server.settimeout(0.1)
        self._thread = threading.Thread(target=self._answer, args=[server], daemon=True)
        self._thread.start()

    def close(self, reason: str = "", listeners: int = 0) -> None:
        """First gives that many workers a little time to hear the reason."""
        if self._thread:
            self._news = reason or PREPARING
            end = time.monotonic() + _SECONDS_TO_TELL
            while self._told < listeners and time.monotonic() < end:
                time.sleep(0.1)
            self._closing.set()
            self._thread.join()
            self._thread = None

    def _answer(self, server: socket.socket) -> None:
        with server:
            while not self._closing.is_set():
                with suppress(OSError), server.accept()[0] as connection:
                    news = self._news
                    connection.sendall(_MARK + news.encode("utf-8", "replace")[:1000])
                    self._told += news != PREPARING


def claim_port(listener: socket.socket) -> None:
    """A restart may take the port at once. On Windows, SO_REUSEADDR would share it."""
    option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
    listener.setsockopt(socket.SOL_SOCKET, option, 1)


def news_from(host: str, port: int) -> str | None:
    """The greeter's news. It is empty if TensorFlow answers, and None if nothing does."""
    try:
        with socket.create_connection((host, port), timeout=5) as connection:
            answer = connection.recv(2000)
    except OSError:
        return None
    if answer.startswith(_MARK):
        return answer[len(_MARK) :].decode("utf-8", "replace")
    return "" if answer else None  # a gRPC server begins by sending its settings
