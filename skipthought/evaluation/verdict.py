"""What the differences show, in words, and the ranking of several models.

A difference counts only if its interval leaves out zero.
"""

from __future__ import annotations

from typing import Any, Dict, NamedTuple

import numpy as np

from skipthought.base.console import duration, printable
from skipthought.config.schema import KEYS
from skipthought.evaluation.metrics import NO_INTERVAL, Outcome, Outcomes, difference, mean_of_tasks
from skipthought.evaluation.search_tasks import NEIGHBORS, PAIRS, PASSAGES
from skipthought.evaluation.tasks import TITLES
from skipthought.model.runtime import Runtime

Gaps = Dict[str, Dict[str, Any]]  # by task: the difference, and its interval

TRANSLATION_ADVICE = "To score the translations, run `generate` with --references."
CHECKS = (PASSAGES, PAIRS, NEIGHBORS)
_MORE_TRAINING = (
    "Try more text. For a network, also try longer training (train.max_epochs) "
    "or, if it has none, pretrained word vectors (embedding.init)."
)
Row = Dict[str, Any]

_CLEARLY_FASTER = 1.5
_WIDE_INTERVAL = 15  # points
_NOT_OF_THE_MODEL = ("train.log_every", "train.keep_checkpoints")


def verdict(differences: dict[str, Gaps], hybrid_over_bm25: Gaps) -> list[str]:
    """The verdict on the model against its controls. Other models have a ranking of their own."""
    controls = {name: _with_intervals(gaps) for name, gaps in differences.items() if name in TITLES}
    hybrid = _of_hybrid_search(_with_intervals(hybrid_over_bm25))
    return [*_against_controls(controls), *hybrid, *_advice(controls, hybrid_over_bm25)]


def with_interval(gap: dict[str, Any]) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(gap["difference"], *gap["interval"])


def _with_intervals(gaps: Gaps) -> Gaps:
    return {task: gap for task, gap in gaps.items() if tuple(gap["interval"]) != NO_INTERVAL}


def _by_standing(gaps: Gaps) -> list[list[str]]:
    """The tasks that were won, those that were level, and those that were lost."""
    return [[task for task, gap in gaps.items() if standing(gap) == sign] for sign in (1, 0, -1)]


def _against_controls(controls: dict[str, Gaps]) -> list[str]:
    ahead = []
    level = []
    behind = []
    for task in dict.fromkeys(task for gaps in controls.values() for task in gaps):
        standings = {name: standing(gaps[task]) for name, gaps in controls.items() if task in gaps}
        worst = min(standings.values())
        rivals = ", ".join(TITLES[name] for name in standings if standings[name] == worst)
        if worst > 0:
            ahead.append(task)
        elif worst == 0:
            level.append(f"{task} ({rivals})")
        else:
            behind.append(f"{task} ({rivals})")
    helped, unchanged, harmed = _by_standing(controls.get("untrained", {}))
    findings = [
        ("Training helped on {}: the model beats its untrained self.", helped),
        ("Training did not help on {}: the change is within the noise.", unchanged),
        ("Training did not help on {}: the model is worse than untrained.", harmed),
        ("The model beats every control on {}.", ahead),
        ("The model is level with the best control on {}: the gap is within the noise.", level),
        ("A control does better on {}.", behind),
    ]
    return [sentence.format(", ".join(names)) for sentence, names in findings if names]


def _advice(controls: dict[str, Gaps], hybrid_over_bm25: Gaps) -> list[str]:
    """Only a loss calls for advice. Being level may just mean that there are few examples."""
    losses = {
        task
        for gaps in controls.values()
        for task, gap in gaps.items()
        if standing(gap) < 0 and task not in hybrid_over_bm25  # an index ranks by the hybrid
    }
    trained = [standing(gap) for gap in controls.get("untrained", {}).values()]
    advice = []
    if trained and (min(trained) < 0 or (losses and max(trained) < 1)):
        advice.append(_MORE_TRAINING)
    for task, gap in hybrid_over_bm25.items():
        if standing(gap) < 0 and task not in CHECKS:
            advice.append(f"For the task {task}, search with --mode bm25.")
    if hybrid_over_bm25 and set(hybrid_over_bm25) <= set(CHECKS):
        advice.append("Real queries tell more than this check: give some to `evaluate --tasks`.")
    return advice


def _of_hybrid_search(gaps: Gaps) -> list[str]:
    sentences = []
    for verb, tasks in zip(("beats", "is level with", "loses to"), _by_standing(gaps)):
        if tasks:
            margins = (f"{task}, by {with_interval(gaps[task])}" for task in tasks)
            sentences.append(f"Hybrid search {verb} BM25 on {'; on '.join(margins)}.")
    return sentences


def standing(gap: dict[str, Any]) -> int:
    low, high = gap["interval"]
    return 1 if low > 0 else -1 if high < 0 else 0


class Entry(NamedTuple):
    name: str
    runtime: Runtime
    outcomes: Outcomes
    encoding_seconds: float | None

    def mean(self, tasks: list[str]) -> Outcome:
        return mean_of_tasks("mean", [self.outcomes[task] for task in tasks])


