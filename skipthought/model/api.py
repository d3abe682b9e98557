"""A trained model: raw text in; vectors, labels, scores and sentences out."""

from __future__ import annotations

import itertools
import os
import sys
from functools import partial
from typing import Any, Callable, Iterable, Iterator

import numpy as np

from skipthought.base.console import counted, log
from skipthought.base.devices import Device
from skipthought.base.errors import UserError, check_choice, check_count
from skipthought.base.reading import PathLike, in_text_chunks
from skipthought.documents.given import checked_texts, given_rows
from skipthought.documents.tables import with_ids
from skipthought.generation.decoders import as_in_training, check_decoders, target_log_probs
from skipthought.model.member import CHUNK_SENTENCES
from skipthought.model.runtime import OPENERS, Classifying, Runtime, classifier_of, load_runtime
from skipthought.model.storage.bundle import Bundle
from skipthought.network.architecture import Direction
from skipthought.results import Hypothesis, Neighbor, Prediction, Score
from skipthought.text.forms import folded, words_of

LEAST_FAMILIARITY = 0.02


class Model:
    """A trained encoder. Get one from `skipthought.load` or `skipthought.train`."""

    def __init__(self, *bundles: Bundle, device: Device = "cpu") -> None:
        self.runtime = Runtime(bundles, None, device)
        self._opened: Classifying | None = None
        _register_with_langchain()

    @classmethod
    def running(cls, runtime: Runtime) -> Model:
        model = cls()
        model.runtime = runtime
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, device=self.device), tuple(self.runtime.bundles)

    def __deepcopy__(self, memo: object) -> Model:
        return self  # it never changes, and scikit-learn copies its parameters at every fit

    @property
    def device(self) -> Device:
        """Where the model computes: "cpu" or "gpu"."""
        return self.runtime.device

    @property
    def dimension(self) -> int:
        """The size of its vectors."""
        return self.runtime.dimension

    @property
    def labels(self) -> list[str]:
        """The labels that `classify` chooses among, if any."""
        self._opened = self._opened or classifier_of(self.runtime)
        return list(self._opened.labels) if self._opened else []

    def info(self) -> dict[str, Any]:
        """Returns what the model is, and how it was trained."""
        return self.runtime.info()

    def encode(
        self,
        sentences: str | Iterable[str],
        *,
        thought_only: bool = False,
        normalize_embeddings: bool = False,
        batch_size: int | None = None,
        show_progress_bar: bool | None = False,
        convert_to_numpy: bool = True,
        truncate_dim: int | None = None,
        prompt_name: str | None = None,
        approximate: bool = False,
    ) -> Any:
        """Returns float32 vectors of unit length, as (texts, dimension). One string gives one.

        `thought_only` gives the encoder's raw output, which alone needs `normalize_embeddings`.
        `truncate_dim` keeps that many of the strongest directions. Without `convert_to_numpy`, it
        returns a list. `prompt_name` is "query" or "document", for a kept teacher. `approximate`
        multiplies in eight bits, for speed.
        """
        if truncate_dim is not None:
            check_count("truncate_dim", truncate_dim)
            if thought_only:
                raise UserError("truncate_dim applies to whole vectors, and not with thought_only.")
        if batch_size is not None:
            check_count("batch_size", batch_size)
        runtime = self.runtime
        if prompt_name:
            check_choice("prompt_name", prompt_name, runtime.prompt_names())
        texts = self._texts(sentences)
        ops = runtime.ops(texts, batch_size, approximate)
        if thought_only:
            compute = partial(runtime.thoughts, ops, normalize_embeddings)
        else:
            compute = partial(runtime.vectors, ops, prompt_name, truncate_dim)
        vectors = runtime.in_chunks(compute, texts, ops, is_shown=bool(show_progress_bar))
        if isinstance(sentences, str):
            return vectors[0]
        return vectors if convert_to_numpy else list(vectors)

    def answer(
        self,
        texts: str | Iterable[str],
        *,
        top: int = 1,
        explain: bool = False,
        min_familiarity: float = LEAST_FAMILIARITY,
        precision: float | None = None,
    ) -> list[dict[str, Any]]:
        """Returns, for each text, what `classify --json` prints.

        `answer` is the list of labels that the model decides on. It is empty for a blank text, and
        for one whose `familiarity` is under `min_familiarity`. `labels` are the `top` likeliest.
        With `explain`, `words` are those that spoke most for the answer. With a `precision`, such
        as 0.95, every text keeps its answer, and `review` marks those that a person should check.
        """
        given = [texts] if isinstance(texts, str) else texts
        rows = list(with_ids(given_rows(given, self.runtime.reading.without_labels())))
        found = self._classifier().answers(
            (row.text for row in rows),
            top=top,
            explain=explain,
            min_familiarity=min_familiarity,
            precision=precision,
        )
        return [{"id": row.id, **answer} for answer, row in zip(found, rows)]

    def classify(self, texts: str | Iterable[str], *, top: int = 1) -> list[list[Prediction]]:
        """Returns, for each text, the `top` likeliest labels, however unfamiliar the text is.

        A blank text gets none. The probabilities are calibrated: of the labels that have 0.9,
        about 90% are right.
        """
        found = self._classifier().answers(checked_texts(texts, self.runtime.reading), top=top)
        return [[Prediction(**label) for label in answer["labels"]] for answer in found]

    def split(self, text: str) -> list[str]:
        """Returns a text's sentences, as training finds them."""
        if not isinstance(text, str):
            raise UserError(f"split takes one string, and was given {text!r:.60}.")
        return self.runtime.members[0].lexicon.tokenizer.split(text)

    def tokenize(self, sentences: str | Iterable[str], *, ids: bool = False) -> list[Any]:
        """Returns each text's tokens and terms, for a SavedModel, or their ids, for ONNX."""
        shared = self.runtime.shared_ids
        texts = self._texts(sentences)
        rows: list[Any] = shared.ids(texts) if ids else shared.tokens(texts)
        return rows[0] if isinstance(sentences, str) else rows

    def neighbors(
        self, corpus: Iterable[str], queries: str | Iterable[str], *, top: int = 5
    ) -> list[list[Neighbor]]:
        """Returns, for each query, the `top` texts of `corpus` by cosine, the nearest first."""
        check_count("top", top)
        if isinstance(corpus, str):
            raise UserError("corpus should be the sentences to search, not one string or a path.")
        queries = self._texts(queries)
        has_terms = all(member.lexicon.terms for member in self.runtime.members)

        def vectors(texts: list[str], prompt_name: str) -> np.ndarray:
            found = self.encode(texts, prompt_name=prompt_name)
            if not has_terms:  # texts of unknown words all get much the same vector: a false match
                found[[row for row, text in enumerate(texts) if not self.runtime.knows(text)]] = 0
            return found

        chunks = in_text_chunks(checked_texts(corpus, self.runtime.reading), CHUNK_SENTENCES)
        encoded_chunks = ((texts, vectors(texts, "document")) for texts in chunks)
        found = nearest(vectors(queries, "query"), encoded_chunks, top)
        for query, row in zip(queries, found):
            if not self.runtime.knows(query):  # then only the same word is a true match
                words = set(words_of(folded(query)))
                row[:] = [each for each in row if words.intersection(words_of(folded(each.text)))]
                if not row:
                    log.warning(f"nothing matches {query[:80]!r}: the model knows no word of it.")
        return found

    def score(
        self,
        sources: str | Iterable[str],
        targets: str | Iterable[str],
        *,
        direction: Direction = "next",
    ) -> list[Score]:
        """Returns how likely each target is as its source's next or previous sentence."""
        members = self.runtime.members
        check_decoders(members, direction)
        sources = self._texts(sources)
        targets = self._texts(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"There are {counted(len(sources), 'source')} and "
                f"{counted(len(targets), 'target')}. Give one target for each source."
            )
        scores = []
        for start in range(0, len(sources), CHUNK_SENTENCES):
            chunk = slice(start, start + CHUNK_SENTENCES)
            read, written = as_in_training(members[0], sources[chunk], targets[chunk])
            source_ids = [member.lexicon.sentence_ids(read) for member in members]
            target_ids = members[0].lexicon.target_ids(written)
            scored = target_log_probs(members, direction, source_ids, target_ids)
            scores += [Score(sum(each), each) for each in scored]
        return scores

    def generate(self, sources: str | Iterable[str], **options: Any) -> list[list[Hypothesis]]:
        """Returns hypotheses for each source's next or previous sentence, or its translation.

        The options are those of `skipthought generate --help`, as in method="beam", beam_size=5.
        It also takes `allowed_tokens`, and `--phrase` is `phrases`.
        """
        stream = self.generate_stream(self._texts(sources), **options)
        return [hypotheses for _, hypotheses in stream]

    def generate_stream(
        self, sources: str | Iterable[str], **options: Any
    ) -> Iterator[tuple[str, list[Hypothesis]]]:
        """Yields each source with its hypotheses, in bounded memory."""
        # Imported here, so that encoding starts quickly.
        from skipthought.generation.generator import Generator
        from skipthought.generation.rules import checked_options

        generator = Generator(self.runtime.members, checked_options(**options))
        return generator.stream(checked_texts(sources))

    def embed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """Returns lists of floats, for LangChain."""
        _register_with_langchain()
        return self.encode(list(checked_texts(texts)), prompt_name="document").tolist()

    def embed_query(self, text: str) -> list[float]:
        """Returns a list of floats, for LangChain."""
        return self.encode([text], prompt_name="query")[0].tolist()

    async def aembed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """As `embed_documents`, on another thread."""
        return await _on_a_thread(self.embed_documents, texts)

    async def aembed_query(self, text: str) -> list[float]:
        """As `embed_query`, on another thread."""
        return await _on_a_thread(self.embed_query, text)

    def _classifier(self) -> Classifying:
        self._opened = self._opened or OPENERS["classifier"](self.runtime)
        return self._opened

    def _texts(self, given: Any) -> list[str]:
        return list(checked_texts(given, self.runtime.reading))


