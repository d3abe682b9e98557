"""The objectives, by their names under `objective` in the config.

None imports TensorFlow until its loss is built, so `prepare` can check settings without it.
"""

from __future__ import annotations

from typing import Any, Callable, Dict

from typing_extensions import Protocol

from skipthought.config.schema import Config
from skipthought.training.objectives.contrastive import ContrastiveObjective
from skipthought.training.objectives.decoders import DecodersObjective
from skipthought.training.objectives.teacher import TeacherObjective


class Objective(Protocol):
    """Its constructor takes the config, and refuses settings that do not suit it."""

    stretch: int  # how many consecutive sentences it needs in a batch
    least_rows: int  # of a batch, on each device
    network_parts: dict[str, Any]  # the fields of the architecture that give it its own weights

    def loss(self, batch: Any) -> Any:
        """A `MaskedLoss`, from a `GraphBatch`."""

    def dev_metrics(self, loss: Any, batch: Any) -> dict[str, Any]:
        """The Estimator's metrics that it wants beside its mean loss."""

    def dev_row(self, loss: float, metrics: dict[str, Any]) -> dict[str, Any]:
        """Its entries in metrics.jsonl."""


OBJECTIVES: Dict[str, Callable[[Config], Objective]] = {
    "decoders": DecodersObjective,
    "contrastive": ContrastiveObjective,
    "teacher": TeacherObjective,
}


def active_objectives(config: Config) -> dict[str, tuple[float, Objective]]:
    """Those with a weight above 0, each with its weight."""
    weights = config.objective_weights
    return {name: (weight, OBJECTIVES[name](config)) for name, weight in weights.items()}
