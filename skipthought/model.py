"""A trained model: raw text in; vectors, labels, scores and sentences out."""

from __future__ import annotations

import sys
from functools import partial
from typing import Any, Callable, Iterable, Iterator

import numpy as np

from skipthought.backends.arrays.ops import ArrayOps
from skipthought.files.reading import PathLike, in_text_chunks
from skipthought.generation.decoders import check_decoders, target_log_probs
from skipthought.member import CHUNK_SENTENCES, Member, text_chunks
from skipthought.modeling.architecture import Direction
from skipthought.modeling.channels import CHANNELS
from skipthought.modeling.layout import combined, strongest_axes
from skipthought.results import Hypothesis, Neighbor, Prediction, Score
from skipthought.retrieval.nearest import nearest
from skipthought.storage.bundle import Bundle
from skipthought.storage.locating import find_bundles
from skipthought.storage.migrations import channel_facts
from skipthought.storage.run import Run
from skipthought.system.console import counted, log, progress_bar
from skipthought.system.devices import Device, device_module, to_cpu
from skipthought.system.errors import UserError, check_choice, has_extra, require_extra
from skipthought.text.shared_ids import SharedIds
from skipthought.text.teacher_tokens import DOCUMENT_PROMPTS
from skipthought.text.terms import folded, words_of
from skipthought.text.typography import visible

MAX_COUNT = 100_000
_CHARACTERS_TO_COMPILE = 100_000  # fewer are encoded before ONNX Runtime would have started


