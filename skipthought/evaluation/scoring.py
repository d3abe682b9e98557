"""Runs each encoder on each task."""

from __future__ import annotations

import time
from functools import partial
from pathlib import Path
from typing import Any, Sequence

import numpy as np
from sklearn.preprocessing import normalize

from skipthought.evaluation import protocol
from skipthought.evaluation.classification import ClassifierTask, score_classifiers
from skipthought.evaluation.comparison import Outcomes, compare
from skipthought.evaluation.controls import by_bm25, controls_for
from skipthought.evaluation.finding import AnyTask, Found
from skipthought.evaluation.metrics import RESAMPLES, Outcome, judge
from skipthought.evaluation.neighbor_check import NeighborCheck
from skipthought.evaluation.protocol import with_repeats_grouped
from skipthought.evaluation.ranking import SearchTask, by_cosine, judge_hybrid, judge_ranking
from skipthought.evaluation.tasks import Task
from skipthought.files.hub import is_on_hub
from skipthought.model import Model, bundles_of, members_of, run_of
from skipthought.storage.manifest import WEIGHTS
from skipthought.system.console import log, progress_bar
from skipthought.version import VERSION


class _TimedEncoder:
    """Counts its time, and encodes a text only once for a task."""

    def __init__(self, model: Model) -> None:
        self._model, self.seconds = model, 0.0
        self.vectors: dict[tuple[str, str | None], np.ndarray] = {}
        model.encode("a")  # so that starting up is not counted

    def __call__(self, texts: Sequence[str], prompt_name: str | None = None) -> np.ndarray:
        # An index strips each document, which changes no vector.
        keys = [(text.strip(), prompt_name) for text in texts]
        new = [key for key in dict.fromkeys(keys) if key not in self.vectors]
        start = time.perf_counter()
        vectors = self._model.encode([text for text, _ in new], prompt_name=prompt_name)
        self.seconds += time.perf_counter() - start
        self.vectors.update(zip(new, vectors))
        return vectors if len(new) == len(keys) else np.stack([self.vectors[key] for key in keys])


def score_tasks(
    model: Model,
    path: str | None,
    found: Found,
    controls: bool,
    others: dict[str, Model],
    split: str,
) -> dict[str, Any]:
    """What results.json holds. `path` is where the model was loaded from, if that is known."""
    members = members_of(model)
    timed = {name: _TimedEncoder(each) for name, each in {"model": model, **others}.items()}
    own = timed["model"]
    encoders = {"model": own, **(controls_for(members, own) if controls else {}), **timed}
    tasks = [
        with_repeats_grouped(task, own)
        if isinstance(task, Task) and task.name in found.own and task.kind == "classes"
        else task
        for task in found.tasks
    ]
    outcomes: dict[str, Outcomes] = {name: {} for name in encoders}
    hybrid: Outcomes = {}
    details = {}
    with progress_bar("Evaluating", total=len(tasks) * len(encoders)) as bar:
        for number, task in enumerate(tasks, 1):
            if isinstance(task, ClassifierTask):
                rivals = {name: (other, timed[name]) for name, other in others.items()}
                scored, details[task.name] = score_classifiers(task, model, rivals, controls)
                for name, outcome in scored.items():
                    outcomes.setdefault(name, {})[task.name] = outcome
                bar.update(len(encoders))
                continue
            for name, encode in encoders.items():
                bar.set_postfix_str(f"{task.name}, {name}")
                outcomes[name][task.name] = _run(task, encode, name == "tfidf", members[0].xp)
                bar.update()
            if isinstance(task, SearchTask):
                seconds = own.seconds  # the other models have no hybrid, so its time is left out
                sides = (partial(own, prompt_name=name) for name in ("document", "query"))
                hybrid[task.name], own.seconds = judge_hybrid(task, model, *sides), seconds
            if controls and isinstance(task, SearchTask):
                outcomes.setdefault("bm25", {})[task.name] = judge_ranking(task, by_bm25(task))
            for each in timed.values():
                each.vectors.clear()
            if len(tasks) > 2:
                score = outcomes["model"][task.name].main
                log.info(f"{task.name}: {score:.1f} ({number} of {len(tasks)})")
    times = {name: round(each.seconds, 2) for name, each in timed.items()}
    scored_by = {name: each for name, each in outcomes.items() if each}
    queries = members[0].manifest.provenance.get("word_channel", {}).get("queries")
    return {
        **compare(
            scored_by.pop("model"), scored_by, hybrid, times if others and own.seconds else {}
        ),
        **({"classification": details} if details else {}),
        **({"queries": queries} if queries else {}),
        **({"unreadable": found.unreadable} if found.unreadable else {}),
        "protocol": _protocol(tasks, split),
        "made_by": _description(model, path),
    }


def _run(task: AnyTask, encode: Any, is_fitted: bool, xp: Any) -> Outcome:
    """An encoder that is fitted on the texts must see the documents and the queries together."""
    if isinstance(task, NeighborCheck):
        return task.run(encode)
    assert not isinstance(task, ClassifierTask)
    if not isinstance(task, SearchTask):
        return judge(task, protocol.predict(task, encode, xp))
    if is_fitted:
        vectors = encode([*task.documents, *task.queries])
    else:
        vectors = np.vstack([encode(task.documents, "document"), encode(task.queries, "query")])
    return judge_ranking(task, by_cosine(task, normalize(vectors)))


def _protocol(tasks: list[AnyTask], split: str) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "split": split,
        "folds": protocol.FOLDS,
        "C": protocol.STRENGTHS.tolist(),
        "bootstrap_resamples": RESAMPLES,
        "examples": {},
        "documents": {},
        "repeated_rows": {},
    }
    for task in tasks:
        if isinstance(task, NeighborCheck):
            settings["neighbor_check"] = task.protocol()
        elif isinstance(task, SearchTask):
            settings["examples"][task.name] = len(task.queries)
            settings["documents"][task.name] = len(task.documents)
        elif isinstance(task, ClassifierTask):
            settings["examples"][task.name] = len(task.gold)
        else:
            settings["examples"][task.name] = len(task.test.gold)
            if task.groups is not None:
                settings["repeated_rows"][task.name] = len(task.groups) - int(task.groups.max()) - 1
    return settings


def _description(model: Model, path: str | None) -> dict[str, Any]:
    run = run_of(model)
    path = path or (str(run.path) if run else None)
    return {
        "skipthought": VERSION,
        "model": path if not path or is_on_hub(path) else Path(path).resolve().name,
        "dimension": model.dimension,
        "members": [
            {
                "channels": each.manifest.channels,
                "pooling": each.manifest.shape.pooling if each.manifest.architecture else None,
                "step": each.manifest.provenance.get("step"),
                "weights_checksum": each.fingerprint()[WEIGHTS],
            }
            for each in bundles_of(model)
        ],
    }
