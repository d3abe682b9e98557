"""Several models in one ranking, with what differs between them, and which one to use."""

from __future__ import annotations

from typing import Any, Dict, NamedTuple

import numpy as np

from skipthought.base.console import duration, printable
from skipthought.config.schema import KEYS
from skipthought.evaluation.metrics import Outcome, Outcomes, difference, mean_of_tasks
from skipthought.evaluation.verdict import CHECKS, standing, with_interval
from skipthought.model.runtime import Runtime

Row = Dict[str, Any]

_CLEARLY_FASTER = 1.5
_WIDE_INTERVAL = 15  # points
_NOT_OF_THE_MODEL = ("train.log_every", "train.keep_checkpoints")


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
    """In the schema's order, and then those of plug-ins."""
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
