import bz2
import gzip
import json
import lzma
import shutil
import textwrap
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import skipthought
from skipthought import UserError
from skipthought.base import reading
from skipthought.corpus import writer
from skipthought.corpus.batches import training_batch
from skipthought.corpus.holdout import hold_out
from skipthought.corpus.store import Corpus
from tests.toy import ROOT, snapshot

DOCUMENTS = [
    ["The café opened.", "We didn't go in.", "Rain fell all day."],
    ["A boat came.", "It was red!"],
]
TOKENISED = [
    ["the café opened .", "we did n't go in .", "rain fell all day ."],
    ["a boat came .", "it was red !"],
]
A_DOCUMENT_A_LINE = "\n".join(map(" ".join, DOCUMENTS))


def prepare(tmp_path, corpus, name="run", **data):
    config = {"data": {"corpus": corpus, "dev": corpus, **data}, "embedding": {"init": "random"}}
    return skipthought.prepare(config, tmp_path / name)


def documents_in(tmp_path, name="run"):
    corpus = Corpus(tmp_path / name / "prepared" / "corpus")
    return [
        [
            " ".join(corpus.vocabulary.spell(ids))
            for ids in corpus.sentences.each(np.arange(*span), 99)
        ]
        for span in corpus.train.spans
    ]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("width", [12, 1000])
def test_prose_gives_the_same_sentences_wrapped_or_not(tmp_path, width):
    for index, document in enumerate(DOCUMENTS):
        write(tmp_path / "books" / f"{index}.txt", textwrap.fill(" ".join(document), width))
    prepare(tmp_path, tmp_path / "books")
    assert documents_in(tmp_path) == TOKENISED


