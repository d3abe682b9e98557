"""This process's place among the workers that TF_CONFIG names."""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from contextlib import contextmanager
from typing import Iterator, NamedTuple

from skipthought.system.console import log
from skipthought.system.errors import TrainingError, UserError
from skipthought.system.greeter import PREPARING, Greeter, news_from

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
_POLL_SECONDS = 1
_MISSES_TO_BE_GONE = 10
_SECONDS_TO_APPEAR = 300
_SECONDS_TO_RETURN = 30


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
