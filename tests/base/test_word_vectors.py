import gzip
import sys
from pathlib import Path

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.base.word_vectors import read_vectors
from tests import toy

WORDS = ["cat", "Dog", "café", "Cat", "unused"]
MATRIX = np.random.RandomState(0).normal(size=(5, 3)).astype(np.float32)
ROWS = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, MATRIX))
BINARY_ROWS = [f"{word} ".encode() + row.tobytes() for word, row in zip(WORDS, MATRIX)]
BINARY = b"".join(row + b"\n" for row in BINARY_ROWS)
FILES = {
    "word2vec.txt": f"5 3\n{ROWS}".encode(),
    "word2vec.bin": b"5 3\n" + BINARY,
    "unbroken.bin": b"5 3\n" + b"".join(BINARY_ROWS),
    "glove.txt": ROWS.encode(),
    "fasttext.vec": f"5 3\n{ROWS}".replace("\n", " \n").encode(),
    "windows.txt": f"\ufeff5 3\n{ROWS}".replace("\n", "\r\n").encode(),
    "blank-end.txt": f"\ufeff{ROWS}\n\n".encode(),
    "repeated.txt": f"{ROWS}cat 9 9 9\n".encode(),
    "tabs.txt": f"5\t3\n{ROWS}".replace(" ", "\t").encode(),
    "spaced.txt": f"6 3\ncat flap 9 9 9\n{ROWS}".encode(),
    "old-mac.txt": f"route 66 9 9 9\n{ROWS}".replace("\n", "\r").encode(),
}


def embed(tmp_path, init, text="cat dog\ncafé cat bird", name="run", **embedding):
    corpus = tmp_path / "corpus.txt"
    corpus.write_text(text, "utf-8")
    data = {"corpus": corpus, "dev": corpus, "format": "sentences"}
    config = {"data": data, "embedding": {"init": init, **embedding}}
    report = skipthought.prepare(config, tmp_path / name)
    prepared, first = toy.prepared(tmp_path / name)
    return dict(zip(prepared.vocabulary.tokens, first)), report["embedding"]


def check_embedding(tmp_path, init):
    vectors, coverage = embed(tmp_path, init)
    np.testing.assert_array_equal([vectors[word] for word in ("cat", "dog", "café")], MATRIX[:3])
    assert 0 < np.abs(vectors["bird"]).max() <= 0.1
    assert coverage == {"size": 3, "words": 3, "share_of_tokens": 0.8}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("suffix, pack", [("", bytes), (".gz", gzip.compress)])
def test_every_file_format_gives_the_same_embedding(tmp_path, name, suffix, pack):
    (tmp_path / (name + suffix)).write_bytes(pack(FILES[name]))
    check_embedding(tmp_path, tmp_path / (name + suffix))


@pytest.mark.parametrize("name", ["vectors.kv", "vectors.kv.gz"])
def test_gensims_own_format_gives_the_same_embedding(tmp_path, name):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(3)
    vectors.add_vectors(WORDS, MATRIX)
    vectors.save(str(tmp_path / name))
    check_embedding(tmp_path, tmp_path / name)


def test_a_gensim_name_goes_to_its_downloader(tmp_path, monkeypatch):
    pytest.importorskip("gensim")
    (tmp_path / "tiny.gz").write_bytes(gzip.compress(FILES["word2vec.txt"]))

    def download(name, return_path):
        if name != "tiny":
            raise ValueError("Incorrect model/corpus name")
        return str(tmp_path / "tiny.gz")

    monkeypatch.setattr("gensim.downloader.load", download)
    check_embedding(tmp_path, "gensim:tiny")
    with pytest.raises(UserError, match="cannot download gensim:huge"):
        embed(tmp_path, "gensim:huge")


@pytest.mark.parametrize(
    "content, message",
    [
        (FILES["word2vec.bin"][:-6], "cut off"),
        (b"999999999999 3\n" + BINARY, "promises 999,999,999,999 vectors"),
        (f"999999999999 3\n{ROWS}".encode(), "promises 999,999,999,999 vectors"),
        (f"{ROWS}cut 0.5".encode(), "line 6"),
        (b"cat 1 nan 2\n", "not finite"),
        (b"Plain words are here\n", "not a file of word vectors"),
        (b"", "vectors"),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("suffix, pack", [("", bytes), (".gz", gzip.compress)])
def test_a_damaged_file_is_refused(tmp_path, content, message, suffix, pack):
    (tmp_path / f"vectors{suffix}").write_bytes(pack(content))
    with pytest.raises(UserError, match=message):
        embed(tmp_path, tmp_path / f"vectors{suffix}")
    assert not (tmp_path / "run").exists()


def test_a_size_other_than_the_files_is_refused_and_low_coverage_warned_of(tmp_path, capsys):
    (tmp_path / "glove.txt").write_bytes(FILES["glove.txt"])
    with pytest.raises(UserError, match="embedding.size is 50.*size 3"):
        embed(tmp_path, tmp_path / "glove.txt", size=50)
    embed(tmp_path, tmp_path / "glove.txt", text="un chat\nun cat")
    assert "coverage is low" in capsys.readouterr().err


@pytest.mark.parametrize("has_gensim", [True, False])
def test_word2vec_puts_words_of_one_topic_together_and_repeats_itself(
    tmp_path, monkeypatch, has_gensim
):
    if has_gensim:
        pytest.importorskip("gensim")
    else:
        monkeypatch.setitem(sys.modules, "gensim", None)
    random = np.random.RandomState(0)
    text = "\n".join(
        " ".join(f"{topic}{number}" for number in random.randint(0, 40, 8)) for topic in "ab" * 300
    )
    runs = [embed(tmp_path, "word2vec", text, f"{name}/run", size=16)[0] for name in "xy"]
    unit = {word: vector / np.linalg.norm(vector) for word, vector in runs[0].items()}
    assert unit["a1"] @ unit["a2"] > unit["a1"] @ unit["b2"] + 0.2
    np.testing.assert_array_equal(list(runs[0].values()), list(runs[1].values()))


@pytest.mark.parametrize("name, line", [("tabs", 3), ("spaced-words", 4), ("spaced-first-word", 5)])
def test_each_word_of_an_unusual_file_has_its_own_vector(name, line):
    file = Path(__file__).parent.parent / "cases" / f"vectors-with-{name}.txt"
    rows, matrix = read_vectors(file)
    expected = list(map(float, file.read_text().splitlines()[line - 1].split()[1:]))
    assert matrix[rows["bread"]] == pytest.approx(expected)


@pytest.mark.parametrize(
    "content", [FILES["repeated.txt"], b"10 3\n" + BINARY * 2], ids=["text", "binary"]
)
def test_repeated_words_are_reported(tmp_path, capsys, content):
    (tmp_path / "vectors").write_bytes(content)
    read_vectors(tmp_path / "vectors")
    assert "with a repeated word" in capsys.readouterr().err