def ranking(entries: list[Entry]) -> list[Row]:
    """The best first, by the mean of the tasks' main scores."""
    tasks = _deciding_tasks(entries[0].outcomes)
    entries = sorted(entries, key=lambda entry: -entry.mean(tasks).main)
    first = entries[0]
    keys = _differing_keys([entry.runtime.settings for entry in entries])

    def row(entry: Entry) -> Row:
        gaps = {task: difference(entry.outcomes[task], first.outcomes[task]) for task in tasks}
        settings = entry.runtime.settings
        provenance = entry.runtime.bundles[0].manifest.provenance
        return {
            "model": entry.name,
            "mean": round(entry.mean(tasks).main, 3),
            "scores": {task: round(entry.outcomes[task].main, 3) for task in tasks},
            "against_first": difference(entry.mean(tasks), first.mean(tasks)),
            "beats_first_on": [task for task in tasks if standing(gaps[task]) > 0],
            "steps": provenance.get("step"),
            "training_seconds": provenance.get("seconds"),
            "dev_perplexity": provenance.get("dev_perplexity"),
            "encoding_seconds": entry.encoding_seconds,
            "settings": {key: settings[key] for key in keys if key in settings},
        }

    return list(map(row, entries))


def ranking_table(rows: list[Row]) -> list[list[str]]:
    """A header, then each model. A column that no model fills is left out."""

    def cells(rank: int, row: Row) -> dict[str, str]:
        def shown(key: str, form: Any) -> str:
            return "" if row[key] is None else form(row[key])

        return {
            "Rank": str(rank),
            "Model": printable(row["model"]),
            "Mean": f"{row['mean']:.1f}" if len(row["scores"]) > 1 else "",
            # The space keeps a task that is named "Mean" or "Steps" apart from that column.
            **{f"{task} ": f"{score:.1f}" for task, score in row["scores"].items()},
            "Against the first (95%)": with_interval(row["against_first"]) if rank > 1 else "",
            "Steps": shown("steps", "{:,}".format),
            "Training": shown("training_seconds", duration),
            "Perplexity": shown("dev_perplexity", "{:.1f}".format),
            "Encoding": shown("encoding_seconds", "{:.1f} s".format),
            **{key: _as_setting(row["settings"], key) for key in keys},
        }

    keys = _keys_of([row["settings"] for row in rows])
    by_model = [cells(rank, row) for rank, row in enumerate(rows, 1)]
    header = [name for name in by_model[0] if any(each[name] for each in by_model)]
    return [list(map(str.strip, header)), *([each[name] for name in header] for each in by_model)]


def ranking_notes(rows: list[Row]) -> list[str]:
    notes = []
    if set(rows[0]["scores"]) <= set(CHECKS):
        notes.append("Only the checks were run, which favour a model trained on this text.")
    with_perplexity = [row for row in rows if row["dev_perplexity"]]
    keys = (key for row in with_perplexity for key in row["settings"])
    if len(with_perplexity) > 1 and any(key.startswith("data.") for key in keys):
        notes.append("Perplexities compare only between models with the same data settings.")
    return notes


def choice(rows: list[Row]) -> str:
    """Among the models that are level with the first, one that is clearly faster wins."""
    first, second, *_ = rows
    level = [row for row in rows[1:] if standing(row["against_first"]) == 0]
    if not level:
        better = "".join(
            f" On {', '.join(row['beats_first_on'])} alone, {row['model']} is ahead of it."
            for row in rows
            if row["beats_first_on"]
        )
        lead = first["mean"] - second["mean"]
        reason = f"it scores higher than {second['model']}, by {lead:.1f}"
        return f"Use {first['model']}: {reason}.{better}"
    names = " and ".join(row["model"] for row in (first, *level))
    if any(np.ptp(row["against_first"]["interval"]) > _WIDE_INTERVAL for row in level):
        return f"There are too few examples to choose between {names} by their scores."
    fastest = min([first, *level], key=_encoding_seconds)
    ratio = max(map(_encoding_seconds, [first, *level])) / _encoding_seconds(fastest)
    if ratio < _CLEARLY_FASTER:
        return f"Use any of {names}: their scores are level."
    return (
        f"Use {fastest['model']}: {names} are level in their scores, and it encodes {ratio:.1f} "
        "times as fast as the slowest."
    )


def _deciding_tasks(outcomes: Outcomes) -> list[str]:
    """Real tasks, if there are any, and of those the ones with examples enough for an interval."""
    real = [task for task in outcomes if task not in CHECKS] or list(outcomes)
    return [task for task in real if not np.isnan(outcomes[task].resampled).any()] or real


def _keys_of(settings: list[dict[str, Any]]) -> list[str]:
    """The settings' keys in the schema's order, and then those of plug-ins."""
    named = dict.fromkeys(key for each in settings for key in each)
    return [key for key in KEYS if key in named] + [key for key in named if key not in KEYS]


def _differing_keys(settings: list[dict[str, Any]]) -> list[str]:
    """A pretrained encoder records no settings, and an earlier release fewer."""
    return [
        key
        for key in _keys_of(settings)
        if len(
            {repr(each.get(key)) for each in settings if key in each or (each and key not in KEYS)}
        )
        > 1
        and key not in _NOT_OF_THE_MODEL
    ]


def _as_setting(settings: dict[str, Any], key: str) -> str:
    value = settings.get(key, "")
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    if value is None or isinstance(value, bool):  # as in YAML
        value = str(value).lower()
    return printable(str(value), 40)


def _encoding_seconds(row: Row) -> float:
    return max(row["encoding_seconds"] or 0, 0.01)
