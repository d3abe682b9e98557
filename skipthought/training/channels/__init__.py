"""How each channel of `modeling/channels/` is fitted."""

from __future__ import annotations

from typing import Any, NamedTuple

from skipthought.modeling.weights import Tensors
from skipthought.storage.bundle import Files


class Fitted(NamedTuple):
    """What a channel adds to a bundle."""

    tensors: Tensors
    entries: dict[str, Any] = {}  # for model.json
    files: Files = {}
    provenance: dict[str, Any] = {}
