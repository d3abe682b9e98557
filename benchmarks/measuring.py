"""Running a process, with its time and memory, and printing figures with their spread."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Sequence

COMMAND = [sys.executable, "-m", "skipthought"]


class Measured(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of the largest process

    @property
    def result(self) -> dict[str, float]:
        return json.loads(self.output.splitlines()[-1])


def measure(*command: object, until: Callable[[], bool] | None = None) -> Measured:
    """Run a command to its end, or kill it once `until` holds."""
    arguments = list(map(str, command))
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=output, stderr=errors)
        killed = False
        while True:
            ended, status, usage = os.wait4(process.pid, os.WNOHANG if until else 0)
            if ended:
                break
            time.sleep(0.25)
            if until and not killed and until():
                process.kill()
                killed = True
        seconds = time.perf_counter() - start
        process.returncode = status
        output.seek(0)
        errors.seek(0)
        if status and not killed:
            sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()[-3000:]}")
        peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Measured(output.read(), seconds, usage.ru_utime + usage.ru_stime, peak_mb)


@contextmanager
def served(*arguments: object) -> Iterator[int]:
    """Starts the command `serve` or `label`, and yields its port."""
    command = [*COMMAND, *map(str, arguments), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = ""
            for line in server.stderr:
                said += line
                if "http://" in line:
                    yield int(line.rpartition(":")[2])
                    return
            sys.exit(f"{' '.join(command)} failed:\n{said}")
        finally:
            server.kill()


def metrics_of(run: Path) -> list[dict[str, float]]:
    """The rows that a training has finished writing."""
    metrics = run / "metrics.jsonl"
    lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
    return list(map(json.loads, lines))


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, then the lowest and highest."""
    low, middle, high = (
        f"{x:,.{digits}f}" for x in (min(values), statistics.median(values), max(values))
    )
    return f"{middle} ({low}–{high})"


def ratios(ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Taken within each round, so that the machine's drift cancels."""
    return spread([mine / other for mine, other in zip(ours, theirs)], 2)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)
