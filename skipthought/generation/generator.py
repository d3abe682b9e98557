"""Sources to hypotheses, by the search and the engine that the options name."""

from __future__ import annotations

import itertools
import secrets
import tempfile
from typing import TYPE_CHECKING, Iterable, Iterator, Sequence

import numpy as np

from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.base.reading import in_text_chunks
from skipthought.generation.decoders import check_decoders, in_batches
from skipthought.generation.rules import Options, Rules, rules_for
from skipthought.generation.searches import (
    beam_search,
    best_first_search,
    greedy_search,
    sample_paths,
)
from skipthought.generation.tree import Node, Tree
from skipthought.model.member import Member
from skipthought.network.arrays.decoder import Stepper
from skipthought.network.tensorflow import require_tensorflow
from skipthought.results import Hypothesis
from skipthought.text.vocab import END, MAX_TOKENS, UNKNOWN_TOKEN

if TYPE_CHECKING:
    from skipthought.estimator.decoders import Decoding

_CHUNK_HYPOTHESES = 8192
_MAX_LOGITS = 1 << 25


class Generator:
    def __init__(self, members: Sequence[Member], options: Options) -> None:
        check_decoders(members, options.direction)
        self._members = members
        self._member = members[0]
        self._options = options
        if options.story and self._member.manifest.shape.target_vocab_size:
            raise UserError(
                "A model trained on pairs cannot read its own output, as a story needs."
            )
        if options.engine == "tensorflow":
            if len(members) > 1:
                raise UserError("An ensemble needs the numpy engine.")
            if self._member.xp is not np:
                raise UserError("The device gpu needs the numpy engine.")
            require_tensorflow("The tensorflow engine")
        self._rules = rules_for(self._member.lexicon, options)
        self._seed = secrets.randbits(63) if options.seed is None else options.seed
        self._ran_out: list[int] = []

    def stream(self, sources: Iterable[str]) -> Iterator[tuple[str, list[Hypothesis]]]:
        """Each source with its hypotheses, in order. Only a chunk is held at a time."""
        options = self._options
        first = 0
        unanswered = 0
        size = max(1, _CHUNK_HYPOTHESES // max(options.width, options.story or 1, options.n_best))
        for chunk in in_text_chunks(sources, size):
            if options.engine == "tensorflow":
                found = self._search_in_tensorflow(chunk)
            elif options.story:
                found = self._write_stories(chunk, first, options.story)
            else:
                found = self._search(chunk, range(first, first + len(chunk)), self._rules)
            yield from zip(chunk, found)
            first += len(chunk)
            unanswered += found.count([])
        if sum(self._ran_out):
            log.warning(
                f"for {counted(sum(self._ran_out), 'source')} the search reached max_expansions "
                f"({options.max_expansions:,}), so a better sentence may exist."
            )
        if unanswered:
            log.warning(
                f"for {counted(unanswered, 'source')} the search found nothing the rules allow."
            )

    def _write_stories(self, texts: list[str], first: int, length: int) -> list[list[Hypothesis]]:
        """Each story in reading order. The prefix and phrases shape only the first sentence."""
        stories: list[list[Hypothesis]] = [[] for _ in texts]
        latest = dict(enumerate(texts, first))
        rules = self._rules
        for turn in range(length):
            found = zip(latest, self._search(list(latest.values()), list(latest), rules, turn))
            latest = {}
            rules = rules._replace(prefix=(), phrases=())
            for number, hypotheses in found:
                for hypothesis in hypotheses:
                    stories[number - first].append(hypothesis)
                    latest[number] = hypothesis.text
        return stories if self._options.direction == "next" else [each[::-1] for each in stories]

    def _search(
        self, texts: list[str], numbers: Sequence[int], rules: Rules, turn: int = 0
    ) -> list[list[Hypothesis]]:
        options = self._options

        def search(decoder: Stepper, places: list[int]) -> list[list[Hypothesis]]:
            tree = Tree(decoder, rules, [numbers[place] for place in places])
            if options.method == "best-first":
                found, ran_out = best_first_search(tree)
                self._ran_out.append(ran_out)
            elif options.method == "sample":
                found = sample_paths(tree, [turn, self._seed])
            elif options.method == "beam":
                found = beam_search(tree)
            else:
                found = greedy_search(tree, tree.roots)
            return [
                [self._hypothesis(texts[place], leaf, tree.score(leaf), rules) for leaf in leaves]
                for place, leaves in zip(places, found)
            ]

        sources = [member.lexicon.sentence_ids(texts) for member in self._members]
        threads = not rules.allowed  # the user's callback need not be thread-safe
        return in_batches(self._members, options.direction, sources, search, options.width, threads)

    def _search_in_tensorflow(self, texts: list[str]) -> list[list[Hypothesis]]:
        from skipthought.estimator.decoders import Decoding, read_hypotheses

        options = self._options
        beam_size = options.beam_size if options.method == "beam" else None
        decoding = Decoding([options.direction], options.max_length, beam_size)
        predictions = predict(self._member, self._member.lexicon.sentence_ids(texts), decoding)

        def hypothesis(text: str, ids: list[int], log_probs: list[float]) -> Hypothesis:
            leaf = Node(0, np.empty(0), tuple(ids), tuple(log_probs))
            return self._hypothesis(text, leaf, sum(log_probs), self._rules)

        return [
            [
                hypothesis(text, *found)
                for found in read_hypotheses(prediction, options.direction)[: options.n_best]
            ]
            for text, prediction in zip(texts, predictions)
        ]

    def _hypothesis(self, source: str, leaf: Node, score: float, rules: Rules) -> Hypothesis:
        tokenizer = self._member.lexicon.tokenizer
        vocabulary = self._member.lexicon.decoder_vocabulary
        words = [token for token in leaf.ids if token != END]
        # A prefix keeps its own spelling, even of words that the model does not know.
        given = tokenizer.tokenize(self._options.prefix) if rules.prefix else []
        source_tokens = attention = alignment = None
        if leaf.attention:
            source_tokens = tokenizer.tokenize(source)[:MAX_TOKENS]
            weights = np.stack(leaf.attention)[:, : len(source_tokens) + 1]
            attention = weights.tolist()
            alignment = weights[: len(words)].argmax(axis=1).tolist()
        return Hypothesis(
            text=tokenizer.detokenize(given + vocabulary.spell(words[len(given) :])),
            tokens=vocabulary.spell(words, UNKNOWN_TOKEN),
            score=score,
            log_prob=sum(leaf.log_probs),
            token_log_probs=list(leaf.log_probs),
            finished=leaf.finished,
            source_tokens=source_tokens,
            attention=attention,
            alignment=alignment,
        )


def predict(
    member: Member, sources: Sequence[Sequence[int]], decoding: Decoding
) -> list[dict[str, np.ndarray]]:
    """Runs the Estimator's predict mode, from a bundle alone. Only this imports TensorFlow."""
    from skipthought.estimator.input_fn import predict_input_fn
    from skipthought.estimator.model_fn import Params, make_estimator
    from skipthought.network.tensorflow.compat import quiet

    shape = member.manifest.shape
    # The graph gets rows, after the vocabulary's, for only those expanded words that are met.
    words = np.unique([*range(shape.vocab_size), *itertools.chain.from_iterable(sources)])
    _, tensors = member.with_whole_tables(words)
    sources = [np.searchsorted(words, source).tolist() for source in sources]

    # Greedy decoding keeps every step's logits; beam search keeps several copies of one step's.
    copies = 4 * decoding.beam_size if decoding.beam_size else decoding.max_length
    batch_size = int(np.clip(_MAX_LOGITS // (copies * shape.output_size), 1, 128))
    params = Params(shape, decoding=decoding, tensors=tensors)
    with quiet(), tempfile.TemporaryDirectory() as no_checkpoints:
        estimator = make_estimator(params, no_checkpoints)
        return list(estimator.predict(lambda: predict_input_fn(sources, batch_size)))
