"""A trained model: raw text in; vectors, scores and sentences out."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterable

import numpy as np

from skipthought.architecture import DIRECTIONS, Direction
from skipthought.bundle import MANIFEST, Bundle, load_bundles
from skipthought.config.schema import MAX_TOKENS
from skipthought.console import counted, log
from skipthought.errors import UserError
from skipthought.graph import require_tensorflow
from skipthought.inference.channels import sentence_vectors
from skipthought.inference.decoder import Decoder
from skipthought.inference.encoder import thought_vectors
from skipthought.inference.nearest import nearest
from skipthought.reading import PathLike, in_chunks
from skipthought.results import Hypothesis, Neighbor, Score
from skipthought.run import Run
from skipthought.text.vocab import END, UNKNOWN

CHUNK_SENTENCES = 8192  # sorted by length together; bounds the working memory
MAX_BEAM_SIZE = 1000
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
        _check_range("top", top, MAX_NEIGHBORS)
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
        bundle = self._with_decoder(direction)
        decoder = Decoder(bundle.architecture, bundle.weights, direction)
        sources, targets = _texts(sources), _texts(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"There are {counted(len(sources), 'source')} and "
                f"{counted(len(targets), 'target')}. Give one target for each source."
            )
        scores = []
        for chunk in in_chunks(zip(sources, targets), CHUNK_SENTENCES):
            thoughts = _thoughts(bundle, [source for source, _ in chunk])
            labels = sentence_ids(bundle, [target for _, target in chunk], end=[END])
            size = bundle.architecture.vocab_size  # expanded words are the encoder's alone
            labels = [[token if token < size else UNKNOWN for token in ids] for ids in labels]
            scores += [Score(sum(each), each) for each in decoder.log_probs(thoughts, labels)]
        return scores

    def generate(
        self,
        sources: str | Iterable[str],
        *,
        direction: Direction = "next",
        method: str = "greedy",
        beam_size: int | None = None,
        n_best: int = 1,
        max_length: int = 50,
        engine: str = "tensorflow",
    ) -> list[list[Hypothesis]]:
        """For each source, the `n_best` likeliest next or previous sentences found, best first."""
        _check_choice("method", method, ("greedy", "beam"))
        _check_choice("engine", engine, ("tensorflow",))
        _check_range("max_length", max_length, MAX_TOKENS)
        if method == "greedy" and (beam_size is not None or n_best != 1):
            raise UserError("beam_size and n_best apply only when the method is beam.")
        if method == "beam":
            beam_size = max(5, n_best) if beam_size is None else beam_size
            _check_range("beam_size", beam_size, MAX_BEAM_SIZE)
            _check_range("n_best", n_best, beam_size)
        bundle = self._with_decoder(direction)
        ids = sentence_ids(bundle, _texts(sources))
        require_tensorflow("The tensorflow engine")
        from skipthought.graph.decoding import Decoding, read_hypotheses
        from skipthought.graph.prediction import predict

        predictions = predict(bundle, ids, Decoding([direction], max_length, beam_size))
        return [
            [
                _hypothesis(bundle, *found)
                for found in read_hypotheses(prediction, direction)[:n_best]
            ]
            for prediction in predictions
        ]

    def _with_decoder(self, direction: Direction) -> Bundle:
        _check_choice("direction", direction, DIRECTIONS)
        if len(self._members) > 1:
            raise UserError(
                "A combined model only encodes. Generate or score with one of its members."
            )
        if direction not in self._members[0].architecture.decoders:
            raise UserError(
                "This model has no decoders, so it cannot generate or score. Train one with "
                "objective.decoders above 0."
            )
        return self._members[0]


def sentence_ids(bundle: Bundle, texts: Iterable[str], end: Iterable[int] = ()) -> list[list[int]]:
    """`end` follows each sentence that was not cut."""
    sentences, cut = [], 0
    for tokens in map(bundle.tokenizer.tokenize, texts):
        is_cut = len(tokens) > MAX_TOKENS
        cut += is_cut
        sentences.append([*bundle.vocabulary.ids(tokens[:MAX_TOKENS]), *(() if is_cut else end)])
    if cut:
        log.warning(f"{counted(cut, 'sentence')} cut to the limit of {MAX_TOKENS:,} tokens.")
    return sentences


def _thoughts(bundle: Bundle, texts: Iterable[str]) -> np.ndarray:
    return thought_vectors(bundle.architecture, bundle.weights, sentence_ids(bundle, texts))


def _hypothesis(bundle: Bundle, ids: list[int], log_probs: list[float]) -> Hypothesis:
    words = [token for token in ids if token != END]
    return Hypothesis(
        text=bundle.tokenizer.detokenize(bundle.vocabulary.spell(words)),
        tokens=[bundle.vocabulary.tokens[word] for word in words],
        score=sum(log_probs),
        log_prob=sum(log_probs),
        token_log_probs=log_probs,
        finished=len(words) < len(ids),
    )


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
    texts = [sentences] if isinstance(sentences, str) else list(sentences)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f"Item {index} is {text!r:.60}, where a string is needed.")
    return texts


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UserError(f"{name} cannot be {value!r}. Choose {' or '.join(choices)}.")


def _check_range(name: str, value: int, most: int) -> None:
    if not isinstance(value, (int, np.integer)) or not 1 <= value <= most:
        raise UserError(f"{name} cannot be {value!r}. Give a whole number from 1 to {most:,}.")