class Model:
    """A trained encoder. Get one from `skipthought.load` or `skipthought.train`."""

    def __init__(self, *members: Bundle, run: Run | None = None, device: Device = "cpu") -> None:
        self._members = [Member(bundle, device_module(device)) for bundle in members]
        self._run, self._device = run, device
        self._axes: Any = None  # made when `truncate_dim` first needs them
        self._shared_ids: SharedIds | None = None
        self._compiled_steps: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Model, device=self._device), tuple(bundles_of(self))

    def __deepcopy__(self, memo: object) -> Model:
        return self  # it never changes, and scikit-learn copies its parameters at every fit

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # `isinstance` reads this. So a model is an `Embeddings` in any program that has imported
        # LangChain, and no other program pays for that import.
        langchain = sys.modules.get("langchain_core.embeddings.embeddings")
        if hasattr(langchain, "Embeddings"):
            langchain.Embeddings.register(Model)  # type: ignore[union-attr]
        return type(self)

    @property
    def device(self) -> Device:
        """Where the model computes: "cpu" or "gpu"."""
        return self._device

    @property
    def dimension(self) -> int:
        """The size of the vectors that `encode` returns."""
        return sum(member.layout.size for member in self._members)

    @property
    def labels(self) -> list[str]:
        """The labels that `classify` chooses among. It is empty if the model cannot classify."""
        classifier = self._members[0].manifest.classifier
        return list(classifier.labels) if classifier and len(self._members) == 1 else []

    def info(self) -> dict[str, Any]:
        """Returns a dictionary that says what the model is, and how it was trained."""
        facts = list(map(_facts, bundles_of(self)))
        return facts[0] if len(facts) == 1 else {"dimension": self.dimension, "members": facts}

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

        A text may be a sentence, a passage or a whole document. A blank one gets zeros.
        `thought_only` gives instead the encoder's own output, as the decoders get it; only
        then does `normalize_embeddings` change anything. `batch_size` never changes a vector.
        `truncate_dim` keeps only that many of the strongest directions, again at unit length.
        Without `convert_to_numpy`, several texts give a list of vectors. `prompt_name` may be
        "query" or "document", for a model that keeps a teacher with such prompts. `approximate`
        runs a GRU, an LSTM or a teacher in eight bits, for speed. It changes the vectors a little.
        """
        if truncate_dim is not None:
            check_count("truncate_dim", truncate_dim)
            if thought_only:
                raise UserError("truncate_dim applies to whole vectors, and not with thought_only.")
        if batch_size is not None:
            check_count("batch_size", batch_size)
        if prompt_name:
            check_choice("prompt_name", prompt_name, self._prompt_names())
        texts, members = checked_texts(sentences), self._members
        ops = self._ops(texts, batch_size, approximate)
        axes = self._strongest_axes(truncate_dim)

        def encode_chunk(chunk: list[str]) -> Any:
            if not thought_only:
                blocks = [each.vectors(chunk, ops, prompt_name) for each in members]
                vectors = combined(ops, blocks)
                return vectors if axes is None else ops.normalize(vectors @ axes)
            thoughts = ops.xp.hstack([member.thoughts(chunk, ops) for member in members])
            return ops.normalize(thoughts) if normalize_embeddings else thoughts

        size = encode_chunk([]).shape[1] if thought_only else self.dimension
        vectors = np.empty((len(texts), size if axes is None else axes.shape[1]), np.float32)
        with progress_bar("Encoding", bool(show_progress_bar), total=len(texts)) as bar:
            start = 0
            for chunk in text_chunks(texts):
                vectors[start : start + len(chunk)] = to_cpu(encode_chunk(chunk))
                start += len(chunk)
                bar.update(len(chunk))
        if isinstance(sentences, str):
            return vectors[0]
        return vectors if convert_to_numpy else list(vectors)

    def classify(self, texts: str | Iterable[str], *, top: int = 1) -> list[list[Prediction]]:
        """Returns, for each text, the `top` likeliest labels, the likeliest first.

        A blank text gets none. The probabilities are calibrated: of the answers that have 0.9,
        about 90% are right.
        """
        check_count("top", top)
        labels, found = self.labels, []
        if not labels:
            raise UserError(
                "This model cannot classify. Train one with the recipe `classify` and "
                "data.label_field, and do not combine it with another."
            )
        for chunk in text_chunks(_strings(texts)):
            chances = self._members[0].probabilities(chunk)
            best = np.argsort(-chances, axis=1, kind="stable")[:, :top]
            rounded = np.take_along_axis(chances, best, axis=1).astype(float).round(6)
            for text, places, own in zip(chunk, best.tolist(), rounded.tolist()):
                likeliest = [Prediction(labels[at], chance) for at, chance in zip(places, own)]
                found.append(likeliest if visible(text).strip() else [])
        return found

    def embed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """Encodes documents as lists of floats, which LangChain's vector stores expect."""
        return self.encode(checked_texts(texts), prompt_name="document").tolist()

    def embed_query(self, text: str) -> list[float]:
        """Encodes one query as a list of floats, for LangChain."""
        return self.encode([text], prompt_name="query")[0].tolist()

    async def aembed_documents(self, texts: Iterable[str]) -> list[list[float]]:
        """As `embed_documents`, on another thread."""
        return await _on_a_thread(self.embed_documents, texts)

    async def aembed_query(self, text: str) -> list[float]:
        """As `embed_query`, on another thread."""
        return await _on_a_thread(self.embed_query, text)

    def split(self, text: str) -> list[str]:
        """Returns the sentences of a text, as this model's training would find them."""
        if not isinstance(text, str):
            raise UserError(f"split takes one string, and was given {text!r:.60}.")
        return self._members[0].lexicon.tokenizer.split(text)

    def tokenize(self, sentences: str | Iterable[str], *, ids: bool = False) -> list[Any]:
        """Returns each text's tokens and terms, for a SavedModel, or their ids, for ONNX.

        One string gives one list.
        """
        self._shared_ids = shared = self._shared_ids or SharedIds(
            [member.lexicon for member in self._members]
        )
        texts = checked_texts(sentences)
        rows: list[Any] = shared.ids(texts) if ids else shared.tokens(texts)
        return rows[0] if isinstance(sentences, str) else rows

    def neighbors(
        self, corpus: Iterable[str], queries: str | Iterable[str], *, top: int = 5
    ) -> list[list[Neighbor]]:
        """Returns, for each query, the `top` texts of `corpus` by cosine, the nearest first."""
        check_count("top", top)
        if isinstance(corpus, str):
            raise UserError("corpus should be the sentences to search, not one string or a path.")
        asked = checked_texts(queries)

        has_terms = all(member.lexicon.terms for member in self._members)

        def vectors(texts: list[str], prompt_name: str) -> np.ndarray:
            found = self.encode(texts, prompt_name=prompt_name)
            if not has_terms:  # texts of unknown words all get much the same vector: a false match
                found[[row for row, text in enumerate(texts) if not knows(self, text)]] = 0
            return found

        chunks = (
            (texts, vectors(texts, "document"))
            for texts in in_text_chunks(_strings(corpus), CHUNK_SENTENCES)
        )
        found = nearest(vectors(asked, "query"), chunks, top)
        for query, row in zip(asked, found):
            if not knows(self, query):  # then only the same word is a true match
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
        members = self._members
        check_decoders(members, direction)
        sources, targets = checked_texts(sources), checked_texts(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"There are {counted(len(sources), 'source')} and "
                f"{counted(len(targets), 'target')}. Give one target for each source."
            )
        scores = []
        for start in range(0, len(sources), CHUNK_SENTENCES):
            chunk = slice(start, start + CHUNK_SENTENCES)
            ids = [member.lexicon.sentence_ids(sources[chunk]) for member in members]
            scored = target_log_probs(
                members, direction, ids, members[0].lexicon.target_ids(targets[chunk])
            )
            scores += [Score(sum(each), each) for each in scored]
        return scores

    def generate(self, sources: str | Iterable[str], **options: Any) -> list[list[Hypothesis]]:
        """Returns hypotheses for each source's next or previous sentence, or its translation.

        - `method` is "greedy" (the default), "beam", "best-first" or "sample".
        - Any method takes direction, engine, story, min_length, max_length, repetition_penalty,
          no_repeat_ngram, no_unknown, prefix and allowed_tokens.
        - Beam takes beam_size, n_best, length_penalty and phrases.
        - Best-first takes max_expansions, n_best and length_penalty.
        - Sample takes samples, temperature, top_k, top_p and seed.

        `skipthought generate --help` explains them. One that does not suit the method is an error.
        """
        return [
            hypotheses for _, hypotheses in self.generate_stream(checked_texts(sources), **options)
        ]

    def generate_stream(
        self, sources: str | Iterable[str], **options: Any
    ) -> Iterator[tuple[str, list[Hypothesis]]]:
        """As `generate`, but in bounded memory. Yields each source with its hypotheses."""
        # Imported here, so that encoding starts quickly.
        from skipthought.generation.generator import Generator
        from skipthought.generation.options import checked_options

        return Generator(self._members, checked_options(**options)).stream(_strings(sources))

    def _prompt_names(self) -> list[str]:
        teachers = filter(None, (member.manifest.teacher for member in self._members))
        own = (name for teacher in teachers for name in teacher.prompts if name)
        return list(dict.fromkeys(["query", *DOCUMENT_PROMPTS, *own]))

    def _ops(self, texts: list[str], batch_size: int | None, approximate: bool) -> ArrayOps:
        if approximate:
            if self._device != "cpu":
                raise UserError("Approximate encoding needs the CPU.")
            require_extra("Approximate encoding", "onnx")
        elif not self._gains_by_compiling(texts):
            return ArrayOps(self._members[0].xp, batch_size)
        from skipthought.backends.onnx.steps import CompiledOps

        return CompiledOps(self._compiled_steps, batch_size, is_quantized=approximate)

    def _gains_by_compiling(self, texts: list[str]) -> bool:
        has_network = any(member.manifest.architecture for member in self._members)
        is_long = sum(map(len, texts)) >= _CHARACTERS_TO_COMPILE
        return self._device == "cpu" and has_network and is_long and has_extra("onnx")

    def _strongest_axes(self, count: int | None) -> Any:
        if count is None or count >= self.dimension:
            return None
        if self._axes is None:
            axes = strongest_axes([member.layout for member in self._members])
            self._axes = self._members[0].xp.asarray(axes)
        return self._axes[:, :count]


