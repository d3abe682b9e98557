"""Sources to hypotheses, by the search and the engine that the options name."""

from __future__ import annotations

import dataclasses
import itertools
import secrets
import tempfile
from collections import Counter, defaultdict
from functools import partial
from typing import TYPE_CHECKING, Callable, Iterable, Iterator, Sequence

import numpy as np

from skipthought.base.console import counted, log
from skipthought.base.errors import UserError
from skipthought.base.reading import in_text_chunks
from skipthought.generation.decoders import Result, check_decoders, in_batches
from skipthought.generation.rules import Ids, Options, Rules, rules_for
from skipthought.generation.searches import (
    beam_search,
    best_first_search,
    forced_paths,
    greedy_search,
    sample_paths,
)
from skipthought.generation.translating import Source, joined, joined_best, read_source, with_copies
from skipthought.generation.tree import FORBIDDEN, Node, Tree
from skipthought.model.member import Member
from skipthought.network.arrays.decoder import Stepper
from skipthought.network.tensorflow import require_tensorflow
from skipthought.results import Hypothesis
from skipthought.text.placeholders import PairTraits, numbers_differ
from skipthought.text.subwords import LearntTokenizer
from skipthought.text.tokens import MAX_CHARACTERS
from skipthought.text.typography import visible
from skipthought.text.vocab import END, MAX_TOKENS, UNKNOWN_TOKEN

if TYPE_CHECKING:
    from skipthought.estimator.decoders import Decoding

_CHUNK_HYPOTHESES = 8192
_MAX_LOGITS = 1 << 25
_NAMED_LINES = 5
# What is counted, and how it is said.
_WARNINGS = {
    "cut": (
        "sentence",
        f"{{}} cut to the limit of {MAX_TOKENS:,} tokens or {MAX_CHARACTERS:,} characters.",
    ),
    "long": (
        "sentence",
        "{} had more than the {trained} tokens that training read, so parts may be left out.",
    ),
    "unfinished": ("output", "{} cut at max_length ({options.max_length} tokens)."),
    "inserted": (
        "word",
        "the model left out {} that it should copy. Each such number or name was put back "
        "where it seemed to belong.",
    ),
    "numbers": ("output", "the numbers in {} differ from the source's."),
    "unread": ("sentence", "{} had no word that the model knows, and came through unchanged."),
    "ran_out": (
        "source",
        "for {} the search reached max_expansions ({options.max_expansions:,}), so a better "
        "sentence may exist.",
    ),
    "unanswered": ("source", "for {} the search found nothing the rules allow."),
}


