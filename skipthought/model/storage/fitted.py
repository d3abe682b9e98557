"""What training hands to a bundle."""

from __future__ import annotations

from typing import Any, NamedTuple

from skipthought.model.storage.bundle import Files
from skipthought.network.weights import Tensors


class Fitted(NamedTuple):
    """What a channel adds to a bundle."""

    tensors: Tensors
    entries: dict[str, Any] = {}  # for model.json
    files: Files = {}
    provenance: dict[str, Any] = {}
