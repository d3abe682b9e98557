"""What `make demo` shows after training: vectors, neighbours, decodings and a search."""

import shutil
import sys
import textwrap
from pathlib import Path

import numpy as np

import skipthought
from skipthought.documents.files import lee_corpus

QUERIES = [
    "Firefighters are battling a bushfire south of Sydney.",
    "Israeli troops have entered a Palestinian town in the West Bank.",
    "Australia won the second Test against South Africa.",
]
SEARCH = "asylum seekers in detention"


def show(label: str, text: str) -> None:
    print(f"  {label:>7}  {textwrap.shorten(text, 110, placeholder=' …')}")


def main(run: Path) -> None:
    model = skipthought.load(run)
    articles = lee_corpus().read_text("utf-8").splitlines()
    sentences = sorted({sentence for article in articles for sentence in model.split(article)})
    vectors = model.encode(sentences)
    np.save(run / "vectors.npy", vectors)
    (run / "sentences.txt").write_text("\n".join(sentences) + "\n", "utf-8")
    print(f"\nWrote {len(vectors):,} vectors of size {model.dimension} to {run / 'vectors.npy'}")

    rules = {"no_unknown": True, "no_repeat_ngram": 2, "max_length": 30}
    greedy = model.generate(QUERIES, **rules)
    beam = model.generate(QUERIES, method="beam", length_penalty=1, **rules)
    for index, nearest in enumerate(model.neighbors(sentences, QUERIES, top=3)):
        print(f"\n{QUERIES[index]}\n Nearest by cosine:")
        for neighbor in nearest:
            show(f"{neighbor.cosine:.2f}", neighbor.text)
        print(" The next sentence, as decoded:")
        show("greedy", greedy[index][0].text)
        show("beam", beam[index][0].text)

    shutil.rmtree(run / "index", ignore_errors=True)
    articles_by_line = dict(enumerate(articles, 1))
    (hits,) = skipthought.index(model, articles_by_line, run / "index").search(SEARCH, top=3)
    print(f"\nA search of the {len(articles)} articles for {SEARCH!r}:")
    for hit in hits:
        show(f"no. {hit.id}", hit.text)
    print(f'\nTry your own: skipthought search {run / "index"} --query "…"')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
