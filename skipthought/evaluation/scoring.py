"""Runs each encoder on each task."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from skipthought.base.console import log, progress_bar
from skipthought.base.hub import is_on_hub
from skipthought.evaluation import sentence_tasks
from skipthought.evaluation.comparison import compare
from skipthought.evaluation.controls import controls_for, thought_controls
from skipthought.evaluation.discovery import Found
from skipthought.evaluation.metrics import RESAMPLES, Outcomes
from skipthought.evaluation.tasks import MODEL, ComparedModels, Scored
from skipthought.evaluation.verdict import CHECKS, Entry, choice, ranking
from skipthought.model.runtime import Runtime
from skipthought.model.storage.manifest import WEIGHTS
from skipthought.version import VERSION


class _TimedEncoder:
    """Counts its time, and encodes a text only once for a task."""

    def __init__(self, runtime: Runtime, thought_only: bool = False) -> None:
        self._runtime = runtime
        self._is_raw = thought_only and has_network(runtime)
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
        vectors = self._encode([text for text, _ in new], prompt_name)
        if is_timed:
            self.seconds += time.perf_counter() - start
        self.vectors.update(zip(new, vectors))
        return vectors if len(new) == len(keys) else np.stack([self.vectors[key] for key in keys])

    def _encode(self, texts: list[str], prompt_name: str | None) -> np.ndarray:
        runtime = self._runtime
        if not self._is_raw:
            return runtime.encode(texts, prompt_name)
        ops = runtime.ops(texts)
        return runtime.in_chunks(partial(runtime.thoughts, ops, True), texts, ops)


def has_network(runtime: Runtime) -> bool:
    return all(member.manifest.network for member in runtime.members)


def score_tasks(
    runtime: Runtime,
    own_name: str,
    found: Found,
    has_controls: bool,
    others: dict[str, Runtime],
    split: str,
    thought_only: bool,
) -> dict[str, Any]:
    """What results.json holds, but for what made it. `own_name` is the model's, in a ranking."""
    models = {MODEL: runtime, **others}
    timed = {name: _TimedEncoder(each, thought_only) for name, each in models.items()}
    controls = {}
    if has_controls and thought_only:
        controls = thought_controls(runtime.members, runtime.encode)
    elif has_controls:
        controls = controls_for(runtime.members, timed[MODEL])
    compared = ComparedModels(
        runtime, {MODEL: timed[MODEL], **controls, **timed}, others, has_controls
    )
    scored: dict[str, Scored] = {}
    for name, task in progress_bar("Evaluating", iterable=found.tasks.items()):
        # A skip-thought model is not made for search, so its checks say nothing of an index.
        has_hybrid = not thought_only and not (name in CHECKS and has_network(runtime))
        scored[name] = task.score(compared._replace(has_hybrid=has_hybrid))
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
    seconds = {}
    if others and timed[MODEL].seconds:  # a classifier is scored by its answers, and not timed
        seconds = {name: round(encoder.seconds, 2) for name, encoder in timed.items()}
    entries = [
        Entry(own_name if name == MODEL else name, each, columns[name], seconds.get(name))
        for name, each in models.items()
    ]
    rows = ranking(entries) if others else []
    details = {name: each.classification for name, each in scored.items() if each.classification}
    optional = {
        "encoding_seconds": seconds,
        "ranking": rows,
        "classification": details,
        "queries": runtime.bundles[0].manifest.provenance.get("word_channel", {}).get("queries"),
        "unreadable": found.unreadable,
    }
    results = compare(columns.pop(MODEL), columns, hybrid)
    if rows:
        results["verdict"].append(choice(rows))
    return {
        **results,
        **{key: value for key, value in optional.items() if value},
        "protocol": {**_protocol(scored, split), "thought_only": thought_only},
    }


def _protocol(scored: dict[str, Scored], split: str) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "split": split,
        "folds": sentence_tasks.FOLDS,
        "C": sentence_tasks.C_GRID.tolist(),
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