class Generator:
    def __init__(self, members: Sequence[Member], options: Options) -> None:
        check_decoders(members, options.direction)
        self._members = members
        self._member = members[0]
        self._lexicon = self._member.lexicon
        has_pairs = bool(self._member.manifest.shape.target_vocab_size)
        if options.story and has_pairs:
            raise UserError(
                "A model trained on pairs cannot read its own output, as a story needs."
            )
        if options.raw and not has_pairs:
            raise UserError("raw applies only to a model that was trained on pairs.")
        if options.engine == "tensorflow":
            if len(members) > 1:
                raise UserError("An ensemble needs the numpy engine.")
            if self._member.xp is not np:
                raise UserError("The device gpu needs the numpy engine.")
            require_tensorflow("The tensorflow engine")
        provenance = self._member.manifest.provenance
        self._traits = PairTraits.recorded_in(provenance) if has_pairs and not options.raw else None
        self._has_pairs = has_pairs
        self._alphabet = set("".join(self._lexicon.vocabulary.tokens if self._traits else []))
        self._trained_length = None
        if has_pairs:
            self._trained_length = provenance.get("settings", {}).get("data.max_length")
        if self._trained_length and "max_length" not in options.model_fields_set:
            longest = max(options.max_length, self._trained_length)
            options = options.model_copy(update={"max_length": longest})
        self._options = options
        self._rules = rules_for(self._lexicon, options)
        self._seed = secrets.randbits(63) if options.seed is None else options.seed
        self._counts: Counter[str] = Counter()  # by the keys of _WARNINGS
        self._first_lines: dict[str, list[int]] = defaultdict(list)  # likewise

    def stream(self, sources: Iterable[str]) -> Iterator[tuple[str, list[Hypothesis]]]:
        """Each source with its hypotheses, in order. At the end, it says what was lost."""
        options = self._options
        first = 0
        size = max(1, _CHUNK_HYPOTHESES // max(options.width, options.story or 1, options.n_best))
        for chunk in in_text_chunks(sources, size):
            yield from zip(chunk, self.generate(chunk, first))
            first += len(chunk)
        for key, (noun, message) in _WARNINGS.items():
            if self._counts[key]:
                count = counted(self._counts[key], noun)
                said = message.format(count, options=options, trained=self._trained_length)
                lines = ", ".join(str(line + 1) for line in self._first_lines[key])
                log.warning(f"{said} First lines: {lines}." if lines else said)

    def _count(self, key: str, source: Source, count: int = 1) -> None:
        self._counts[key] += count
        if count:
            self._first_lines[key] = sorted({*self._first_lines[key], source.line})[:_NAMED_LINES]

    def generate(self, texts: list[str], first: int = 0) -> list[list[Hypothesis]]:
        """`first` is the first text's place in the whole input."""
        if self._options.story:
            found = self._write_stories(texts, first, self._options.story)
        elif self._has_pairs:
            found = self._translate(texts, first)
        else:
            sources = [self._source(line, 0, text) for line, text in enumerate(texts, first)]
            found = self._hypotheses(sources)
        self._counts["unanswered"] += found.count([])
        return found

    def _write_stories(self, texts: list[str], first: int, length: int) -> list[list[Hypothesis]]:
        """Each story in reading order."""
        stories: list[list[Hypothesis]] = [[] for _ in texts]
        latest = dict(enumerate(texts, first))
        for turn in range(length):
            sources = [self._source(line, turn, text) for line, text in latest.items()]
            latest = {}
            for source, hypotheses in zip(sources, self._hypotheses(sources)):
                for hypothesis in hypotheses:
                    stories[source.line - first].append(hypothesis)
                    latest[source.line] = hypothesis.text
        return stories if self._options.direction == "next" else [each[::-1] for each in stories]

    def _translate(self, texts: list[str], first: int) -> list[list[Hypothesis]]:
        """A sentence at a time. A blank line has none, and so stays blank."""
        options = self._options
        tokenizer = self._lexicon.tokenizer
        splits = self._traits and self._traits.keeps_sentences
        lines = []
        for line, text in enumerate(texts, first):
            parts = [text]
            if splits:  # a tab parts the cells of a table, which need not end in a stop
                parts = [part for cell in text.split("\t") for part in tokenizer.split(cell)]
            sentences = enumerate(part for part in parts if visible(part).strip())
            lines.append([self._source(line, turn, sentence) for turn, sentence in sentences])
        if self._rules.phrases:
            lines = [self._with_phrases_shared(each) if each[1:] else each for each in lines]
        found = iter(self._hypotheses([s for sources in lines for s in sources if s.is_readable]))
        by_line = (
            [next(found) if each.is_readable else self._unchanged(each) for each in sources]
            for sources in lines
        )
        if options.method == "sample":
            return [
                [joined(way) for way in zip(*each)] if each else [joined([])] for each in by_line
            ]
        return [joined_best(each, options.n_best) for each in by_line]

    def _unchanged(self, source: Source) -> list[Hypothesis]:
        self._count("unread", source)
        text = source.text.replace("\t", " ")  # a tab separates hypotheses
        return [dataclasses.replace(joined([]), text=text, sentences=None)] * self._options.samples

    def _with_phrases_shared(self, sentences: list[Source]) -> list[Source]:
        """Gives each phrase to the sentence whose score loses least by it."""

        def scores(phrases: tuple[Ids, ...]) -> np.ndarray:
            found = self._search([each._replace(phrases=phrases) for each in sentences])
            return np.array([leaves[0].total if leaves else FORBIDDEN for leaves in found])

        free = scores(())
        holders = {phrase: np.argmin(free - scores((phrase,))) for phrase in self._rules.phrases}
        return [
            each._replace(phrases=tuple(phrase for phrase in holders if holders[phrase] == turn))
            for turn, each in enumerate(sentences)
        ]

    def _source(self, line: int, turn: int, text: str) -> Source:
        """The prefix and the phrases are for a line's first sentence."""
        if self._traits:
            source = read_source(self._lexicon, self._alphabet, self._traits, line, turn, text)
            if self._rules.phrases or (self._rules.prefix and not turn):  # only a search obeys them
                source = source._replace(is_readable=True)
            if not source.is_readable:
                return source
        else:
            source = Source(line, turn, self._lexicon.tokenizer.tokenize(text))
        if len(source.tokens) > MAX_TOKENS or len(text) > MAX_CHARACTERS:
            self._count("cut", source)
        elif len(source.tokens) > (self._trained_length or MAX_TOKENS):
            self._count("long", source)
        return source._replace(
            tokens=source.tokens[:MAX_TOKENS], phrases=() if turn else tuple(self._rules.phrases)
        )

    def _hypotheses(self, sources: list[Source]) -> list[list[Hypothesis]]:
        in_tensorflow = self._options.engine == "tensorflow"
        found = self._search_in_tensorflow(sources) if in_tensorflow else self._search(sources)
        return [
            [self._hypothesis(source, leaf) for leaf in leaves]
            for source, leaves in zip(sources, found)
        ]

    def _search(self, sources: list[Source]) -> list[list[Node]]:
        options = self._options
        ran_out = []

        def search(tree: Tree, batch: list[Source]) -> list[list[Node]]:
            if options.method == "best-first":
                found, count = best_first_search(tree)
                ran_out.append(count)
                return found
            if options.method == "sample":
                return sample_paths(tree, [[each.turn, self._seed] for each in batch])
            return (
                beam_search(tree) if options.method == "beam" else greedy_search(tree, tree.roots)
            )

        # Subwords spell everything else, so a placeholder too many would stand for nothing.
        spells_all = self._traits and isinstance(self._lexicon.tokenizer, LearntTokenizer)
        groups = defaultdict(list)  # the sources of a tree share their rules
        for place, source in enumerate(sources):
            prefix = () if source.turn else self._rules.prefix
            copies = len(source.required) if options.no_unknown or spells_all else None
            groups[prefix, source.phrases, copies].append(place)
        by_place: dict[int, list[Node]] = {}
        for (prefix, phrases, copies), places in groups.items():
            rules = self._rules._replace(prefix=prefix, phrases=phrases, copies=copies)
            by_place.update(
                zip(places, self._in_trees([sources[at] for at in places], rules, search))
            )
        self._counts["ran_out"] += sum(ran_out)
        return [by_place[place] for place in range(len(sources))]

    def _in_trees(
        self,
        sources: list[Source],
        rules: Rules,
        work: Callable[[Tree, list[Source]], list[Result]],
    ) -> list[Result]:
        def run(decoder: Stepper, places: list[int]) -> list[Result]:
            batch = [sources[place] for place in places]
            return work(Tree(decoder, rules, [source.line for source in batch]), batch)

        options = self._options
        ids = [[each.lexicon.vocabulary.ids(s.tokens) for s in sources] for each in self._members]
        threads = not rules.allowed  # the user's callback need not be thread-safe
        return in_batches(self._members, options.direction, ids, run, options.width, threads)

    def _search_in_tensorflow(self, sources: list[Source]) -> list[list[Node]]:
        from skipthought.estimator.decoders import Decoding, read_hypotheses

        options = self._options
        beam_size = options.beam_size if options.method == "beam" else None
        decoding = Decoding([options.direction], options.max_length, beam_size)
        ids = [self._lexicon.vocabulary.ids(source.tokens) for source in sources]
        found = []
        for source, prediction in zip(sources, predict(self._member, ids, decoding) if ids else []):
            best = read_hypotheses(prediction, options.direction)[: options.n_best]
            leaves = [Node(0, np.empty(0), tuple(a), tuple(b), total=sum(b)) for a, b in best]
            found.append(list(map(partial(self._with_attention, source), leaves)))
        return found

    def _with_attention(self, source: Source, leaf: Node) -> Node:
        """The graph does not return it, and copying needs it."""
        if not source.unknown:
            return leaf
        (again,) = self._in_trees([source], self._rules, lambda at, _: forced_paths(at, [leaf.ids]))
        return leaf._replace(attention=again.attention)

    def _hypothesis(self, source: Source, leaf: Node) -> Hypothesis:
        tokenizer = self._lexicon.tokenizer
        vocabulary = self._lexicon.decoder_vocabulary
        words = [token for token in leaf.ids if token != END]
        # A prefix keeps its own spelling, even of words that the model does not know.
        has_prefix = self._rules.prefix and not source.turn
        given = tokenizer.tokenize(self._options.prefix) if has_prefix else []
        spelt = given + vocabulary.spell(words[len(given) :])
        weights = np.array(leaf.attention)[:, : len(source.tokens) + 1] if leaf.attention else None
        if source.unknown:
            text, inserted = with_copies(tokenizer, source, spelt, weights, leaf.finished)
            self._count("inserted", source, inserted)
        else:
            text = tokenizer.detokenize(spelt)
        if self._traits and self._traits.keeps_numbers:
            self._count("numbers", source, numbers_differ(source.text, text))
        self._count("unfinished", source, not leaf.finished)
        hypothesis = Hypothesis(
            text=text,
            tokens=vocabulary.spell(words, UNKNOWN_TOKEN),
            score=leaf.score(self._options.length_penalty),
            log_prob=sum(leaf.log_probs),
            token_log_probs=list(leaf.log_probs),
            finished=leaf.finished,
        )
        if weights is None or self._options.engine == "tensorflow":
            return hypothesis
        return dataclasses.replace(
            hypothesis,
            source_tokens=source.tokens,
            attention=weights.tolist(),
            alignment=weights[: len(words)].argmax(axis=1).tolist(),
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
