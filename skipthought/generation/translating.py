"""A line to a translator's sources, and their hypotheses back to a line."""

from __future__ import annotations

import dataclasses
import heapq
from typing import Mapping, NamedTuple, Sequence

import numpy as np
import regex

from skipthought.generation.rules import Ids
from skipthought.model.lexicon import Lexicon
from skipthought.results import Hypothesis
from skipthought.text.placeholders import (
    PairTraits,
    is_address,
    is_number,
    with_placeholders,
    words_in,
)
from skipthought.text.subwords import SPACE_MARK, LearntTokenizer
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.tokens import Tokenizer
from skipthought.text.typography import lowercased
from skipthought.text.vocab import UNKNOWN_MARK

# Chinese and Japanese put no space between sentences.
_ENDS_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\u3000-\u303f\uff00-\uffef]")


class Source(NamedTuple):
    """What one search starts from."""

    line: int  # in the whole input
    turn: int  # which sentence of that line, or of its story
    tokens: list[str]
    phrases: tuple[Ids, ...] = ()
    # By position: the words that the decoder cannot write, and the numbers and names among them.
    unknown: Mapping[int, str] = {}
    required: Sequence[int] = ()
    text: str = ""
    is_readable: bool = True  # whether it has any word that the model knows


def read_source(
    lexicon: Lexicon, alphabet: set[str], traits: PairTraits, line: int, turn: int, text: str
) -> Source:
    """`alphabet` has the characters of the model's tokens."""
    tokenizer = lexicon.tokenizer

    def is_foreign(word: str) -> bool:
        """An address, or an emoji or a word of which training saw no character."""
        return traits.keeps_names and (is_address(word) or alphabet.isdisjoint(word + word.lower()))

    if isinstance(tokenizer, LearntTokenizer):

        def knows(word: str) -> bool:
            """A bare number is copied even if training saw it, since a model mixes up digits."""
            return _has_letters(word) and tokenizer.knows(word)

        masked, words = with_placeholders(text, lambda w: is_foreign(w) or traits.copies(w, knows))
        tokens = tokenizer.tokenize(masked)
        places = _placeholders_in(tokens)
        is_readable = _has_letters(masked) or is_number(masked)
        return Source(line, turn, tokens, (), dict(zip(places, words)), places, text, is_readable)

    def is_read(token: str) -> bool:
        return lexicon.vocabulary.can_spell(*lexicon.vocabulary.ids([token]))

    def is_written(token: str) -> bool:
        return lexicon.decoder_vocabulary.can_spell(*lexicon.decoder_ids([token]))

    def is_known(word: str) -> bool:
        if tokenizer.lowercase:
            word = lowercased(word, tokenizer.version, tokenizer.turkic)
        return is_read(word)

    def is_code(word: str) -> bool:
        """Such as AB-12/7, whose tokens would be copied one by one, and in any order."""
        is_kept = traits.keeps_numbers if is_number(word) else is_foreign(word)
        return is_kept and len(tokenizer.tokenize(word)) > 1

    masked, codes = with_placeholders(text, is_code) if tokenizer.name == "words" else (text, [])
    tokens = tokenizer.tokenize(masked)
    spelt = _keeping_case(tokenizer).tokenize(masked)
    unknown = {
        place: spelt[place] if len(spelt) == len(tokens) else token
        for place, token in enumerate(tokens)
        if not is_read(token) or (is_number(token) and not is_written(token))
    }
    unknown.update(zip(_placeholders_in(tokens), codes))
    is_by_words = isinstance(tokenizer, Tokenizer)  # a piece of a word cannot be put just anywhere
    required = [
        at
        for at, word in unknown.items()
        if is_by_words and (is_foreign(word) or traits.copies(word, is_known))
    ]
    read = "".join(token for at, token in enumerate(tokens) if at not in unknown)
    is_readable = all(any(map(str.isalnum, each)) for each in (text, read))
    return Source(line, turn, tokens, (), unknown, required, text, is_readable)


