"""Times CTranslate2's beam search on one thread, and prints its CPU seconds and its size.

It runs no recurrent network, so this is a Transformer of the job's size. Its weights are random,
and each output is held to the length that the job gives.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import ctranslate2
import numpy as np

BATCH_SENTENCES = 32


def save_transformer(folder: str, size: int, tokens: list[str]) -> int:
    """One layer on each side. Returns how many weights those layers have."""
    random = np.random.RandomState(0)

    def matrix(rows: int, columns: int) -> np.ndarray:
        return random.normal(0, columns**-0.5, (rows, columns)).astype(np.float32)

    spec = ctranslate2.specs.TransformerSpec.from_config(num_layers=1, num_heads=4)
    (encoder,), (decoder,) = spec.encoder.layer, spec.decoder.layer
    norms = [spec.encoder.layer_norm, spec.decoder.layer_norm]
    linears = []
    for block, widths in [
        (encoder.self_attention, [3, 1]),
        (decoder.self_attention, [3, 1]),
        (decoder.attention, [1, 2, 1]),
    ]:
        norms.append(block.layer_norm)
        linears += [(linear, width * size, size) for linear, width in zip(block.linear, widths)]
    for block in (encoder.ffn, decoder.ffn):
        norms.append(block.layer_norm)
        linears += [(block.linear_0, 2 * size, size), (block.linear_1, size, 2 * size)]
    for linear, rows, columns in linears:
        linear.weight = matrix(rows, columns)
    for norm in norms:
        norm.gamma, norm.beta = np.ones(size, np.float32), np.zeros(size, np.float32)
    for table in (*spec.encoder.embeddings, spec.decoder.embeddings, spec.decoder.projection):
        table.weight = matrix(len(tokens), size)
    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.validate()
    spec.optimize()
    spec.save(folder)
    return sum(rows * columns for _, rows, columns in linears)


def main(job: dict, compute_type: str) -> None:
    by_length = defaultdict(list)
    for source, length in zip(job["sources"], job["lengths"]):
        by_length[length].append(source)
    with tempfile.TemporaryDirectory() as folder:
        weights = save_transformer(folder, job["size"], job["tokens"])
        translator = ctranslate2.Translator(folder, compute_type=compute_type, intra_threads=1)
        start = time.process_time()
        for length, sources in by_length.items():
            results = translator.translate_batch(
                sources,
                beam_size=job["beam_size"],
                max_batch_size=BATCH_SENTENCES,
                min_decoding_length=length,
                max_decoding_length=length,
            )
            assert all(len(result.hypotheses[0]) == length for result in results)
        print(json.dumps({"seconds": time.process_time() - start, "weights": weights}))


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()), sys.argv[2])
