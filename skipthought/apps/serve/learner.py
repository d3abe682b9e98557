"""Learns from a run's labels in a second process, where it holds up no request."""

from __future__ import annotations

import atexit
import logging
import multiprocessing
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from skipthought.apps.classify.loop import Round, learn
from skipthought.apps.classify.pile import Pile
from skipthought.base.registry import load_plugin, loaded_plugins

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 20  # after a failure. `train` may only have held the run for a while


class Learner:
    """It learns at once, and again whenever the pile has changed, also by `train --add`."""

    def __init__(self, run: Path) -> None:
        self.round: Round | None = None
        self.version: Any = None  # of the pile, when that round began
        self.failure: str | None = None
        spawn = multiprocessing.get_context("spawn")
        self._pipe, other_end = spawn.Pipe()
        process = spawn.Process(target=_keep_learning, args=(run, other_end, loaded_plugins))
        process.start()
        atexit.register(process.kill)  # a run bears that at any moment
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                found, self.version, self.failure = self._pipe.recv()
                self.round = found or self.round
        self.failure = "Its process has ended. Start `skipthought label` again."


def _keep_learning(run: Path, pipe: Any, plugins: list[str]) -> None:
    def end_with_the_server() -> None:
        pipe.poll(None)  # the server sends nothing, and the system closes its end however it ends
        os._exit(0)

    threading.Thread(target=end_with_the_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
        os.setpgrp()  # so that Ctrl-C reaches only the server
    logging.disable()  # it would repeat its advice at every label
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a kill would leave behind
    for source in plugins:
        load_plugin(source)
    pile = Pile(run)
    while True:
        version = pile.version()
        retry_at = float("inf")
        try:
            pipe.send((learn(run), version, None))
        except Exception as error:  # the labels are safe, so labelling goes on
            pipe.send((None, version, str(error) or repr(error)))
            retry_at = time.monotonic() + _RETRY_SECONDS
        while pile.version() == version and time.monotonic() < retry_at:
            time.sleep(_POLL_SECONDS)