def with_copies(
    tokenizer: AnyTokenizer,
    source: Source,
    tokens: list[str],
    attention: np.ndarray | None,
    is_whole: bool,
) -> tuple[str, int]:
    """The text of `tokens`, with the source's unknown words in place of the decoder's.

    `attention` is [tokens, source positions]. Also returns how many numbers and names had no such
    place, and were put before the token that attended to them most.
    """
    tokens = list(tokens)
    if attention is None:  # then the output is taken to follow the source's order
        diagonal = np.linspace(0, len(source.tokens) - 1, len(tokens))[:, None]
        attention = np.exp(-np.abs(diagonal - np.arange(len(source.tokens))))
    attention = attention[: len(tokens)]
    left = {at: word for at, word in source.unknown.items() if at < len(source.tokens)}
    tokenizer = _keeping_case(tokenizer)
    present = set(words_in(tokenizer.detokenize(tokens).lower()))  # what the decoder spelt itself
    for place, position in _aligned(_placeholders_in(tokens), list(left), attention):
        tokens[place] = left.pop(position)
    missing = [
        position
        for position in source.required
        if is_whole and position in left and left[position].lower() not in present
    ]
    if isinstance(tokenizer, Tokenizer):  # the decoder may have written a number that it knows
        given = {*source.tokens, *source.unknown.values()}
        slots = [at for at, token in enumerate(tokens) if is_number(token) and token not in given]
        numbers = [position for position in missing if is_number(left[position])]
        for place, position in _aligned(slots, numbers, attention):
            tokens[place] = left[position]
            missing.remove(position)
    places: dict[int, int] = {}
    for position in missing:
        most_attentive = int(attention[:, position].argmax()) if tokens else 0
        places[position] = places.get(position - 1, most_attentive)  # a full name stays together
    for position in sorted(places, key=lambda at: (places[at], at), reverse=True):
        _insert(tokenizer, tokens, places[position], left[position])
    return _text_of(tokenizer, tokens), len(missing)


def joined_best(sentences: Sequence[Sequence[Hypothesis]], count: int) -> list[Hypothesis]:
    """The best ways to take one hypothesis for each sentence. Each list has its best first."""
    best: list[tuple[float, tuple[Hypothesis, ...]]] = [(0, ())]
    for hypotheses in sentences:
        longer = (
            (score + hypothesis.score, (*earlier, hypothesis))
            for rank, (score, earlier) in enumerate(best, 1)
            for hypothesis in hypotheses[: count // rank]  # any later one has `count` above it
        )
        best = heapq.nlargest(count, longer, key=lambda way: way[0])
    return [joined(way) for _, way in best]


def joined(sentences: Sequence[Hypothesis]) -> Hypothesis:
    if len(sentences) == 1:
        return sentences[0]
    texts = (each.text for each in sentences if each.text)
    spaced = (text if _ENDS_UNSPACED.match(text[-1]) else f"{text} " for text in texts)
    return Hypothesis(
        text="".join(spaced).rstrip(),
        tokens=[token for each in sentences for token in each.tokens],
        score=sum(each.score for each in sentences),
        log_prob=sum(each.log_prob for each in sentences),
        token_log_probs=[value for each in sentences for value in each.token_log_probs],
        finished=all(each.finished for each in sentences),
        sentences=list(sentences),
    )


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _placeholders_in(tokens: list[str]) -> list[int]:
    return [place for place, token in enumerate(tokens) if token == UNKNOWN_MARK]


def _aligned(slots: list[int], positions: list[int], attention: np.ndarray) -> list[Sequence[int]]:
    """Gives places in the output one source position each, so that attention is nearest to them.

    Attention often rests a token or two beside the word that is being translated.
    """
    if not slots or not positions:
        return []
    from scipy.optimize import linear_sum_assignment  # slow to import

    distances = np.abs(np.arange(attention.shape[1])[:, None] - np.array(positions))
    rows, columns = linear_sum_assignment(attention[slots] @ distances**2)
    return [(slots[row], positions[column]) for row, column in zip(rows, columns)]


def _insert(tokenizer: AnyTokenizer, tokens: list[str], place: int, word: str) -> None:
    if not isinstance(tokenizer, LearntTokenizer):
        tokens.insert(place, word)
        return
    while 0 < place < len(tokens) and tokens[place][0].isalnum():  # inside a word
        place += 1
    tokens[place:place] = [SPACE_MARK, word]


def _text_of(tokenizer: AnyTokenizer, tokens: list[str]) -> str:
    """A copied code is spaced as one word, though the tokeniser would cut it up."""
    if tokenizer.name != "words":
        return tokenizer.detokenize(tokens)
    masked = [token if tokenizer.tokenize(token) == [token] else UNKNOWN_MARK for token in tokens]
    words = (tokens[place] for place in _placeholders_in(masked))
    return regex.sub(UNKNOWN_MARK, lambda _: next(words), tokenizer.detokenize(masked))


def _keeping_case(tokenizer: AnyTokenizer) -> AnyTokenizer:
    is_by_words = isinstance(tokenizer, Tokenizer)
    return dataclasses.replace(tokenizer, lowercase=False) if is_by_words else tokenizer
