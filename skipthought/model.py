"""A trained model: raw text in; vectors, scores and sentences out."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any, Iterable

import numpy as np

from skipthought.architecture import DIRECTIONS, Direction
from skipthought.bundle import MANIFEST, Bundle
from skipthought.config.schema import MAX_TOKENS
from skipthought.console import counted, log
from skipthought.errors import UserError
from skipthought.graph import require_tensorflow
from skipthought.inference.decoder import Decoder
from skipthought.inference.encoder import thought_vectors
from skipthought.reading import PathLike, in_chunks
from skipthought.results import Hypothesis, Score
from skipthought.run import Run
from skipthought.text.vocab import END

CHUNK_SENTENCES = 8192  # sorted by length together; bounds the working memory
MAX_BEAM_SIZE = 1000


class Model:
    """Get one from `skipthought.load` or `skipthought.train`."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @property
    def dimension(self) -> int:
        """The size of the vectors that `encode` returns."""
        return self._bundle.architecture.thought_size

    def info(self) -> dict[str, Any]:
        """What the model is, and how it was trained."""
        parameters = sum(weights.size for weights in self._bundle.weights.values())
        manifest = copy.deepcopy(self._bundle.manifest())
        return {"dimension": self.dimension, "parameters": parameters, **manifest}

    def encode(self, sentences: str | Iterable[str]) -> np.ndarray:
        """float32 vectors, (sentences, dimension); one string gives (dimension,)."""
        texts = _texts(sentences)
        vectors = np.empty((len(texts), self.dimension), np.float32)
        for start in range(0, len(texts), CHUNK_SENTENCES):
            chunk = slice(start, start + CHUNK_SENTENCES)
            vectors[chunk] = self._thoughts(texts[chunk])
        return vectors[0] if isinstance(sentences, str) else vectors

    def score(
        self,
        sources: str | Iterable[str],
        targets: str | Iterable[str],
        *,
        direction: Direction = "next",
    ) -> list[Score]:
        """How likely each target is as its source's next or previous sentence."""
        bundle = self._bundle
        decoder = Decoder(bundle.architecture, bundle.weights, self._checked(direction))
        sources, targets = _texts(sources), _texts(targets)
        if len(sources) != len(targets):
            raise UserError(
                f"There are {counted(len(sources), 'source')} and "
                f"{counted(len(targets), 'target')}. Give one target for each source."
            )
        scores = []
        for chunk in in_chunks(zip(sources, targets), CHUNK_SENTENCES):
            thoughts = self._thoughts([source for source, _ in chunk])
            labels = self._ids([target for _, target in chunk], end=[END])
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
        direction, ids = self._checked(direction), self._ids(_texts(sources))
        require_tensorflow("The tensorflow engine")
        from skipthought.graph.decoding import Decoding, read_hypotheses
        from skipthought.graph.prediction import predict

        predictions = predict(self._bundle, ids, Decoding([direction], max_length, beam_size))
        return [
            [self._hypothesis(*found) for found in read_hypotheses(prediction, direction)[:n_best]]
            for prediction in predictions
        ]

    def _checked(self, direction: Direction) -> Direction:
        _check_choice("direction", direction, DIRECTIONS)
        return direction

    def _ids(self, texts: list[str], end: Iterable[int] = ()) -> list[list[int]]:
        """`end` follows each sentence that was not cut."""
        tokenize, to_ids = self._bundle.tokenizer.tokenize, self._bundle.vocabulary.ids
        sentences, cut = [], 0
        for tokens in map(tokenize, texts):
            is_cut = len(tokens) > MAX_TOKENS
            cut += is_cut
            sentences.append([*to_ids(tokens[:MAX_TOKENS]), *(() if is_cut else end)])
        if cut:
            log.warning(f"{counted(cut, 'sentence')} cut to the limit of {MAX_TOKENS:,} tokens.")
        return sentences

    def _thoughts(self, texts: list[str]) -> np.ndarray:
        return thought_vectors(self._bundle.architecture, self._bundle.weights, self._ids(texts))

    def _hypothesis(self, ids: list[int], log_probs: list[float]) -> Hypothesis:
        vocabulary = self._bundle.vocabulary
        words = [token for token in ids if token != END]
        return Hypothesis(
            text=self._bundle.tokenizer.detokenize(vocabulary.spell(words)),
            tokens=[vocabulary.tokens[word] for word in words],
            score=sum(log_probs),
            log_prob=sum(log_probs),
            token_log_probs=log_probs,
            finished=len(words) < len(ids),
        )


def load(path: PathLike) -> Model:
    """Open a bundle, or the best model of a run folder. This imports no TensorFlow."""
    return Model(Bundle.load(bundle_folder(path)))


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
