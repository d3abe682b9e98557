"""Checksums that show an edited or damaged bundle. They are part of its format: never change them.

They are of what the files mean, so other line endings or another JSON layout still pass.
"""

from __future__ import annotations

import json
import zlib
from typing import Any

import numpy as np

from skipthought.model.storage.manifest import MANIFEST, WEIGHTS
from skipthought.network.network import EXTRA_VECTORS
from skipthought.network.weights import Tensors

KEY = "checksums"


def checksums(
    content: dict[str, Any], files: dict[str, list[str]], tensors: Tensors
) -> dict[str, int]:
    """CRC-32, by file. All three are as they are stored, before any migration."""
    settings = {key: value for key, value in content.items() if key not in ("provenance", KEY)}
    texts = {MANIFEST: [json.dumps(settings, sort_keys=True)], **files}
    weights_checksum = 0
    # The expanded words can be gigabytes, of which a sentence needs a few rows.
    for name in sorted(tensors.keys() - {EXTRA_VECTORS}):
        weights_checksum = zlib.crc32(np.ascontiguousarray(tensors[name]).data, weights_checksum)
    return {
        **{name: zlib.crc32("\n".join(lines).encode()) for name, lines in texts.items()},
        WEIGHTS: weights_checksum,
    }
