"""Measurements that the benchmarks run in a process of their own. Each prints JSON."""

from __future__ import annotations

import json
import sys
import time
import timeit
from pathlib import Path


def matrix_rate() -> float:
    """The best float32 GFLOP/s of TensorFlow's large matrix product."""
    from skipthought.network.tensorflow.compat import tf

    size = 3072
    seconds = []
    with tf.Graph().as_default(), tf.Session() as session:
        matrix = tf.Variable(tf.random.normal([size, size]))
        session.run(matrix.initializer)
        corner = tf.matmul(matrix, matrix)[0, 0]
        for _ in range(8):
            start = time.perf_counter()
            session.run(corner)
            seconds.append(time.perf_counter() - start)
    return 2 * size**3 / min(seconds) / 1e9


def encoding_rate(model: str, lines: str, way: str = "") -> float:
    """From raw text, with nothing warmed up. `way` may be "approximate"."""
    import skipthought

    loaded = skipthought.load(model)
    texts = Path(lines).read_text("utf-8").splitlines()
    start = time.perf_counter()
    loaded.encode(texts, approximate=way == "approximate")
    return len(texts) / (time.perf_counter() - start)


def start_seconds() -> float:
    """What a long job spends on starting Numba, once its loops are in the cache."""
    import numpy as np

    import skipthought  # noqa: F401

    start = time.perf_counter()
    from skipthought.network.arrays.products import float_panels, product

    product(np.ones((8, 8)), float_panels(np.ones((8, 8))))
    return time.perf_counter() - start


def peak_rate() -> float:
    """The best GFLOP/s on all cores of NumPy's large product, or of ours within the cache."""
    import numpy as np

    from skipthought.base.threads import in_parallel
    from skipthought.network.arrays.products import float_panels, product

    large = np.ones((2048, 2048), np.float32)
    rows = large[:128, :256].copy()
    panels = float_panels(large[:256, :384])

    def ours() -> None:
        in_parallel(lambda _: [len(product(rows, panels)) for _ in range(40)], range(16))

    jobs = [(ours, 16 * 40 * 128 * 256 * 384), (lambda: large @ large, 2048**3)]
    return max(2e-9 * size / min(timeit.repeat(job, number=1, repeat=5)) for job, size in jobs)


def documents_rate(model: str, corpus: str, every: str = "1") -> float:
    """Of a folder of this project's, or else of a sentence-transformers model by its name."""
    rows = map(json.loads, Path(corpus).read_bytes().splitlines()[:: int(every)])
    texts = [f"{row['title']} {row['text']}" for row in rows]
    if Path(model).exists():
        from skipthought import load
    else:
        from sentence_transformers import SentenceTransformer as load
    loaded = load(model)
    start = time.perf_counter()
    loaded.encode(texts)
    return len(texts) / (time.perf_counter() - start)


def classifying_rate(model: str, lines: str) -> float:
    """A sentence-transformers model only encodes, which leaves out its logistic regression."""
    texts = Path(lines).read_text("utf-8").splitlines()
    if Path(model).exists():
        import skipthought

        classify = skipthought.load(model).classify
    else:
        from sentence_transformers import SentenceTransformer

        classify = SentenceTransformer(model).encode
    classify(["A start. And more."])
    start = time.perf_counter()
    classify(texts)
    return len(texts) / (time.perf_counter() - start)


def write_thoughts(run: str, lines: str) -> float:
    """Leaves some sentences' ids and thought vectors in the run folder, for a peer to compare."""
    import skipthought

    model = skipthought.load(run)
    texts = Path(lines).read_text("utf-8").splitlines()
    texts = [text for text in texts[:60] if len(model.split(text)) == 1]
    pairs = zip(model.tokenize(texts, ids=True), model.encode(texts, thought_only=True).tolist())
    Path(run, "thoughts.json").write_text(json.dumps(list(pairs)))
    return len(texts)


if __name__ == "__main__":
    probe = {
        "matrix": matrix_rate,
        "encode": encoding_rate,
        "start": start_seconds,
        "peak": peak_rate,
        "documents": documents_rate,
        "classify": classifying_rate,
        "thoughts": write_thoughts,
    }[sys.argv[1]]
    print(json.dumps({"rate": probe(*sys.argv[2:])}))
