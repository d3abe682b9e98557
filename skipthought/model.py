"""A trained model: raw text in; vectors, scores and sentences out."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Iterable, Iterator

import numpy as np

from skipthought.architecture import Direction
from skipthought.bundle.contents import MANIFEST, Bundle
from skipthought.bundle.hub import download, is_on_hub
from skipthought.bundle.loading import load_bundles
from skipthought.console import counted, progress_bar
from skipthought.devices import Device, device_module, to_cpu
from skipthought.errors import UserError
from skipthought.generation.decoders import check_decoders, target_log_probs
from skipthought.inference.channels import sentence_vectors, unit_length
from skipthought.inference.encoder import thought_vectors
from skipthought.inference.ids import SharedIds, sentence_ids, target_ids
from skipthought.inference.nearest import nearest
from skipthought.reading import PathLike, in_text_chunks
from skipthought.results import Hypothesis, Neighbor, Score
from skipthought.run import Run

CHUNK_SENTENCES = 8192  # sorted by length together; bounds the working memory
MAX_COUNT = 100_000


class Model:
    """Get one from `skipthought.load` or `skipthought.train`."""

    def __init__(self, *members: Bundle, run: Run | None = None, device: Device = "cpu") -> None:
        self._members = members  # several in a combined model; always on the CPU
        self._run, self._device = run, device
        xp = device_module(device)
        self._working = [member.moved(xp) for member in members]
        self._shared_ids: SharedIds | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, device=self._device), self._members

    def __deepcopy__(self, memo: object) -> Model:
        return self  # it never changes, and scikit-learn copies its parameters at every fit

    @property
    def device(self) -> Device:
        return self._device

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

    def encode(
        self,
        sentences: str | Iterable[str],
        *,
        thought_only: bool = False,
        normalize_embeddings: bool = False,
        batch_size: int | None = None,
        show_progress_bar: bool | None = False,
    ) -> np.ndarray:
        """float32 vectors of unit length, (sentences, dimension); one string gives (dimension,).

        `thought_only` gives instead the encoder's own output, as the decoders get it; only
        then does `normalize_embeddings` change anything. `batch_size` never changes a vector.
        """
        if batch_size is not None:
            _check_count("batch_size", batch_size)
        texts, members = _texts(sentences), self._working

        def encode_by(member: Bundle, chunk: list[str]) -> np.ndarray:
            ids = sentence_ids(member, chunk)
            if thought_only:
                return thought_vectors(member.architecture, member.weights, ids, batch_size)
            return sentence_vectors(member, ids, batch_size) / len(members) ** 0.5

        sizes = [
            each.architecture.thought_size if thought_only else each.dimension for each in members
        ]
        vectors = np.empty((len(texts), sum(sizes)), np.float32)
        with progress_bar("Encoding", bool(show_progress_bar), total=len(texts)) as bar:
            for start in range(0, len(texts), CHUNK_SENTENCES):
                chunk = texts[start : start + CHUNK_SENTENCES]
                rows = vectors[start : start + len(chunk)]
                np.concatenate([to_cpu(encode_by(each, chunk)) for each in members], 1, out=rows)
                if thought_only and normalize_embeddings:
                    rows[:] = unit_length(rows)
                bar.update(len(chunk))
        return vectors[0] if isinstance(sentences, str) else vectors

    def tokenize(self, sentences: str | Iterable[str], *, ids: bool = False) -> list[Any]:
        """Each sentence's tokens, for a SavedModel, or their ids, for ONNX.

        One string gives one list.
        """
        self._shared_ids = shared = self._shared_ids or SharedIds(self._members)
        texts = _texts(sentences)
        rows: list[Any] = shared.ids(texts) if ids else shared.tokens(texts)
        return rows[0] if isinstance(sentences, str) else rows

    def neighbors(
        self, corpus: Iterable[str], queries: str | Iterable[str], *, top: int = 5
    ) -> list[list[Neighbor]]:
        """For each query, the `top` sentences of `corpus` nearest by cosine, nearest first."""
        _check_count("top", top)
        if isinstance(corpus, str):
            raise UserError("corpus should be the sentences to search, not one string or a path.")
        chunks = (
            (texts, self.encode(texts))
            for texts in in_text_chunks(_strings(corpus), CHUNK_SENTENCES)
        )
        return nearest(self.encode(_texts(queries)), chunks, top)

    def score(
        self,
        sources: str | Iterable[str],
        targets: str | Iterable[str],
        *,
        direction: Direction = "next",
    ) -> list[Score]:
        """How likely each target is as its source's next or previous sentence."""
        members = self._working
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

        return Generator(self._working, checked_options(**options)).stream(_strings(sources))


def load(path: PathLike, *, device: Device = "cpu") -> Model:
    """Open a bundle, the best model of a run folder, or `hf:owner/name`.

    This imports no TensorFlow.
    """
    if is_on_hub(path):
        return Model(*load_bundles(download(str(path)), follow_links=True), device=device)
    folder, run = bundle_folder(path), Run(Path(path).expanduser().absolute())
    is_run = folder.absolute() == run.model and run.exists()
    return Model(*load_bundles(folder), run=run if is_run else None, device=device)


def as_model(model: Model | PathLike, device: Device | None = None) -> Model:
    if not isinstance(model, Model):
        return load(model, device=device or "cpu")
    if device is None or device == model.device:
        return model
    return Model(*model._members, run=model._run, device=device)


def bundle_folder(path: PathLike) -> Path:
    folder = Path(path).expanduser()
    run = Run(folder)
    if os.path.lexists(folder / MANIFEST):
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
    if getattr(sentences, "ndim", 1) > 1:  # a DataFrame would yield its columns' names
        raise UserError("Give one column of sentences, such as table['text'], not a whole table.")
    for index, text in enumerate([sentences] if isinstance(sentences, str) else sentences):
        if not isinstance(text, str):
            raise UserError(f"Item {index} is {text!r:.60}, where a string is needed.")
        yield text


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, (int, np.integer)) or not 1 <= value <= MAX_COUNT:
        raise UserError(f"{name} cannot be {value!r}. Give a number from 1 to {MAX_COUNT:,}.")
