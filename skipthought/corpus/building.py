"""Writes a prepared corpus. Memory follows the distinct words and the documents, not the tokens."""

from __future__ import annotations

import itertools
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Sequence

import numpy as np

from skipthought.config.schema import CORPORA, DataConfig
from skipthought.corpus.formats import count_blank_pairs, read_passages, read_side
from skipthought.corpus.holdout import CHECK_FILE, check_spans, hold_out, with_pairs
from skipthought.corpus.splitting import tokenize_passages
from skipthought.corpus.store import OFFSET_TYPE, TOKEN_TYPE, Split, save_tokenizer
from skipthought.files.writing import write_array, write_json, write_text
from skipthought.system.console import counted, progress_bar
from skipthought.system.errors import UserError
from skipthought.text.tokenizers import AnyTokenizer
from skipthought.text.vocab import (
    END,
    MAX_TOKENS,
    SPECIAL_TOKENS,
    UNKNOWN,
    UNKNOWN_MARK,
    Vocabulary,
)

_BLOCK_TOKENS = 1 << 20
_ALL_TEXT = "sentences.txt"  # kept only until the held-out sentences have been chosen
_STREAMS = ("tokens.bin", "offsets.bin", _ALL_TEXT)


def build_corpus(
    folder: Path,
    data: DataConfig,
    tokenizer: AnyTokenizer,
    files: Sequence[Path],
    dev_files: Sequence[Path],
    side: int = 0,
) -> None:
    """Of pairs, it builds one side: the sources (0) or the targets (1), row beside row."""
    blank_pairs = {}
    if data.format == "pairs":
        for key, pair in zip(CORPORA, filter(None, (files, dev_files))):
            blank_pairs[key] = count_blank_pairs(pair, data, key)
    with ExitStack() as stack:
        streams = [stack.enter_context(open(folder / name, "wb")) for name in _STREAMS]
        writer = _SentenceWriter(streams, data, tokenizer, side)
        found = writer.add(files, "data.corpus")
        if dev_files:
            train_spans, dev_spans = (
                with_pairs(found),
                with_pairs(writer.add(dev_files, "data.dev")),
            )
        else:
            train_spans, dev_spans = hold_out(with_pairs(found))
    if not len(dev_spans):
        raise UserError(
            f"data.corpus has only {counted(len(Split(found)), 'sentence')}, too few to hold any "
            "out. Add text, or name other text as data.dev."
        )
    words = list(writer.numbers)
    train, dev = Split(train_spans), Split(dev_spans)
    train_counts, train_lengths = _tally(folder, train, len(words))
    dev_counts, dev_lengths = _tally(folder, dev, len(words))

    if data.format != "pairs":
        _write_check_text(folder, check_spans(dev_spans))
    (folder / _ALL_TEXT).unlink()
    save_tokenizer(tokenizer, folder)
    vocabulary = _choose_vocabulary(words, train_counts, data)
    ids = np.array(vocabulary.ids(words), TOKEN_TYPE)
    _renumber(folder / "tokens.bin", ids)
    counts = np.bincount(ids, train_counts, len(vocabulary)).astype(np.int64)
    counts[END] = len(train)

    def summary(split: Split, word_counts: np.ndarray, lengths: np.ndarray) -> dict[str, Any]:
        return {
            "sentences": len(split),
            "tokens": int(word_counts.sum()),
            "unknown_tokens": int(word_counts[ids == UNKNOWN].sum()),
            "sentences_by_length": np.trim_zeros(lengths, "b").tolist(),
        }

    vocabulary.save(folder / "vocab.txt")
    write_array(folder / "counts.npy", counts)
    write_array(folder / "train.npy", train_spans)
    write_array(folder / "dev.npy", dev_spans)
    statistics = {
        "files": len(files),
        "documents": len(found),
        "one_sentence_documents": len(found) - len(with_pairs(found)),
        **({"blank_pairs": sum(blank_pairs.values())} if blank_pairs else {}),
        "distinct_words": int(np.count_nonzero(train_counts)),
        "train": summary(train, train_counts, train_lengths),
        "dev": summary(dev, dev_counts, dev_lengths),
    }
    write_json(folder / "statistics.json", statistics)


