"""What the hooks take from a training graph: the values to log, and the weights for a bundle."""

from __future__ import annotations

from skipthought.network.architecture import Architecture
from skipthought.network.network import Network
from skipthought.network.tensorflow.compat import Tensor, tf
from skipthought.network.weights import declared_weights

_LOGGED = "logged"
_EXPORTED = "exported"


def log_value(name: str, value: Tensor) -> None:
    """Its mean over the steps goes into metrics.jsonl, and to TensorBoard."""
    tf.add_to_collection(_LOGGED, (name, value))


def logged_values() -> dict[str, list[Tensor]]:
    """Those of the default graph, with a tensor for each replica of this process."""
    values = {"loss": tf.get_collection(tf.GraphKeys.LOSSES)[-1:]}  # the Estimator puts it there
    for name, value in tf.get_collection(_LOGGED):
        values.setdefault(name, []).append(value)
    return values


def export_as(name: str, value: Tensor) -> None:
    """In place of the variable of that name."""
    tf.add_to_collection(_EXPORTED, (name, value))


def exported_weights(shape: Architecture) -> dict[str, Tensor]:
    """The network's, in the default graph. The optimiser's are left out."""
    by_name = {variable.op.name: variable for variable in tf.global_variables()}
    by_name.update(tf.get_collection(_EXPORTED))
    return {name: by_name[name] for name in declared_weights(lambda source: Network(shape, source))}
