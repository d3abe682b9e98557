"""Runs each encoder on each task."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.evaluation import protocol
from skipthought.evaluation.comparison import Outcomes, compare
from skipthought.evaluation.controls import controls_for
from skipthought.evaluation.finding import Found
from skipthought.evaluation.metrics import RESAMPLES
from skipthought.evaluation.tasks import MODEL, Contest, Scored
from skipthought.files.hub import is_on_hub
from skipthought.runtime import Runtime
from skipthought.storage.manifest import WEIGHTS
from skipthought.system.console import log, progress_bar
from skipthought.version import VERSION


class _TimedEncoder:
    """Counts its time, and encodes a text only once for a task."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.seconds = 0.0
        self.vectors: dict[tuple[str, str | None], np.ndarray] = {}
        runtime.encode(["a"])  # so that starting up is not counted

    def __call__(
        self, texts: Sequence[str], prompt_name: str | None = None, is_timed: bool = True
    ) -> np.ndarray:
        # An index strips each document, which changes no vector.
        keys = [(text.strip(), prompt_name) for text in texts]
        new = [key for key in dict.fromkeys(keys) if key not in self.vectors]
        start = time.perf_counter()
        vectors = self._runtime.encode([text for text, _ in new], prompt_name)
        if is_timed:
            self.seconds += time.perf_counter() - start
        self.vectors.update(zip(new, vectors))
        return vectors if len(new) == len(keys) else np.stack([self.vectors[key] for key in keys])


def score_tasks(
    runtime: Runtime, found: Found, has_controls: bool, others: dict[str, Runtime], split: str
) -> dict[str, Any]:
    """What results.json holds, but for what made it."""
    timed = {name: _TimedEncoder(each) for name, each in {MODEL: runtime, **others}.items()}
    controls = controls_for(runtime.members, timed[MODEL]) if has_controls else {}
    contest = Contest(runtime, {MODEL: timed[MODEL], **controls, **timed}, others, has_controls)
    scored: dict[str, Scored] = {}
    for name, task in progress_bar("Evaluating", iterable=found.tasks.items()):
        scored[name] = task.score(contest)
        for encoder in timed.values():
            encoder.vectors.clear()
        if len(found.tasks) > 2:
            main = scored[name].outcomes[MODEL].main
            log.info(f"{name}: {main:.1f} ({len(scored)} of {len(found.tasks)})")
    columns: dict[str, Outcomes] = {}
    for name, each in scored.items():
        for column, outcome in each.outcomes.items():
            columns.setdefault(column, {})[name] = outcome
    hybrid = {name: each.hybrid for name, each in scored.items() if each.hybrid}
    seconds = {name: round(encoder.seconds, 2) for name, encoder in timed.items()}
    is_timed = others and timed[MODEL].seconds
    details = {name: each.classification for name, each in scored.items() if each.classification}
    optional = {
        "classification": details,
        "queries": runtime.bundles[0].manifest.provenance.get("word_channel", {}).get("queries"),
        "unreadable": found.unreadable,
    }
    return {
        **compare(columns.pop(MODEL), columns, hybrid, seconds if is_timed else {}),
        **{key: value for key, value in optional.items() if value},
        "protocol": _protocol(scored, split),
    }


def _protocol(scored: dict[str, Scored], split: str) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "split": split,
        "folds": protocol.FOLDS,
        "C": protocol.STRENGTHS.tolist(),
        "bootstrap_resamples": RESAMPLES,
    }
    for key in ("examples", "documents", "repeated_rows"):
        settings[key] = {
            name: each.counts[key] for name, each in scored.items() if key in each.counts
        }
    for each in scored.values():
        settings.update(each.protocol)
    return settings


def made_by(runtime: Runtime, path: str | None) -> dict[str, Any]:
    """`path` is where the model was loaded from, if that is known."""
    path = path or (str(runtime.run.path) if runtime.run else None)
    return {
        "skipthought": VERSION,
        "model": path if not path or is_on_hub(path) else Path(path).resolve().name,
        "dimension": runtime.dimension,
        "members": [
            {
                "channels": each.manifest.channels,
                "pooling": each.manifest.shape.pooling if each.manifest.architecture else None,
                "step": each.manifest.provenance.get("step"),
                "weights_checksum": each.fingerprint()[WEIGHTS],
            }
            for each in runtime.bundles
        ],
    }
