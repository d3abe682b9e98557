"""The weights that a bundle takes from a training graph."""

from __future__ import annotations

from skipthought.network.architecture import Architecture
from skipthought.network.network import Network
from skipthought.network.tensorflow.compat import Tensor, tf
from skipthought.network.weights import declared_weights

_COLLECTION = "exported"


def export_as(name: str, value: Tensor) -> None:
    """In place of the variable of that name."""
    tf.add_to_collection(_COLLECTION, (name, value))


def exported_weights(shape: Architecture) -> dict[str, Tensor]:
    """The network's, in the default graph. The optimiser's are left out."""
    by_name = {variable.op.name: variable for variable in tf.global_variables()}
    by_name.update(tf.get_collection(_COLLECTION))
    return {name: by_name[name] for name in declared_weights(lambda source: Network(shape, source))}
