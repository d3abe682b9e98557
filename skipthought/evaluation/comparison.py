"""The model beside its controls: differences, their intervals and a table."""

from __future__ import annotations

from typing import Any

from skipthought.base.console import counted, listed, printable
from skipthought.evaluation.metrics import (
    LEAST_EXAMPLES,
    Outcomes,
    difference,
    mean_of_tasks,
)
from skipthought.evaluation.search_tasks import NEIGHBORS, PAIRS, PASSAGES
from skipthought.evaluation.senteval import FIVE
from skipthought.evaluation.tasks import TITLES
from skipthought.evaluation.verdict import (
    ranking_notes,
    ranking_table,
    standing,
    verdict,
    with_interval,
)

MEAN_OF_FIVE = "MeanOfFive"
_SHOWN_SHARE = 80
_WIDEST_LINE = 160
_SHOWN_CONFUSIONS = 3
_CHECK_QUESTIONS = {PASSAGES: "sentence finds its own passage", PAIRS: "source finds its target"}
_QUERY_GROUPS = {"asked_for": "had been asked for", "not_asked_for": "had not been asked for"}


def compare(
    model: Outcomes,
    controls: dict[str, Outcomes],
    hybrid: Outcomes | None = None,
) -> dict[str, Any]:
    """`controls` may hold other models too. `hybrid` has the search tasks as `search` does them."""
    model = _with_mean_of_five(model)
    controls = {name: _with_mean_of_five(outcomes) for name, outcomes in controls.items()}
    differences = {
        name: {task: difference(model[task], outcome) for task, outcome in outcomes.items()}
        for name, outcomes in controls.items()
    }
    results: dict[str, Any] = {
        "model": _scores(model),
        "controls": {name: _scores(outcomes) for name, outcomes in controls.items()},
        "differences": differences,
    }
    over_bm25 = {
        task: difference(outcome, controls["bm25"][task])
        for task, outcome in (hybrid or {}).items()
        if "bm25" in controls
    }
    if hybrid:
        results.update(search=_scores(hybrid), search_over_bm25=over_bm25)
    return {**results, "verdict": verdict(differences, over_bm25)}


def table_rows(results: dict[str, Any]) -> list[list[str]]:
    """A header, then each task's main score for the model and each control."""
    controls = {name: scores for name, scores in results["controls"].items() if name in TITLES}
    columns = {"Model": results["model"]}
    if "search" in results:
        columns["Hybrid"] = results["search"]
    columns.update({TITLES[name]: scores for name, scores in controls.items()})

    def row(task: str, metric: str, comparison: str) -> list[str]:
        cells = (f"{each[task][metric]:.1f}" if task in each else "" for each in columns.values())
        return [task, metric, *cells, comparison]

    rows = [["Task", "Metric", *columns, "Over the best control (95%)"]]
    for task, scores in results["model"].items():
        gaps = [results["differences"][name][task] for name in controls if task in controls[name]]
        closest = min(gaps, key=lambda gap: (standing(gap), gap["difference"]), default=None)
        main_metric = next(iter(scores))
        rows.append(row(task, main_metric, with_interval(closest) if closest else ""))
        if "macro_f1" in scores:
            rows.append(row(task, "macro_f1", ""))
    return rows if controls else [each[:-1] for each in rows]


def as_text(results: dict[str, Any]) -> str:
    lines = _aligned(table_rows(results))
    if "ranking" in results:
        lines += ["", *ranking_lines(results["ranking"]), ""]
    return "\n".join([*lines, *notes(results), *results["verdict"]])


def ranking_lines(ranking: list[dict[str, Any]]) -> list[str]:
    """A row for each model or, if so many settings differ that it would not fit, a column."""
    table = ranking_table(ranking)
    as_rows = _aligned(table)
    as_columns = _aligned([list(column) for column in zip(*table)], names=1)
    fits = len(as_rows[0]) <= max(_WIDEST_LINE, len(as_columns[0]))
    return as_rows if fits else as_columns