def load(path: PathLike, *, device: Device = "cpu") -> Model:
    """Opens a bundle, the best model of a run folder, or `hf:owner/name`.

    This imports no TensorFlow.
    """
    members, run = find_bundles(path)
    return Model(*members, run=run, device=device)


def as_model(model: Model | PathLike, device: Device | None = None) -> Model:
    if not isinstance(model, Model):
        return load(model, device=device or "cpu")
    if device is None or device == model.device:
        return model
    return Model(*bundles_of(model), run=model._run, device=device)


def members_of(model: Model) -> list[Member]:
    """For the rest of this package. A combined model has several."""
    return model._members


def bundles_of(model: Model) -> list[Bundle]:
    return [member.bundle for member in model._members]


def run_of(model: Model) -> Run | None:
    """For the rest of this package: the run folder that the model was loaded from, if any."""
    return model._run


def knows(model: Model, text: str) -> bool:
    """For the rest of this package: whether the model has met any word of a text."""
    return any(member.lexicon.knows(text) for member in model._members)


def is_same_model(first: Model, second: Model) -> bool:
    ours, theirs = ([each.fingerprint() for each in bundles_of(model)] for model in (first, second))
    return ours == theirs


async def _on_a_thread(function: Callable[[Any], Any], argument: Any) -> Any:
    import asyncio  # slow to import, and whoever awaits this has done so already

    return await asyncio.get_running_loop().run_in_executor(None, function, argument)


def _facts(bundle: Bundle) -> dict[str, Any]:
    manifest = bundle.manifest
    counts = (CHANNELS[name].parameter_count(entry) for name, entry in manifest.entries().items())
    return {
        "dimension": bundle.dimension,
        "parameters": sum(counts),
        **manifest.model_dump(),
        "channels": channel_facts(manifest),
    }


def checked_texts(sentences: str | Iterable[str]) -> list[str]:
    return list(_strings(sentences))


def _strings(sentences: str | Iterable[str]) -> Iterator[str]:
    if getattr(sentences, "ndim", 1) > 1:  # a DataFrame would yield its columns' names
        raise UserError("Give one column of sentences, such as table['text'], not a whole table.")
    for index, text in enumerate([sentences] if isinstance(sentences, str) else sentences):
        if not isinstance(text, str):
            raise UserError(f"Item {index} is {text!r:.60}, where a string is needed.")
        yield text


def check_count(name: str, value: object) -> None:
    if not isinstance(value, (int, np.integer)) or not 1 <= value <= MAX_COUNT:
        raise UserError(f"{name} cannot be {value!r}. Give a number from 1 to {MAX_COUNT:,}.")
