"""Encodes a corpus of JSON lines on a Dask cluster, to a .npy file for each part of it.

    pip install 'dask[distributed]'
    python examples/encode_with_dask.py MODEL corpus.jsonl OUTPUT [SCHEDULER]

Without SCHEDULER it starts workers on this machine. On a cluster, every worker needs this package,
and the three paths must be on a file system that they share.
"""

import json
import sys
from pathlib import Path
from typing import List, Optional

import dask.bag
import numpy as np
from dask.distributed import Client, get_worker

import skipthought


def encode_part(lines: List[str], model: str, file: Path) -> int:
    worker = get_worker()
    if not hasattr(worker, "encoder"):  # each worker loads the model once
        worker.encoder = skipthought.load(model)
    texts = [json.loads(line)["text"] for line in lines if line.strip()]
    np.save(file, worker.encoder.encode(texts))
    return len(texts)


def main(model: str, corpus: str, output: str, scheduler: Optional[str] = None) -> None:
    if any(Path(output).glob("*.npy")):  # they would pass for parts of this corpus
        sys.exit(f"{output} holds vectors already. Choose another OUTPUT.")
    Path(output).mkdir(parents=True, exist_ok=True)
    local = {} if scheduler else {"threads_per_worker": 1, "dashboard_address": None}
    with Client(scheduler, **local):
        parts = dask.bag.read_text(corpus, blocksize="4MB").to_delayed()
        counts = dask.compute(
            *(
                dask.delayed(encode_part)(part, model, Path(output, f"{number:06}.npy"))
                for number, part in enumerate(parts)
            )
        )
    print(f"Wrote {sum(counts):,} vectors to {output}, in the corpus's order")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
