"""Writes a prepared corpus. Memory follows the distinct words and the documents, not the tokens."""

from __future__ import annotations

import dataclasses
import itertools
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from skipthought.base.console import counted
from skipthought.base.errors import UserError
from skipthought.base.reading import in_text_chunks, read_line_pairs
from skipthought.base.writing import write_array, write_json, write_lines
from skipthought.config.schema import CORPORA, Config, DataConfig
from skipthought.corpus.batches import training_batch
from skipthought.corpus.holdout import (
    contexts_of,
    held_out_contexts,
    hold_out,
    hold_out_queries,
    without,
    write_check_text,
    write_held_out_side,
    write_passage_check,
)
from skipthought.corpus.store import (
    ALL_TEXT,
    DOCUMENTS,
    FOR_TEACHER,
    FORM_LIST,
    OFFSET_TYPE,
    TOKEN_TYPE,
    Split,
    read_texts,
    save_tokenizer,
)
from skipthought.corpus.subwords import learn_subwords
from skipthought.corpus.writer import CorpusWriter, Paragraph
from skipthought.documents.document import Document, Reading
from skipthought.documents.reading import read
from skipthought.text.placeholders import PairTraits, pair_with_placeholders
from skipthought.text.repeats import text_key
from skipthought.text.subwords import LearntTokenizer
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.typography import is_turkic
from skipthought.text.vocab import (
    END,
    MAX_TOKENS,
    SENTENCE_MARK,
    SPECIAL_TOKENS,
    TERM_MARK,
    UNKNOWN,
    UNKNOWN_MARK,
    Vocabulary,
)

_BLOCK_TOKENS = 1 << 20
_BUDGET_A_SENTENCE = 25  # so that there are more sentences than the teacher will read
_HEAD = 500_000  # characters, which show the language's casing
_TRAIT_PAIRS = 10_000
# How many sentences the passage check holds. A network is far slower to encode them.
_CHECK_SENTENCES = 30_000
_NETWORK_CHECK_SENTENCES = 4000


