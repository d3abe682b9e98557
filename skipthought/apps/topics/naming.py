"""Names each topic by the phrases that set it apart, and picks its examples."""

from __future__ import annotations

import itertools
import os
from collections import Counter
from functools import lru_cache
from typing import Iterable, Iterator, Sequence

import numpy as np
import regex
import Stemmer
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

from skipthought.apps.topics.clustering import Clusters, members
from skipthought.base.console import listed, log
from skipthought.base.errors import UserError
from skipthought.corpus.rare_words import held_by_one_text, held_matrix
from skipthought.text.forms import folded, is_unspaced, unaccented
from skipthought.text.repeats import wording
from skipthought.text.stems import stem_of
from skipthought.text.stop_words import languages_of, stop_words_of
from skipthought.text.tokens import UNSPACED_SCRIPTS

_WORDS = 10
_NAME_WORDS = 3
_CANDIDATES = 80
_LEAST_LIFT = 1.5  # how much commoner a phrase is in its topic than in the others
_MOST_ELSEWHERE = 0.4  # a word in more of the other texts is a stop word, in any language
_PHRASE_SHARE = 0.5  # of a word's uses, from which the longer phrase stands for it
_STEM_LENGTH = 5
_SHORTEST_STEM = 3
_NEARLY_ALL = 0.7  # of a topic's texts whose language is known
_SOME = 0.2
_FEW_TEXTS = 10  # a larger cluster is never named by a phrase that only one of its texts holds
_NO_SUBJECT = "Short or repeated replies"
_EXAMPLES = 5
_EXAMPLE_POOL = 200
_UNSPACED = rf"[[{UNSPACED_SCRIPTS}]--\p{{P}}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_WORD = rf"{_LETTER}+(?:['’._-]{_LETTER}+)*(?:\+\+|#)?"
_RUN = regex.compile(rf"(?V1){_UNSPACED}+")
_WORD_PATTERN = regex.compile(rf"(?V1){_WORD}")
_CLAUSE = regex.compile(rf"(?V1){_WORD}(?: {_WORD})*")
_ELISION = regex.compile(r"(?i)\b(?:[cdjlmnst]|qu)['’](?=[aeiouyhàâéèêîôœ])")  # l'homme
_WRAPPING = regex.compile(rf"(?V1)(?<={_UNSPACED})\n(?={_UNSPACED})")
_MOST_WORDS = 3
_LONGEST_WORD = 30
_PARTICLES = ("up", "out", "off", "down")  # which may end a phrase, as in "top up"
# Of words in a script without spaces:
_SAMPLE_CHARACTERS = 600_000
_MOST_CHARACTERS = 6
_LEAST_USES = 3
_LEAST_COHESION = 25  # how much commoner it is than its two halves would be by chance
_FAR_COMMONER = 8  # a string that holds so much commoner a word is no word itself
_MOST_BOUND = 0.6  # the share of its uses that any one character may stand before, or after


class Namer:
    def __init__(self, texts: Sequence[str], stop_words: Sequence[str]) -> None:
        """It uses no phrase that only one text and its copies hold: names go into the model."""
        spellings: Counter[str] = Counter()

        def keys_of(phrases: set[str]) -> list[str]:
            spellings.update(sorted(phrases))
            return list(map(folded, sorted(phrases)))

        self._languages = np.array(languages_of(map(words_in, texts)))
        self._held, self._keys = held_matrix(map(keys_of, phrases_in(texts, self._languages)))
        self._spelt = {folded(each): each for each, _ in reversed(spellings.most_common())}
        words, _ = held_matrix(map(wording, texts))
        self._held.data[np.isin(self._held.indices, held_by_one_text(self._held, words))] = 0
        self._held.eliminate_zeros()
        self._stop_words = [folded(word).strip() for word in stop_words]

    def describe(
        self, labels: np.ndarray, lacks_a_subject: np.ndarray
    ) -> tuple[list[str], list[list[str]]]:
        """Each cluster's name, and its telling phrases: the best first, with no word twice."""
        by_cluster = (members(labels).T @ self._held).tocsr()
        totals = np.asarray(self._held.sum(axis=0))[0]
        found, prefixes = [], []
        for label, (counts, size) in enumerate(zip(by_cluster, np.bincount(labels))):
            languages = Counter(filter(None, self._languages[labels == label]))
            language = max(languages, key=languages.__getitem__, default="")
            inside = counts.data / size
            outside = (totals[counts.indices] - counts.data + 0.5) / (len(labels) - size + 1)
            scores = inside * np.log(np.maximum(inside / outside, 1.01))
            is_telling = (inside > _LEAST_LIFT * outside) & (outside < _MOST_ELSEWHERE)
            is_telling &= counts.data > 1
            order = np.lexsort((counts.indices, -scores, ~is_telling))
            uses: dict[str, float] = {}
            least = max(2, _SOME * size) if lacks_a_subject[label] else min(2, size / _FEW_TEXTS)
            for at in order[counts.data[order] >= least]:
                key = self._keys[counts.indices[at]]
                if len(uses) >= (_CANDIDATES if is_telling[at] else 1):
                    break
                if not any(_holds(key, word, language) for word in self._stop_words):
                    uses[key] = counts.data[at]
            found.append([self._spelt[key] for key in _distinct_phrases(uses, language)])
            prefixes.append(self._prefix(languages, size))
        named = [[_NO_SUBJECT, *x] if lacks else x for x, lacks in zip(found, lacks_a_subject)]
        return list(map(str.__add__, prefixes, _distinct_names(named))), found

    def _prefix(self, inside: Counter[str], size: int) -> str:
        """Names a cluster's languages, if nearly all its texts are in some that set it apart."""
        overall = Counter(filter(None, self._languages))
        outside = overall - inside
        known = sum(inside.values())
        # The commonest language sets a cluster apart only if it is rare in the others.
        rare = _SOME * sum(outside.values())
        usual = [name for name, _ in overall.most_common(1) if outside[name] >= rare]
        named = [name for name, count in inside.most_common() if count >= _SOME * known]
        covered = sum(inside[name] for name in named if name not in usual)
        is_a_language = covered >= max(_NEARLY_ALL * known, size / 3)
        return f"{'/'.join(named).title()}: " if is_a_language else ""


def split_stop_words(values: Sequence[str]) -> list[str]:
    """A value may hold several, as "div class" and "msg,style" do."""
    pattern = regex.compile(rf"(?V1){_WORD}|{_UNSPACED}+")
    if not all(isinstance(value, str) and pattern.search(value) for value in values):
        raise UserError(f"Each stop word must be a word, and these are {values!r:.80}.")
    return [word for value in values for word in pattern.findall(value)]


def warn_of_unused(stop_words: Sequence[str], texts: Iterable[str]) -> None:
    unused = list(stop_words)
    for text in texts:
        if not unused:
            return
        plain = folded(text)
        unused = [word for word in unused if folded(word).strip() not in plain]
    if unused:
        log.warning(f"No text holds these stop words: {listed(unused)}")


def words_in(text: str) -> list[str]:
    """In lower case. A script without spaces gives its characters and their pairs."""
    text = _ELISION.sub(" ", text).lower().replace("’", "'")
    runs = _RUN.findall(text)
    pairs = (map(str.__add__, run, run[1:]) for run in runs)
    return [*_WORD_PATTERN.findall(text), *"".join(runs), *itertools.chain(*pairs)]


def _distinct_names(words: Sequence[Sequence[str]]) -> list[str]:
    """A name takes a further word if another has the same ones."""
    names = []
    taken = set()
    for number, phrases in enumerate(words):
        choices = (phrases[:end] for end in range(_NAME_WORDS, _WORDS + 1))
        free = (each for each in choices if each and frozenset(map(folded, each)) not in taken)
        chosen = next(free, [*phrases[:_NAME_WORDS], f"topic {number}"])
        taken.add(frozenset(map(folded, chosen)))
        names.append(", ".join(chosen))
    return names


def typical_rows(clusters: Clusters, words: csr_matrix) -> list[list[int]]:
    """For each cluster, rows from its more typical half that share few words with each other."""
    found = []
    for label in range(clusters.labels.max() + 1):
        rows = np.flatnonzero(clusters.labels == label)
        rows = rows[np.argsort(-clusters.typicality[rows], kind="stable")]
        rows = rows[: min(_EXAMPLE_POOL, max(len(rows) // 2, _EXAMPLES))]
        unit = normalize(words[rows])
        overlaps = (unit @ unit.T).toarray()
        picked = [0]
        while len(picked) < min(_EXAMPLES, len(rows)):
            worth = clusters.typicality[rows] - overlaps[picked].max(axis=0)
            worth[picked] = -np.inf
            picked.append(int(worth.argmax()))
        found.append(rows[picked].tolist())
    return found


def _distinct_phrases(uses: dict[str, float], language: str) -> list[str]:
    """`uses` has each phrase's count, with the best phrase first."""

    def repeats_a_word(words: list[str]) -> bool:
        return any(_are_one_word(*pair, language) for pair in itertools.combinations(words, 2))

    chosen: list[str] = []
    taken: list[str] = []
    phrases = [key for key in uses if not repeats_a_word(_parts(key))]
    for key in phrases:
        longer = (each for each in phrases if f" {key} " in f" {each} ")
        phrase = max((each for each in longer if uses[each] >= _PHRASE_SHARE * uses[key]), key=len)
        words = [*_parts(phrase), "".join(_parts(phrase))]  # "top-up" is also "topup"
        if not any(_are_one_word(*pair, language) for pair in itertools.product(words, taken)):
            chosen.append(phrase)
            taken += words
        if len(chosen) == _WORDS:
            break
    return chosen


def _parts(phrase: str) -> list[str]:
    if is_unspaced(phrase) and " " not in phrase:
        return list(map(str.__add__, phrase, phrase[1:])) or [phrase]
    return regex.split(r"[ ._-]+", phrase)


@lru_cache(maxsize=10_000)
def _stem(word: str, language: str) -> str:
    """With no final s, which a stemmer leaves on such plurals as PDFs."""
    return stem_of(word, language if language in Stemmer.algorithms() else "english").rstrip("s")


def _are_one_word(first: str, second: str, language: str) -> bool:
    """By their stems, or by their starts. Outside English, short words have endings too."""
    shortest = min(len(first), len(second))
    enough = _STEM_LENGTH
    if language != "english":
        enough = min(enough, max(_SHORTEST_STEM, shortest - 1))
    shared = os.path.commonprefix([unaccented(first), unaccented(second)])
    return len(shared) >= enough or _stem(first, language) == _stem(second, language)


def _holds(phrase: str, stop_word: str, language: str) -> bool:
    """By their stems."""
    if is_unspaced(stop_word):
        return stop_word in phrase
    whole, part = (
        " ".join(_stem(word, language) for word in _parts(each)) for each in (phrase, stop_word)
    )
    return f" {part} " in f" {whole} "


def phrases_in(texts: Sequence[str], languages: Iterable[str]) -> Iterator[set[str]]:
    """Each text's, as it spells them. None starts or ends with a stop word of its language."""
    texts = [_ELISION.sub(",", _WRAPPING.sub("", text)) for text in texts]
    runs = [_RUN.findall(text) for text in texts]
    unspaced_words = _unspaced_words(runs)
    for text, text_runs, stop_words in zip(texts, runs, map(stop_words_of, languages)):
        clauses = _CLAUSE.findall(" ".join(text.replace("\n\n", ".").split()))
        found = {each for clause in clauses for each in _phrases(clause.split(), stop_words)}
        cut = (word for run in text_runs for word in _longest_matches(run, unspaced_words))
        yield found | {word for word in cut if stop_words.isdisjoint([word, word[0], word[-1]])}


def _phrases(words: list[str], stop_words: frozenset[str]) -> Iterator[str]:
    def may_name(word: str) -> bool:
        is_a_word = 1 < len(word) <= _LONGEST_WORD and any(map(str.isalpha, word))
        return is_a_word and word.lower().replace("’", "'") not in stop_words

    are_names = list(map(may_name, words))
    for start in itertools.compress(range(len(words)), are_names):
        for last in range(start, min(start + _MOST_WORDS, len(words))):
            if are_names[last] or (last == start + 1 and words[last] in _PARTICLES):
                yield " ".join(words[start : last + 1])


def _unspaced_words(runs: list[list[str]]) -> set[str]:
    """With no dictionary: a word's characters stick together, and many others stand round it."""
    step = sum(len(run) for each in runs for run in each) // _SAMPLE_CHARACTERS + 1
    sample = [run for each in runs for run in each][::step]
    counts = Counter(character for run in sample for character in run)
    total = sum(counts.values())
    for length in range(2, _MOST_CHARACTERS + 2):
        strings = (run[at : at + length] for run in sample for at in range(len(run) - length + 1))
        found = Counter(each for each in strings if each[:-1] in counts and each[1:] in counts)
        counts.update({each: count for each, count in found.items() if count >= 2})
    parts = {
        part
        for longer, count in counts.items()
        for part in (longer[:-1], longer[1:])
        if count > _MOST_BOUND * counts[part]
    }

    def cohesion(word: str) -> float:
        by_chance = (counts[word[:at]] * counts[word[at:]] / total for at in range(1, len(word)))
        return counts[word] / max(by_chance)

    least = min(_LEAST_COHESION, total**0.5 / 10)  # a small text has little to tell it by
    common = (word for word, count in counts.items() if count >= _LEAST_USES and word not in parts)
    words = {
        each for each in common if 1 < len(each) <= _MOST_CHARACTERS and cohesion(each) >= least
    }

    def is_a_chance_pair(string: str) -> bool:
        bounds = itertools.combinations(range(len(string) + 1), 2)
        inner = words.intersection(string[start:end] for start, end in bounds)
        return any(counts[word] > _FAR_COMMONER * counts[string] for word in inner)

    return set(itertools.filterfalse(is_a_chance_pair, words))


def _longest_matches(run: str, words: set[str]) -> Iterator[str]:
    start = 0
    while start < len(run):
        strings = (run[start : start + length] for length in range(_MOST_CHARACTERS, 1, -1))
        word = next(filter(words.__contains__, strings), "")
        if word:
            yield word
        start += len(word) or 1
