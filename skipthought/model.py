"""A trained model: raw text in; vectors, scores and sentences out."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable, Iterator

import numpy as np

from skipthought.architecture import Direction
from skipthought.bundle import MANIFEST, Bundle, load_bundles
from skipthought.console import counted
from skipthought.errors import UserError
from skipthought.generation.decoders import check_decoders, target_log_probs
from skipthought.inference.channels import sentence_vectors
from skipthought.inference.encoder import thought_vectors
from skipthought.inference.ids import sentence_ids, target_ids
from skipthought.inference.nearest import nearest
from skipthought.reading import PathLike, in_chunks
from skipthought.results import Hypothesis, Neighbor, Score
from skipthought.run import Run

CHUNK_SENTENCES = 8192  # sorted by length together; bounds the working memory
MAX_NEIGHBORS = 100_000


class Model:
    """Get one from `skipthought.load` or `skipthought.train`."""

    def __init__(self, *members: Bundle, run: Run | None = None) -> None:
        self._members = members  # several in a combined model
        self._run = run

    @property
    def dimension(self) -> int:
        """The size of the vectors that `encode` returns."""
        return sum(member.dimension for member in self._members)

    def info(self) -> dict[str, Any]:
        """What the model is, and how it was trained."""
        facts = [
            {
                "dimension": member.dimension,
                "parameters": sum(
                    member.weights[name].size for name in member.architecture.shapes()
                ),
                **member.manifest().model_dump(),
            }
            for member in self._members
        ]
        return facts[0] if len(facts) == 1 else {"dimension": self.dimension, "members": facts}

    def encode(self, sentences: str | Iterable[str], *, thought_only: bool = False) -> np.ndarray:
        """float32 vectors of unit length, (sentences, dimension); one string gives (dimension,).

        `thought_only` gives instead the encoder's own output, as the decoders get it.
        """
        texts, members = _texts(sentences), self._members
        sizes = [
            each.architecture.thought_size if thought_only else each.dimension for each in members
        ]
        vectors = np.empty((len(texts), sum(sizes)), np.float32)
        for start in range(0, len(texts), CHUNK_SENTENCES):
            chunk = texts[start : start + CHUNK_SENTENCES]
            vectors[start : start + len(chunk)] = np.hstack(
                [
                    _thoughts(member, chunk)
                    if thought_only
                    else sentence_vectors(member, sentence_ids(member, chunk)) / len(members) ** 0.5
                    for member in members
                ]
            )
        return vectors[0] if isinstance(sentences, str) else vectors

    def neighbors(
        self, corpus: Iterable[str], queries: str | Iterable[str], *, top: int = 5
    ) -> list[list[Neighbor]]:
        """For each query, the `top` sentences of `corpus` nearest by cosine, nearest first."""
        if not isinstance(top, (int, np.integer)) or not 1 <= top <= MAX_NEIGHBORS:
            raise UserError(f"top cannot be {top!r}. Give a number from 1 to {MAX_NEIGHBORS:,}.")
        if isinstance(corpus, str):
            raise UserError("corpus should be the sentences to search, not one string or a path.")
        chunks = ((texts, self.encode(texts)) for texts in in_chunks(corpus, CHUNK_SENTENCES))
        return nearest(self.encode(_texts(queries)), chunks, top)

    def score(
        self,
        sources: str | Iterable[str],
        targets: str | Iterable[str],
        *,
        direction: Direction = "next",
    ) -> list[Score]:
        """How likely each target is as its source's next or previous sentence."""
        members = self._members
        check_decoders(members, direction)
        sources, targets = _texts(sources), _texts(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"There are {counted(len(sources), 'source')} and "
                f"{counted(len(targets), 'target')}. Give one target for each source."
            )
        scores = []
        for start in range(0, len(sources), CHUNK_SENTENCES):
            chunk = slice(start, start + CHUNK_SENTENCES)
            ids = [sentence_ids(member, sources[chunk]) for member in members]
            scored = target_log_probs(
                members, direction, ids, target_ids(members[0], targets[chunk])
            )
            scores += [Score(sum(each), each) for each in scored]
        return scores

    def generate(self, sources: str | Iterable[str], **options: Any) -> list[list[Hypothesis]]:
        """For each source, a list of hypotheses: its next or previous sentence, or translation.

        method: "greedy" (the default), "beam", "best-first" or "sample".
        For any method: direction, engine, story, min_length, max_length, repetition_penalty,
            no_repeat_ngram, no_unknown, prefix, allowed_tokens.
        For beam: beam_size, n_best, length_penalty, phrases.
        For best-first: max_expansions, n_best, length_penalty.
        For sample: samples, temperature, top_k, top_p, seed.

        docs/generation.md explains each. One that does not apply to the method is an error.
        """
        return [hypotheses for _, hypotheses in self.generate_stream(_texts(sources), **options)]

    def generate_stream(
        self, sources: str | Iterable[str], **options: Any
    ) -> Iterator[tuple[str, list[Hypothesis]]]:
        """`generate` in bounded memory: yields each source, in order, with its hypotheses."""
        # Imported here, so that encoding starts quickly.
        from skipthought.generation.generator import Generator
        from skipthought.search.options import checked_options

        return Generator(self._members, checked_options(**options)).stream(_strings(sources))


def load(path: PathLike) -> Model:
    """Open a bundle, or the best model of a run folder. This imports no TensorFlow."""
    folder, run = bundle_folder(path), Run(Path(path).expanduser().absolute())
    return Model(*load_bundles(folder), run=run if run.exists() else None)


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def bundle_folder(path: PathLike) -> Path:
    folder = Path(path).expanduser()
    run = Run(folder)
    if (folder / MANIFEST).exists():
        return folder
    if (run.model / MANIFEST).exists():
        return run.model
    if run.exists():
        raise UserError(f"{folder} has no checkpoint yet, and so no model. Train it first.")
    problem = "is not a model" if folder.exists() else "does not exist"
    raise UserError(
        f"{folder} {problem}. Give a run folder, or a bundle: a folder with {MANIFEST}."
    )


def _texts(sentences: str | Iterable[str]) -> list[str]:
    return list(_strings(sentences))


def _strings(sentences: str | Iterable[str]) -> Iterator[str]:
    for index, text in enumerate([sentences] if isinstance(sentences, str) else sentences):
        if not isinstance(text, str):
            raise UserError(f"Item {index} is {text!r:.60}, where a string is needed.")
        yield text


def _thoughts(bundle: Bundle, texts: Iterable[str]) -> np.ndarray:
    return thought_vectors(bundle.architecture, bundle.weights, sentence_ids(bundle, texts))