@pytest.mark.parametrize(
    "format, text",
    [
        ("documents", A_DOCUMENT_A_LINE),
        ("sentences", "\n \n\n".join(map("\n".join, DOCUMENTS))),
        ("jsonl", "\n\n".join(json.dumps({"text": "\n".join(d)}) for d in DOCUMENTS)),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_format_gives_the_same_documents(tmp_path, format, text, ending):
    prepare(
        tmp_path, write(tmp_path / "in.txt", "\ufeff" + text.replace("\n", ending)), format=format
    )
    assert documents_in(tmp_path) == TOKENISED


@pytest.mark.parametrize("suffix, module", [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_cut_off_ones_refused(tmp_path, suffix, module):
    packed = module.compress(A_DOCUMENT_A_LINE.encode())
    write(tmp_path / f"in.txt.{suffix}", packed)
    prepare(tmp_path, str(tmp_path / "in.*"), format="documents")
    assert documents_in(tmp_path) == TOKENISED
    with pytest.raises(UserError, match="cut off"):
        prepare(tmp_path, write(tmp_path / f"cut.{suffix}", packed[:-20]), format="documents")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_in_the_error_and_then_read(tmp_path, encoding):
    write(tmp_path / "books" / "in.txt", A_DOCUMENT_A_LINE.encode(encoding))
    with pytest.raises(UserError, match=r"in\.txt, line 1.*data\.encoding"):
        prepare(tmp_path, tmp_path / "books", format="documents")
    prepare(tmp_path, tmp_path / "books", format="documents", encoding=encoding)
    assert documents_in(tmp_path) == TOKENISED


def test_a_folder_is_read_with_its_subfolders_but_no_hidden_binary_or_run_files(tmp_path, capsys):
    books = tmp_path / "books"
    write(books / "a.txt", " ".join(DOCUMENTS[0]))
    write(books / "more" / "b", " ".join(DOCUMENTS[1]))
    write(books / ".git" / "config", "Hidden text. More of it.")
    write(books / "cover.png", b"\x89PNG\r\n\x1a\n\0\0\0")
    write(books / "desktop.ini", "[.ShellClassInfo]".encode("utf-16"))
    write(books / "a.txt~", "An old copy. Of the text.")
    write(books / "notes.rtf", r"{\rtf1\ansi Rich text. More of it.}")
    for name in ("first", "second"):
        prepare(books, books, name)
        assert documents_in(books, name) == TOKENISED
    log = capsys.readouterr().err
    assert (
        "as hidden: a.txt~, desktop.ini, .git" in log and "as binary: cover.png, notes.rtf" in log
    )


@pytest.mark.parametrize(
    "name, content, data, message",
    [
        ("in.txt", " \n", {}, "found 1 file, but no sentences"),
        ("in.txt", "One here. Two here.", {"dev": None}, "only 2 sentences"),
        ("in.txt", b"Fine.\n" * 9000 + b"caf\xe9", {}, "line 9001"),
        ("in.txt", "One here. Two here.", {"min_count": 9}, "data.min_count"),
        ("in.jsonl", '{"text": "A b. C d."}', {"format": "text"}, "data.format=jsonl"),
        ("in.jsonl", '{"text": "A."}\n{"text"', {"format": "jsonl"}, "line 2"),
        ("in.jsonl", '{"body": "A."}', {"format": "jsonl"}, "keys are body.*data.text_field"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unusable_corpus_is_explained_and_leaves_nothing(tmp_path, name, content, data, message):
    corpus = write(tmp_path / name, content)
    before = snapshot(tmp_path)
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, corpus, "new/run", **data)
    assert snapshot(tmp_path) == before


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_LINE_CHARACTERS", 10)
    with pytest.raises(UserError, match="line 2: longer than the limit"):
        list(reading.read_lines(write(tmp_path / "in.txt", "x" * 10 + "\n" + "x" * 11)))


@pytest.mark.parametrize(
    "data, words",
    [({}, "abcd"), ({"vocab_size": 6}, "ab"), ({"min_count": 2}, "abc"), ({"max_count": 3}, "bcd")],
)
def test_the_vocabulary_follows_its_limits_and_the_rest_is_reported(tmp_path, data, words):
    text = "d c b a\nc b a\nb a\na"
    corpus = write(tmp_path / "in.txt", text)
    report = prepare(tmp_path, corpus, format="sentences", max_length=2, **data)
    assert Corpus(tmp_path / "run/prepared/corpus").vocabulary.words == list(words)
    unknown = sum(count for word, count in Counter(text.split()).items() if word not in words)
    assert report["train"] == {
        "sentences": 4,
        "tokens": 10,
        "unknown_tokens": unknown,
        "cut_sentences": 2,
    }


def test_dev_text_is_not_trained_on_even_from_inside_the_corpus_folder(tmp_path):
    write(tmp_path / "books" / "a.txt", " ".join(DOCUMENTS[0]))
    dev = write(tmp_path / "books" / "dev" / "b.txt", " ".join(DOCUMENTS[1]))
    report = prepare(tmp_path, tmp_path / "books", dev=dev)
    assert documents_in(tmp_path) == TOKENISED[:1]
    assert report["dev"]["unknown_tokens"] == 7  # all but the full stop


def test_worker_processes_give_the_same_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_JOB_CHARACTERS", 30)
    prepare(tmp_path, write(tmp_path / "in.txt", f"{A_DOCUMENT_A_LINE}\n" * 9), format="documents")
    assert documents_in(tmp_path) == TOKENISED * 9


def test_later_runs_reuse_the_ids_until_the_text_changes(tmp_path):
    def ids_file(name):
        prepare(tmp_path, corpus, name, format="documents")
        return tmp_path / name / "prepared" / "corpus" / "tokens.bin"

    corpus = write(tmp_path / "in.txt", A_DOCUMENT_A_LINE)
    assert ids_file("first").samefile(ids_file("second"))
    shutil.rmtree(tmp_path / "first")
    assert documents_in(tmp_path, "second") == TOKENISED
    write(corpus, A_DOCUMENT_A_LINE.replace("red", "wet"))
    ids_file("third")
    assert documents_in(tmp_path, "third")[1][1] == "it was wet !"


def test_the_samples_of_each_format_hold_the_same_text(tmp_path):
    samples = {
        "text": "prose",
        "documents": "documents.txt",
        "jsonl": "documents.jsonl",
        "csv": "documents.csv",
    }
    for format, name in {**samples, "sentences": "sentences.txt"}.items():
        prepare(tmp_path, ROOT / "data" / name, format, format=format)
    for format in samples:
        assert documents_in(tmp_path, format) == documents_in(tmp_path, "sentences")


@given(st.lists(st.integers(2, 3000), min_size=2, max_size=30))
def test_held_out_stretches_stay_inside_documents_and_apart_from_training(sizes):
    ends = np.cumsum(sizes)
    train, dev = hold_out(np.stack([ends - sizes, ends], axis=1))
    document = np.repeat(np.arange(len(sizes)), sizes)
    uses = np.zeros(sum(sizes), int)
    for start, end in [*train, *dev]:
        assert end - start >= 2 and document[start] == document[end - 1]
        uses[start:end] += 1
    assert len(train) and uses.max() == 1 and (uses == 0).sum() <= len(dev)
    assert -1 <= np.diff(dev).sum() - max(2, min(sum(sizes) // 20, 2000)) <= 0


@given(size=st.integers(1, 300), batch=st.integers(1, 40), stretch=st.sampled_from([1, 16]))
def test_each_epoch_takes_every_sentence_once(size, batch, stretch):
    steps = range(2 * size // batch + 1)
    numbers = np.concatenate([training_batch(size, batch, 1, step, stretch) for step in steps])
    assert sorted(numbers[:size]) == sorted(numbers[size : 2 * size]) == list(range(size))


def test_the_order_is_shuffled_anew_for_each_epoch_and_seed():
    orders = [training_batch(5000, 5000, seed, epoch) for seed, epoch in [(1, 0), (1, 1), (2, 0)]]
    assert np.abs(np.corrcoef([np.arange(5000), *orders]) - np.eye(4)).max() < 0.06


def test_long_lines_come_in_smaller_chunks():
    chunks = reading.in_text_chunks(["a", "b", "c", "d" * 9, "e" * 9, "f"], count=3, characters=10)
    assert list(map(len, chunks)) == [3, 2, 1]
