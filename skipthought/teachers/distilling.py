"""The teacher's vectors of some texts. They are made once, in shards that survive a kill."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Sequence

import numpy as np
import regex

from skipthought.base.console import counted, forecasting, log
from skipthought.base.devices import to_cpu
from skipthought.base.reading import read_json
from skipthought.base.threads import one_blas_thread
from skipthought.base.writing import write_array, write_json
from skipthought.corpus.store import Corpus
from skipthought.model.member import Member
from skipthought.network.arrays.ops import ArrayOps
from skipthought.teachers.channel import TeacherTokenizer
from skipthought.text.forms import folded
from skipthought.text.subwords import tokens_by_id
from skipthought.text.tokens import UNSPACED_SCRIPTS

_TEXTS = "texts.json"
_VECTORS = "vectors.npy"
_DEV_EVERY = 50
_MOST_DEV = 2000
_MOST_WORDS = 30_000
_SENTENCE_UNITS = 40
_ALTERED_UNITS = 10
_COMMON_UNITS = 150
_REPLACED_SHARE = 0.7
_RANK_OFFSET = 2000  # a word is drawn in proportion to 1 / (this + its rank)
_ALTERED_A_SENTENCE = 2
_LEAST_ALTERED = 100_000
# A word with the space after it, or two characters of a script that has no spaces.
_UNIT = regex.compile(rf"(?:[{UNSPACED_SCRIPTS}]\pM*){{1,2}}\s*|[^\s{UNSPACED_SCRIPTS}]+\s*")
_CORE = regex.compile(r"[\w\pM']+")
_SHARD_TEXTS = 4096


class TeacherTargets(NamedTuple):
    """A teacher's vectors of some texts, which a distilled model learns to give."""

    texts: list[str]
    vectors: np.ndarray  # [texts, directions]: float16, along the teacher's strongest directions
    words: int  # how many of the first texts are single words
    teacher: dict[str, Any]  # its name and licence, and how much it read

    @classmethod
    def open(cls, folder: Path) -> TeacherTargets:
        content = read_json(folder / _TEXTS)
        return cls(vectors=np.load(folder / _VECTORS, mmap_mode="r"), **content)

    def save(self, folder: Path) -> None:
        write_array(folder / _VECTORS, self.vectors)
        content = {"texts": self.texts, "words": self.words, "teacher": self.teacher}
        write_json(folder / _TEXTS, content)

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the texts that a network trains on, and of those held out from it."""
        numbers = np.arange(len(self.texts))
        longer = numbers[min(self.words, len(numbers) - 1) :]
        dev = longer[:: max(_DEV_EVERY, len(longer) // _MOST_DEV)]
        return np.setdiff1d(numbers, dev), dev


def teachers_words(teacher: TeacherTokenizer, sentences: Sequence[str]) -> list[str]:
    """The whole words of its vocabulary that are in the corpus's alphabet, the commonest first."""
    letters = set("".join(sentences).lower()) | set("0123456789")
    words = (token.lstrip("▁Ġ").lower() for token in tokens_by_id(teacher.definition))
    usable = (word for word in dict.fromkeys(words) if word.isalnum() and letters.issuperset(word))
    bare = len(teacher.ids(""))
    whole = (word for word in usable if len(teacher.ids(word)) == bare + 1)
    return list(itertools.islice(whole, _MOST_WORDS))


def target_texts(
    sentences: Sequence[str], words: Sequence[str], cost: Callable[[str], int], budget: int
) -> tuple[list[str], int]:
    """Single words and then longer texts, within a budget of tokens, and how many are words.

    The longer ones are the corpus's sentences, and altered sentences that hold the teacher's words.
    Those show how much each word counts in a sentence, even if the corpus lacks it.
    """
    draw = random.Random(0)
    uses = Counter(word for text in sentences for word in _CORE.findall(text.lower()))
    common = {folded(word) for word, _ in uses.most_common(_COMMON_UNITS)}
    zipf = list(itertools.accumulate(1 / (_RANK_OFFSET + rank) for rank in range(len(words))))

    def window(text: str, length: int) -> list[str]:
        units = _UNIT.findall(text)
        start = draw.randrange(max(1, len(units) - length + 1))
        return units[start : start + length]

    def replacement(match: regex.Match[str]) -> str:
        is_kept = folded(match[0]) in common or draw.random() > _REPLACED_SHARE
        return match[0] if is_kept else draw.choices(words, cum_weights=zipf)[0]

    def altered() -> Iterator[str]:
        count = max(_ALTERED_A_SENTENCE * len(sentences), min(_LEAST_ALTERED, 20 * len(sentences)))
        for text in itertools.islice(itertools.cycle(sentences), count if words else 0):
            yield "".join(_CORE.sub(replacement, unit) for unit in window(text, _ALTERED_UNITS))

    def take_within_budget(texts: Iterable[str], share: float) -> list[str]:
        nonlocal budget
        chosen = []
        floor = budget * (1 - share)
        for text in map(str.strip, texts):
            if budget - cost(text) < floor:
                break
            budget -= cost(text)
            chosen.append(text)
        return chosen

    repeated = [
        word for word, count in uses.most_common(_MOST_WORDS) if count > 1 and len(word) < 30
    ]
    alternating = itertools.chain.from_iterable(itertools.zip_longest(repeated, words))
    singles = take_within_budget(dict.fromkeys(filter(None, alternating)), 0.2)
    real = take_within_budget(("".join(window(text, _SENTENCE_UNITS)) for text in sentences), 0.5)
    return singles + real + take_within_budget(altered(), 1), len(singles)


def make_teacher_targets(
    folder: Path, shards: Path, teacher: Member, corpus: Corpus, budget: int, size: int
) -> None:
    """`shards` is a folder that outlives a kill, and holds the work done so far on these inputs."""
    shape = teacher.manifest.teacher
    tokenizer = teacher.lexicon.teacher
    assert shape and tokenizer
    ops = learning_ops(teacher)
    cost = lru_cache(maxsize=2)(lambda text: len(tokenizer.ids(text)))
    texts, words = target_texts(*corpus.for_teacher(), cost, budget)
    files = [shards / f"{start}.npy" for start in range(0, len(texts), _SHARD_TEXTS)]
    missing = [file for file in files if not file.exists()]
    done = f"; {1 - len(missing) / len(files):.0%} were done before" if missing != files else ""
    log.info(f"Asking {shape.name} about {counted(len(texts), 'text')}{done}")
    with forecasting("Teacher", len(missing)) as advance:
        # Mixed, because short and long texts stand apart, and the forecast should be even.
        for at in np.random.RandomState(0).permutation(len(missing)):
            start = int(missing[at].stem)
            shard = texts[start : start + _SHARD_TEXTS]
            write_array(missing[at], to_cpu(teacher.vectors(shard, ops)).astype(np.float16))
            advance()
    with one_blas_thread():
        moments = np.zeros((shape.size,) * 2, np.float32)
        for vectors in (np.load(file).astype(np.float32) for file in files):
            moments += vectors.T @ vectors
        axes = np.linalg.eigh(moments)[1][:, ::-1] @ np.eye(len(moments), size, dtype="f4")
        parts = [ArrayOps().normalize(np.load(file) @ axes).astype(np.float16) for file in files]
    facts = {"name": shape.name, "licence": shape.licence, "texts": len(texts)}
    TeacherTargets(texts, np.vstack(parts), words, facts).save(folder)


def learning_ops(teacher: Member) -> ArrayOps:
    """Eight bits are faster on a CPU, and will do to learn from."""
    return ArrayOps(teacher.xp, is_quantized=teacher.xp is np)