class _SentenceWriter:
    """Appends sentences, numbering each word as it is first met."""

    def __init__(
        self, streams: Sequence[IO[bytes]], data: DataConfig, tokenizer: AnyTokenizer, side: int
    ) -> None:
        self.numbers: dict[str, int] = {}
        self._tokens, self._offsets, self._texts = streams
        self._data, self._tokenizer, self._side = data, tokenizer, side
        self._token_count = self._row_count = 0
        self._offsets.write(np.zeros(1, OFFSET_TYPE).tobytes())

    def add(self, files: Sequence[Path], key: str) -> np.ndarray:
        """Write the files' sentences, and return the spans of their documents."""
        data, numbers = self._data, self.numbers
        if data.format == "pairs":
            passages, files = read_side(files, data, self._side), [files[self._side]]
        else:
            passages = itertools.chain.from_iterable(read_passages(file, data) for file in files)
        starts = []
        size = sum(file.stat().st_size for file in files)
        with progress_bar(f"Reading {key}", total=size, unit="B", unit_scale=True) as bar:
            for part in tokenize_passages(passages, self._tokenizer):
                own = [numbers.setdefault(word, len(numbers)) for word in part.words]
                self._tokens.write(np.array(own, TOKEN_TYPE)[part.tokens].tobytes())
                ends = self._token_count + np.cumsum(part.lengths)
                self._offsets.write(ends.astype(OFFSET_TYPE).tobytes())
                self._texts.write(
                    "".join(f"{text}\n" for text in part.texts).encode("utf-8", "replace")
                )
                starts.append(self._row_count + part.document_starts)
                self._token_count += len(part.tokens)
                self._row_count += len(part.lengths)
                bar.update(part.characters)
        bounds = np.unique(np.concatenate([*starts, [self._row_count]])).astype(np.int64)
        spans = np.stack([bounds[:-1], bounds[1:]], axis=1)
        if not len(spans):
            raise UserError(f"{key}: found {counted(len(files), 'file')}, but no sentences.")
        if not len(with_pairs(spans)):
            raise UserError(
                f"{key}: found {counted(len(spans), 'document')} of one sentence each, so no "
                f"sentence has a neighbour. Is data.format right? It is {data.format}; for a "
                "sentence a line, with blank lines only between documents, set it to sentences."
            )
        return spans


def _tally(folder: Path, split: Split, word_count: int) -> tuple[np.ndarray, np.ndarray]:
    """How often each word, and each sentence length, occurs in a split."""
    words, lengths = np.zeros(word_count, np.int64), np.zeros(MAX_TOKENS + 2, np.int64)
    for rows in split.row_blocks():
        for stretch in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            offsets = _read(folder / "offsets.bin", OFFSET_TYPE, stretch[0], stretch[-1] + 2)
            tokens = _read(folder / "tokens.bin", TOKEN_TYPE, offsets[0], offsets[-1])
            present, counts = np.unique(tokens, return_counts=True)
            words[present] += counts
            lengths += np.bincount(np.minimum(np.diff(offsets), MAX_TOKENS + 1), None, len(lengths))
    return words, lengths


def _write_check_text(folder: Path, spans: np.ndarray) -> None:
    """As it was written, so that any model and any tokeniser can be checked on it."""
    stretches, row = [], 0
    with open(folder / _ALL_TEXT, "rb") as lines:
        for start, end in spans:
            stretches.append(b"".join(itertools.islice(lines, start - row, end - row)).decode())
            row = end
    write_text(folder / CHECK_FILE, "\n".join(stretches))


def _read(path: Path, dtype: np.dtype, start: int, stop: int) -> np.ndarray:
    # Read, not mapped: mapped pages would count as this process's memory.
    return np.fromfile(path, dtype, count=stop - start, offset=start * dtype.itemsize)


def _choose_vocabulary(words: list[str], counts: np.ndarray, data: DataConfig) -> Vocabulary:
    allowed = (counts >= data.min_count) & (counts <= (data.max_count or np.inf))
    order = np.argsort(-counts, kind="stable")
    commonest = (words[index] for index in order[allowed[order]] if words[index] != UNKNOWN_MARK)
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
