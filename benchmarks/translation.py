"""Beam search beside CTranslate2's, on one thread and by CPU time.

Ours goes from text to text. The peer gets our tokens, a Transformer of our width and vocabulary,
and the length of each of our translations, at which it stops.
"""

from __future__ import annotations

import argparse
import json
import tempfile
import time
from pathlib import Path

from measuring import measure, print_table, spread
from threadpoolctl import threadpool_limits

import skipthought

PEER = Path(__file__).parent / "peers" / "ctranslate2_peer.py"
BEAM_SIZE = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a translator")
    parser.add_argument("sources", type=Path, help="a file with a sentence a line")
    parser.add_argument("--peer-python", required=True, help="a Python that has ctranslate2")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    model = skipthought.load(options.model)
    (member,) = model.runtime.members
    lines = options.sources.read_text("utf-8").splitlines()

    def translate() -> list[list[skipthought.Hypothesis]]:
        with threadpool_limits(1):
            return model.generate(lines, method="beam", beam_size=BEAM_SIZE, length_penalty=1)

    job = {
        "sources": member.lexicon.sentence_tokens(lines),
        "lengths": [len(best.token_log_probs) for (best,) in translate()],
        "tokens": member.lexicon.decoder_vocabulary.tokens,
        "size": member.manifest.shape.decoder_size,
        "beam_size": BEAM_SIZE,
    }
    tensors = model.runtime.bundles[0].tensors
    layers = [name for name in tensors if name.startswith(("encoder/", "decoder/", "attention/"))]
    weights = {"skipthought": sum(tensors[name].size for name in layers)}
    rates: dict[str, list[float]] = {"skipthought": []}
    with tempfile.TemporaryDirectory() as folder:
        job_file = Path(folder, "job.json")
        job_file.write_text(json.dumps(job))
        for _ in range(options.rounds):
            start = time.process_time()
            translate()
            rates["skipthought"].append(len(lines) / (time.process_time() - start))
            for compute_type in ("float32", "int8"):
                name = f"CTranslate2, {compute_type}"
                result = measure(options.peer_python, PEER, job_file, compute_type).result
                rates.setdefault(name, []).append(len(lines) / result["seconds"])
                weights[name] = result["weights"]
    rows = [[name, f"{weights[name]:,}", spread(rates[name])] for name in rates]
    print_table(["Program", "Weights in layers", "Sentences a CPU second"], rows)


if __name__ == "__main__":
    main()