def build_corpus(
    config: Config,
    tokenizer: AnyTokenizer,
    files: Sequence[Path],
    dev_files: Sequence[Path],
    reading: Reading,
    side: int,
    teachers_words: Callable[[list[str]], list[str]] | None,
    folder: Path,
) -> None:
    """Fills `folder`. Of pairs, it builds one `side`: the sources (0) or the targets (1).

    The targets must be given the tokeniser that was stored with the sources.
    `teachers_words` gives the words that a teacher knows, in the alphabet of some sentences.
    """
    data = config.data
    left_out: Counter[str] = Counter()
    corpora = dict(zip(CORPORA, filter(None, (files, dev_files))))
    recorded = {}
    if data.format == "pairs":
        blanks = (_count_blank_pairs(pair, data.encoding, key) for key, pair in corpora.items())
        left_out["blank_pairs"] = sum(blanks)
        head = itertools.islice(_read_pairs(files, data.encoding), _TRAIT_PAIRS)
        traits = PairTraits.of_pairs(head)
        recorded["pair_traits"] = traits._asdict()
    if side == 0:
        tokenizer = _fitted(tokenizer, files, data, reading)
    if data.format == "pairs":
        streams = {
            key: _side(_read_pairs(paths, data.encoding), side, tokenizer, traits)
            for key, paths in corpora.items()
        }
    else:
        streams = {
            key: _paragraphs(read(paths, reading), data, left_out) for key, paths in corpora.items()
        }
    spans = []
    with ExitStack() as stack:
        writer = CorpusWriter(folder, tokenizer, config.trains_word_channel, stack)
        for key, paths in corpora.items():
            side_paths = [paths[side]] if data.format == "pairs" else paths
            size = sum(path.stat().st_size for path in side_paths)
            spans.append(writer.add(streams[key], key, size))
            if not len(spans[-1]):
                raise UserError(f"{key}: found {counted(len(paths), 'file')}, but no sentences.")
    if writer.forms and not writer.forms.numbers:
        raise UserError("data.corpus holds no words, only punctuation.")
    documents = spans[0]
    train_spans, dev_spans = spans if dev_files else _split_documents(documents, config)
    words = list(writer.tokens.numbers)
    train = Split(train_spans)
    dev = Split(dev_spans)
    train_counts, train_lengths = _count_words_and_lengths(folder, train, len(words))
    dev_counts, dev_lengths = _count_words_and_lengths(folder, dev, len(words))

    if data.format != "pairs":
        _write_checks(folder, documents, dev, config)
    elif writer.forms:
        write_held_out_side(folder, dev)
    of_teacher: list[str] = []
    if teachers_words:
        count = min(len(train), config.teacher.budget // _BUDGET_A_SENTENCE + 1)
        rows, _ = train.locate(training_batch(len(train), count, seed=0, step=0))
        texts = read_texts(folder, rows)
        sentences = list(dict.fromkeys(texts[row] for row in rows.tolist()))
        of_teacher = teachers_words(sentences)
        write_json(folder / FOR_TEACHER, {"sentences": sentences, "words": of_teacher})
    (folder / ALL_TEXT).unlink()
    if writer.forms:
        write_lines(folder / FORM_LIST, writer.forms.numbers)
        write_array(folder / DOCUMENTS, documents)
    save_tokenizer(tokenizer, folder)
    if isinstance(tokenizer, LearntTokenizer):  # any of its pieces may be in a later text
        uses = dict(zip(words, train_counts))
        vocabulary = Vocabulary(sorted(tokenizer.pieces(), key=lambda piece: -uses.get(piece, 0)))
    else:
        vocabulary = _choose_vocabulary(words, train_counts, data)
    of_teacher = [word for word in of_teacher if tokenizer.tokenize(word) == [word]]
    vocabulary = Vocabulary(list(dict.fromkeys([*vocabulary.words, *of_teacher])))
    ids = np.array(vocabulary.ids(words), TOKEN_TYPE)
    _renumber(folder / "tokens.bin", ids)
    counts = np.bincount(ids, train_counts, len(vocabulary)).astype(np.int64)
    counts[END] = len(train)

    def summarize_split(
        split: Split, word_counts: np.ndarray, lengths: np.ndarray
    ) -> dict[str, Any]:
        return {
            "sentences": len(split),
            "tokens": int(word_counts.sum()),
            "unknown_tokens": int(word_counts[ids == UNKNOWN].sum()),
            "sentences_by_length": np.trim_zeros(lengths, "b").tolist(),
        }

    write_lines(folder / "vocab.txt", vocabulary.tokens)
    write_array(folder / "counts.npy", counts)
    write_array(folder / "train.npy", train_spans)
    write_array(folder / "dev.npy", dev_spans)
    statistics = {
        "files": len(files),
        "documents": len(documents),
        "one_sentence_documents": int(np.sum(documents[:, 1] - documents[:, 0] == 1)),
        **left_out,
        **recorded,
        "distinct_words": int(np.count_nonzero(train_counts)),
        "train": summarize_split(train, train_counts, train_lengths),
        "dev": summarize_split(dev, dev_counts, dev_lengths),
    }
    write_json(folder / "statistics.json", statistics)


def _fitted(
    tokenizer: AnyTokenizer, files: Sequence[Path], data: DataConfig, reading: Reading
) -> AnyTokenizer:
    """With the casing of the corpus's language and, if it has yet to learn them, its subwords."""

    def texts() -> Iterator[Sequence[str]]:
        if data.format == "pairs":
            return _read_pairs(files, data.encoding)
        paragraphs = _paragraphs(read(files, reading, is_logged=False), data, Counter())
        return ([paragraph.text] for paragraph in paragraphs)

    if data.lowercase and tokenizer.version > 1:
        head = next(in_text_chunks(texts(), _HEAD, _HEAD, lambda sides: len(sides[0])), [])
        tokenizer = dataclasses.replace(tokenizer, turkic=is_turkic("".join(map("".join, head))))
    if isinstance(tokenizer, LearntTokenizer) and not tokenizer.definition:
        return learn_subwords(tokenizer, texts(), data)
    return tokenizer


def _side(
    pairs: Iterable[tuple[str, str]], side: int, tokenizer: AnyTokenizer, traits: PairTraits
) -> Iterator[Paragraph]:
    """All of a side is one document."""
    for index, pair in enumerate(pairs):
        paragraph = Paragraph(pair[side], index == 0, is_one_sentence=True, is_paired=True)
        if isinstance(tokenizer, LearntTokenizer):
            text = pair_with_placeholders(*pair, traits, tokenizer.knows)[side]
            paragraph = paragraph._replace(with_placeholders=text)
        yield paragraph


def _paragraphs(
    documents: Iterable[Document], data: DataConfig, left_out: Counter[str]
) -> Iterator[Paragraph]:
    seen = set()
    for document in documents:
        paragraphs = document.paragraphs
        if document.is_blank:
            left_out["rows_without_text"] += 1
        elif data.label_field and not document.is_split:
            paragraphs = list(paragraphs)
            key = text_key(" ".join(paragraphs))  # a labelled row may repeat a row or a file
            if key in seen:
                continue
            seen.add(key)
        for index, text in enumerate(paragraphs):
            yield Paragraph(text, starts_document=index == 0, is_one_sentence=document.is_split)


def _split_documents(documents: np.ndarray, config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The training spans and the dev spans. Only a network needs dev sentences with neighbours."""
    if config.trains_network:
        train, dev = hold_out(documents)
    else:
        dev = hold_out_queries(documents)
        train = without(documents, dev)
    if not len(dev) or not len(train):
        raise UserError(
            f"data.corpus has only {counted(len(Split(documents)), 'sentence')}, too few to hold "
            "any out. Add text, or name other text as data.dev."
        )
    return train, dev


def _count_words_and_lengths(
    folder: Path, split: Split, word_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """How often each word, and each sentence length, occurs in a split."""
    words = np.zeros(word_count, np.int64)
    lengths = np.zeros(MAX_TOKENS + 2, np.int64)
    for rows in split.row_blocks():
        for stretch in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            offsets = _read_numbers(
                folder / "offsets.bin", OFFSET_TYPE, stretch[0], stretch[-1] + 2
            )
            tokens = _read_numbers(folder / "tokens.bin", TOKEN_TYPE, offsets[0], offsets[-1])
            present, counts = np.unique(tokens, return_counts=True)
            words[present] += counts
            lengths += np.bincount(np.minimum(np.diff(offsets), MAX_TOKENS + 1), None, len(lengths))
    return words, lengths


def _write_checks(folder: Path, documents: np.ndarray, dev: Split, config: Config) -> None:
    """The checks' text is stored as it was written, so that any model can be checked on it."""
    is_slow = config.trains_network or (config.teacher.model and config.teacher.keep)
    size = _NETWORK_CHECK_SENTENCES if is_slow else _CHECK_SENTENCES
    has_stretches = config.trains_network or config.data.dev
    contexts = held_out_contexts(dev) if has_stretches else contexts_of(documents)
    write_passage_check(folder, contexts, dev, size)
    write_check_text(folder, dev)


def _read_numbers(path: Path, dtype: np.dtype, start: int, stop: int) -> np.ndarray:
    # Read, not mapped: mapped pages would count as this process's memory.
    return np.fromfile(path, dtype, count=stop - start, offset=start * dtype.itemsize)


def _choose_vocabulary(words: list[str], counts: np.ndarray, data: DataConfig) -> Vocabulary:
    allowed = (counts >= data.min_count) & (counts <= (data.max_count or np.inf))
    order = np.argsort(-counts, kind="stable")
    commonest = (
        word
        for word in map(words.__getitem__, order[allowed[order]])
        if word != UNKNOWN_MARK and not word.startswith((SENTENCE_MARK, TERM_MARK))
    )
    chosen = list(itertools.islice(commonest, data.vocab_size - len(SPECIAL_TOKENS)))
    if not chosen:
        raise UserError(
            f"No word's count is between data.min_count ({data.min_count}) and data.max_count "
            f"({data.max_count or 'no limit'}). The commonest occurs {counts.max():,} times."
        )
    return Vocabulary(chosen)


def _renumber(path: Path, ids: np.ndarray) -> None:
    with open(path, "rb+") as stream:
        for block in iter(lambda: stream.read(_BLOCK_TOKENS * TOKEN_TYPE.itemsize), b""):
            stream.seek(-len(block), 1)
            stream.write(ids[np.frombuffer(block, TOKEN_TYPE)].tobytes())


def _read_pairs(files: Sequence[Path], encoding: str) -> Iterator[tuple[str, str]]:
    """A pair with a blank side is left out."""
    return (pair for pair in _line_pairs(files, encoding) if all(map(str.strip, pair)))


def _count_blank_pairs(files: Sequence[Path], encoding: str, key: str) -> int:
    """Counting also finds unequal or empty files, long before tokenising would."""
    whole = Counter(all(map(str.strip, pair)) for pair in _line_pairs(files, encoding))
    if whole[True] < 2:
        raise UserError(
            f"{key}: found {counted(whole[True], 'pair')} with text on both sides, and "
            f"{whole[False]:,} without. At least 2 are needed."
        )
    return whole[False]


def _line_pairs(files: Sequence[Path], encoding: str) -> Iterator[tuple[str, str]]:
    return read_line_pairs(files[0], files[1], encoding, "data.encoding")
