"""Puts a model's scores into its provenance, from which its card shows them."""

from __future__ import annotations

from contextlib import suppress

from skipthought.base.reading import read_json
from skipthought.evaluation.tasks import TITLES
from skipthought.model.runtime import Runtime
from skipthought.model.storage.bundle import RUN_ID, Bundle
from skipthought.model.storage.card import SCORES
from skipthought.model.storage.manifest import WEIGHTS


def with_latest_scores(runtime: Runtime) -> list[Bundle]:
    """A model's bundles, with the scores of its run's report if that is of these very vectors."""
    if not runtime.run:
        return runtime.bundles
    (bundle,) = runtime.bundles
    scores = dict(bundle.manifest.provenance.get(SCORES, {}))
    with suppress(OSError, ValueError, LookupError, TypeError):  # users may edit or delete it
        results = read_json(runtime.run.evaluation / "results.json")
        (member,) = results["made_by"]["members"]
        is_own = member["weights_checksum"] == bundle.fingerprint()[WEIGHTS]
        if is_own and not results["protocol"].get("thought_only"):
            for task, by_metric in results["model"].items():
                metric = next(iter(by_metric))
                scores[task] = {
                    "metric": metric,
                    "split": results["protocol"]["split"],
                    "score": by_metric[metric],
                    "controls": {
                        TITLES[name]: by_task[task][metric]
                        for name, by_task in results["controls"].items()
                        if name in TITLES and task in by_task
                    },
                }
    if scores == bundle.manifest.provenance.get(SCORES, {}):
        return runtime.bundles
    provenance = {**bundle.manifest.provenance, RUN_ID: bundle.run_id(), SCORES: scores}
    return [bundle.changed(provenance=provenance)]
