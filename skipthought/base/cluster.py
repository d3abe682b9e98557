"""This process's place among the workers that TF_CONFIG names."""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from contextlib import contextmanager, suppress
from typing import Iterator, NamedTuple

from skipthought.base.console import log
from skipthought.base.errors import TrainingError, UserError

PREPARING = "preparing"
_MARK = b"skipthought: "
_SECONDS_TO_TELL = 15
_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
_POLL_SECONDS = 1
_MISSES_TO_BE_GONE = 10
_SECONDS_TO_APPEAR = 300
_SECONDS_TO_RETURN = 30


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


class Cluster(NamedTuple):
    addresses: list[str]  # the chief's first
    place: int  # this process's, among them
    greeter: Greeter  # only the chief opens it

    @property
    def is_chief(self) -> bool:
        return self.place == 0

    def wait_for_chief(self) -> None:
        """Returns when the run folder is ready, and TensorFlow listens in place of the greeter."""
        chief = self.addresses[0]
        patience = _SECONDS_TO_APPEAR
        heard = time.monotonic()
        log.info(f"Waiting for the chief at {chief}")
        while time.monotonic() - heard < patience:
            news = news_from(*_host_and_port(chief))
            if news == "":
                return
            if news == PREPARING:
                patience = _SECONDS_TO_RETURN
                heard = time.monotonic()
            elif news:
                raise TrainingError(f"The chief at {chief} ended before any step. {news}")
            time.sleep(_POLL_SECONDS)
        raise TrainingError(f"The chief at {chief} has not answered for {patience} s. See its log.")

    @contextmanager
    def leading(self) -> Iterator[None]:
        """Tells the other workers that the chief is alive, and why it ended if it does so early."""
        self.greeter.open(*_host_and_port(self.addresses[0]))
        reason = "It had no network to train."
        try:
            yield
        except Exception as error:
            reason = str(error) or type(error).__name__
            raise
        except BaseException:
            reason = "It was interrupted."
            raise
        finally:
            self.greeter.close(reason, listeners=len(self.addresses) - 1)

    @contextmanager
    def watching(self, done: threading.Event) -> Iterator[None]:
        """Until `done`, end this process if another goes. TensorFlow would wait for ever."""
        # In a ring: each watches the next, so one loss ends them all.
        other = self.addresses[(self.place + 1) % len(self.addresses)]

        def watch() -> None:
            misses = None  # until it has first been seen
            while not done.wait(_POLL_SECONDS):
                if _answers(other):
                    misses = 0
                elif misses is not None:
                    misses += 1
                if misses == _MISSES_TO_BE_GONE and not done.is_set():
                    log.error(f"The worker at {other} has gone. Start them all again to resume.")
                    os._exit(1)  # the step cannot be cancelled, and a run folder survives a kill

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()


def configured_cluster() -> Cluster | None:
    text = os.environ.get("TF_CONFIG", "").strip()
    try:
        config = json.loads(text or "{}")
        if not config.get("cluster"):
            return None
        jobs = config["cluster"]
        task = config["task"]
        addresses = [*jobs.get("chief", []), *jobs.get("worker", [])]
        address = jobs[task["type"]][int(task["index"])]
        is_sound = (
            set(jobs) <= {"chief", "worker"}
            and len(jobs.get("chief", [])) <= 1
            and int(task["index"]) >= 0
            and len(set(map(_host_and_port, addresses))) == len(addresses)
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise UserError(
            "TF_CONFIG should be JSON that names workers at distinct addresses, at most one chief, "
            f"no other jobs, and this process's task among them: {_EXAMPLE}"
        )
    return Cluster(addresses, addresses.index(address), Greeter()) if len(addresses) > 1 else None


@contextmanager
def outside_cluster() -> Iterator[None]:
    """Hides TF_CONFIG, for work that this process does alone."""
    hidden = os.environ.pop("TF_CONFIG", None)
    try:
        yield
    finally:
        if hidden is not None:
            os.environ["TF_CONFIG"] = hidden


def _host_and_port(address: str) -> tuple[str, int]:
    host, port = address.rsplit(":", 1)
    return host.strip("[]"), int(port)


def _answers(address: str) -> bool:
    try:
        socket.create_connection(_host_and_port(address), timeout=5).close()
    except OSError:
        return False
    return True
