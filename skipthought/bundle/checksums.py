"""Checksums that show an edited or damaged bundle. They are part of its format: never change them.

They are of what the files mean, so other line endings or another JSON layout still pass.
"""

from __future__ import annotations

import json
import zlib
from typing import Any

import numpy as np

from skipthought.bundle.contents import MANIFEST, TARGET_VOCABULARY, VOCABULARY, WEIGHTS, Bundle

KEY = "checksums"
_READ_ON_DEMAND = "extra/vectors"  # can be gigabytes, of which a sentence needs a few rows


def checksums(bundle: Bundle, manifest: dict[str, Any]) -> dict[str, int]:
    """CRC-32, by file. `manifest` is model.json as it is stored."""
    settings = {key: value for key, value in manifest.items() if key not in ("provenance", KEY)}
    texts = {
        MANIFEST: json.dumps(settings, sort_keys=True),
        VOCABULARY: "\n".join(bundle.vocabulary.tokens),
    }
    if bundle.target_vocabulary:
        texts[TARGET_VOCABULARY] = "\n".join(bundle.target_vocabulary.tokens)
    of_weights = 0
    for name in sorted(bundle.manifest().shapes().keys() - {_READ_ON_DEMAND}):
        of_weights = zlib.crc32(np.ascontiguousarray(bundle.weights[name]).data, of_weights)
    return {
        **{name: zlib.crc32(text.encode()) for name, text in texts.items()},
        WEIGHTS: of_weights,
    }