def _aligned(rows: list[list[str]], names: int = 2) -> list[str]:
    """The first `names` columns are aligned on the left."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = [
        "  ".join(
            cell.ljust(width) if column < names else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        )
        for row in rows
    ]
    return list(map(str.rstrip, lines))


def notes(results: dict[str, Any]) -> list[str]:
    """What the checks are, and the findings that do not fit the table."""
    protocol = results["protocol"]
    lines = []
    for name, asking in _CHECK_QUESTIONS.items():
        if name in results["model"]:
            lines.append(
                f"{name}: how well a held-out {asking} among {protocol['documents'][name]:,}, "
                f"over {counted(protocol['examples'][name], 'example')}."
            )
    for name, count in protocol["examples"].items():
        if count < LEAST_EXAMPLES:
            lines.append(f"{name} has {counted(count, 'example')}, too few to tell any two apart.")
    check = protocol.get("neighbor_check")
    if check:
        lines.append(
            f"{NEIGHBORS}: how often a held-out sentence's next one is the nearest of "
            f"{counted(check['candidates'], 'candidate')}, over "
            f"{counted(check['sentences'], 'example')}."
        )
    for name, details in results.get("classification", {}).items():
        lines += _classifier_notes(name, results, details)
    for key, documents in _QUERY_GROUPS.items():
        group = results.get("queries", {}).get(key)
        if group:
            caveat = " So few say little." if group["queries"] < 3 * LEAST_EXAMPLES else ""
            lines.append(
                f"On {group['queries']:,} held-out queries whose documents {documents}, the word "
                f"channel's nDCG@10 went from {group['before']} to {group['after']} by learning "
                f"the others.{caveat}"
            )
    if "ranking" in results:
        lines += ranking_notes(results["ranking"])
    if protocol.get("thought_only"):
        lines.append("Each model with a network is scored by its encoder's raw vector alone.")
    return lines


def _classifier_notes(name: str, results: dict[str, Any], details: dict[str, Any]) -> list[str]:
    rows = counted(results["protocol"]["examples"][name], "row")
    method = "by cross-validation on" if details["cross_validated"] else "on"
    low, high = details["interval"]
    measure = "accuracy" if "confusions" in details else "share with just the right labels"
    lines = [
        f"{name}: {method} {rows}, the {measure} is between {low} and {high} (95%), and the "
        f"calibration error is {results['model'][name]['ece']:.1f}%."
    ]
    if any(name in scores for scores in results["controls"].values()):
        lines[0] += f" The classifiers beside it learnt from {details['others_learnt_from']}."
    pile = details.get("pile")
    if pile and pile["more_rows"]:
        return [
            "The accuracy on your texts is not known yet. The scores above are of the labelled "
            f"rows, which may be easier or harder. Label {counted(pile['more_rows'], 'more row')} "
            "of those that `label` and `suggest` draw at random from the run's texts."
        ]
    if pile and pile["texts"] < pile["all_texts"]:
        lines.append(
            f"They were drawn from the {pile['texts']:,} texts that the run had first. For all "
            f"{pile['all_texts']:,}, label more of the rows that are drawn at random."
        )
    for point in pile["thresholds"] if pile else ():
        lines.append(
            "At a probability of {probability} or more it answers {share}%, and at least "
            "{precision:g}% of those should be right.".format(**point)
        )
    if "confusions" not in details:
        lines.append("The difference and the verdict go by micro-F1.")
    if details["unchecked_labels"]:
        lines.append(f"These rows do not check the labels {listed(details['unchecked_labels'])}.")
    checked = [each for each in details["classes"] if each["rows"]]
    weakest = min(checked, key=lambda each: each["recall"], default=None)
    if weakest and weakest["recall"] < 100:
        lines.append(
            f"The weakest label is {printable(weakest['label'])}, with a recall of "
            f"{weakest['recall']}% on {counted(weakest['rows'], 'row')}."
        )
    if "answered" in details and not pile:
        point = min(details["answered"], key=lambda point: abs(point["share"] - _SHOWN_SHARE))
        lines.append(
            "With a probability of at least {probability}, it answers {share}% of them, and "
            "{accuracy}% of those are right.".format(**point)
        )
    for each in details.get("confusions", [])[:_SHOWN_CONFUSIONS]:
        label = printable(each["label"])
        guess = printable(each["predicted"])
        example = printable(each["examples"][0])
        lines.append(
            f"  {label} was taken for {guess} in {counted(each['count'], 'row')}: {example[:80]}"
        )
    return lines


def _with_mean_of_five(outcomes: Outcomes) -> Outcomes:
    if not set(FIVE) <= set(outcomes):
        return outcomes
    return {**outcomes, MEAN_OF_FIVE: mean_of_tasks("accuracy", [outcomes[task] for task in FIVE])}


def _scores(outcomes: Outcomes) -> dict[str, dict[str, float]]:
    return {
        task: {metric: round(float(score), 3) for metric, score in outcome.scores.items()}
        for task, outcome in outcomes.items()
    }
