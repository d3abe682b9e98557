"""The values that each training step logs, and the words for a row of them."""

from __future__ import annotations

from typing import Any

from skipthought.estimator.plan import Plan
from skipthought.network.tensorflow.compat import Tensor, tf

_COLLECTION = "logged"
_BESIDE_A_DEV_LOSS = {
    "decoders": ("dev_perplexity", "full softmax, perplexity {:.1f}"),
    "teacher": ("dev_teacher_cosine", "cosine {:.3f}"),
    "labels": ("dev_accuracy", "accuracy {:.1%}"),
}


def log_value(name: str, value: Tensor) -> None:
    """Its mean over the steps goes into metrics.jsonl, and to TensorBoard."""
    tf.add_to_collection(_COLLECTION, (name, value))


def logged_values() -> dict[str, list[Tensor]]:
    """Those of the default graph, with a tensor for each replica of this process."""
    values = {"loss": tf.get_collection(tf.GraphKeys.LOSSES)[-1:]}  # the Estimator puts it there
    for name, value in tf.get_collection(_COLLECTION):
        values.setdefault(name, []).append(value)
    return values


def training_loss_text(row: dict[str, Any], plan: Plan) -> str:
    notes = {"decoders": f"{plan.config.train.softmax} softmax"}
    return f"training loss {_as_a_sum(row, '', plan.objective_weights, notes)}"


def dev_loss_text(row: dict[str, Any], plan: Plan) -> str:
    notes = {
        objective: form.format(row[metric])
        for objective, (metric, form) in _BESIDE_A_DEV_LOSS.items()
        if metric in row
    }
    return f"dev loss {_as_a_sum(row, 'dev_', plan.dev_weights, notes)}"


def _as_a_sum(
    row: dict[str, Any], prefix: str, weights: dict[str, float], notes: dict[str, str]
) -> str:
    terms = []
    for name, weight in weights.items():
        factor = "" if weight == 1 else f"{weight:g} × "
        note = f" ({notes[name]})" if name in notes else ""
        terms.append(f"{factor}{name} {row[f'{prefix}{name}_loss']:.3f}{note}")
    return f"{row[f'{prefix}loss']:.3f} = {' + '.join(terms)}"