def load(path: PathLike, *, device: Device = "cpu") -> Model:
    """Opens a bundle, a run's best model or `hf:owner/name`, without TensorFlow."""
    return Model.running(load_runtime(path, device))


def as_runtime(model: Model | PathLike, device: Device | None = None) -> Runtime:
    """What a function of the public API hands on, for the model or the path that it was given."""
    if isinstance(model, (str, os.PathLike)):
        return load_runtime(model, device or "cpu")
    if not isinstance(model, Model):
        raise UserError(f"Give a loaded model or its path, and not a {type(model).__name__}.")
    runtime = model.runtime
    if device in (None, runtime.device):
        return runtime
    return Runtime(runtime.bundles, runtime.run, device or "cpu")


def nearest(
    queries: np.ndarray, chunks: Iterable[tuple[list[str], np.ndarray]], top: int
) -> list[list[Neighbor]]:
    """`chunks` are lines with their unit-length vectors.

    A line or a query with nothing in it matches nothing.
    """
    found: list[list[Neighbor]] = [[] for _ in queries]
    start = 0
    for texts, vectors in chunks:
        rows = np.flatnonzero(vectors.any(axis=1) & [bool(text.strip()) for text in texts])
        for query, best in itertools.compress(zip(queries, found), queries.any(axis=1)):
            # Rounded, so that equal lines tie and keep their order.
            cosines = (vectors @ query).astype(float).round(6)
            closest = rows[np.argsort(-cosines[rows], kind="stable")[:top]].tolist()
            best += [Neighbor(start + row, texts[row], float(cosines[row])) for row in closest]
            best.sort(key=lambda neighbor: -neighbor.cosine)
            del best[top:]
        start += len(texts)
    return found


def _register_with_langchain() -> None:
    """In a program that has imported LangChain, this makes a model one of its `Embeddings`."""
    module: Any = sys.modules.get("langchain_core.embeddings.embeddings")
    if hasattr(module, "Embeddings"):
        module.Embeddings.register(Model)


async def _on_a_thread(function: Callable[[Any], Any], argument: Any) -> Any:
    import asyncio  # slow to import, and whoever awaits this has done so already

    return await asyncio.get_running_loop().run_in_executor(None, function, argument)
