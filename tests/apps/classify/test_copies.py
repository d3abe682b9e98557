"""A document and its copies are one text: for its secrets, for its labels and for its scores."""

import csv

import pytest

import skipthought
from skipthought.apps.classify.classifier import Classifier
from tests import toy
from tests.apps.classify import pile
from tests.apps.classify.test_labels import SMALL, table

SECRET = "zqxhunterbrook"
DOCUMENT = f"My password is **{SECRET}** and it is rejected.\nSo {SECRET} may have expired."
COPIES = {
    "same": DOCUMENT.replace("**", ""),
    "spaces": DOCUMENT.replace("**", "").upper().replace(" ", "\n  "),
    "markup": f"<p>{DOCUMENT}</p> See https://example.com/help",
    "cut": f"My password is {SECRET} and it is rej…",
    "tail": f"is {SECRET} and it is rejected.",
}
HEADER = ["text", "label"]


def spelt_in(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir()).lower()


def train_with_copy(folder, copy, settings):
    (folder / "docs").mkdir()
    (folder / "docs" / "secret.md").write_text(DOCUMENT)
    (folder / "docs" / "first.md").write_text("A walrus tusk was washed up on our beach.")
    rows = [*pile.rows(30, 0), (copy, "ant"), ("Who carved this walrus tusk, and when?", "bee")]
    corpus = [folder / "docs", table(folder / "round.csv", rows, HEADER)]
    return skipthought.train(
        "classify", folder / "run", overrides={**settings, "data.corpus": corpus}
    )


@pytest.mark.parametrize("kind", COPIES)
def test_a_labelled_copy_does_not_spell_out_a_documents_secret(tmp_path, kind):
    model = train_with_copy(tmp_path, COPIES[kind], pile.SETTINGS)
    spelt = spelt_in(tmp_path / "run" / "model")
    assert b"zqx" not in spelt and b"hunt" not in spelt
    assert b"\nwalrus\n" in spelt and "walrus␣tusk".encode() in spelt
    assert model.classify(SECRET)[0][0].label == "ant"  # it is still known


@toy.needs_tensorflow
def test_nor_does_the_networks_vocabulary(tmp_path):
    settings = {**SMALL, "train.max_steps": 1, "objective.decoders": 0}
    settings["data.dev"] = table(tmp_path / "dev.csv", pile.rows(9, 1), HEADER)
    train_with_copy(tmp_path, COPIES["cut"], settings)
    assert b"zqx" not in spelt_in(tmp_path / "run" / "model")
    assert "walrus" in (tmp_path / "run" / "model" / "vocab.txt").read_text().split()


def test_a_topic_is_not_named_by_one_text_and_its_copies(tmp_path):
    odd = [f"{SECRET} unlocks everything around here{end}" for end in ("", ", we were told")]
    texts = [*(text for text, _ in pile.rows(24, 0)), *odd, "Wibble gronk.", "Frobnitz quux."]
    found = skipthought.topics(texts, count=13)
    found.save(tmp_path / "top")
    named = " ".join(word for topic in found.topics for word in [topic.name, *topic.words])
    spelt = spelt_in(tmp_path / "top" / "model") + named.lower().encode()
    assert not [word for word in (b"zqx", b"unlocks", b"wibble", b"frobnitz") if word in spelt]
    assert any(word in named for word in pile.WORDS)


@pytest.mark.parametrize("pattern", ["mail", "mail/*.txt"])
def test_a_text_file_in_a_folder_is_one_row_and_can_be_labelled(tmp_path, monkeypatch, pattern):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mail").mkdir()
    mails = [(text.replace(" ", "\n", 2), label) for text, label in pile.rows(9, 1)]
    for number, (text, _) in enumerate(mails):
        (tmp_path / "mail" / f"{number}.txt").write_text(text)
    (tmp_path / "lines.txt").write_text("\n".join(text for text, _ in pile.rows(4, 2)))
    corpus = [
        tmp_path / pattern,
        tmp_path / "lines.txt",
        table(tmp_path / "rows.csv", pile.rows(30, 0), HEADER),
    ]
    model = skipthought.train("classify", "run", overrides={**pile.SETTINGS, "data.corpus": corpus})
    assert Classifier(model.runtime).labelled_rows().unlabelled == 9 + 4
    corpus.append(table(tmp_path / "round.csv", mails[:6], HEADER))
    model = skipthought.train(None, "run", overrides={"data.corpus": corpus})
    assert Classifier(model.runtime).labelled_rows().unlabelled == 3 + 4


@pytest.mark.parametrize("joint", ["\n", "\r\n\r\n", "-\n", "\u00a0 "])
def test_rows_that_were_learnt_are_known_however_they_are_wrapped(tmp_path, capsys, joint):
    rows = [(f"{text[:3]}{joint}{text[3:]}", label) for text, label in pile.rows(30, 0)]
    corpus = tmp_path / "rows.csv"
    with open(corpus, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([HEADER, *rows])
    settings = {**pile.SETTINGS, "data.corpus": corpus}
    model = skipthought.train("classify", tmp_path / "run", overrides=settings)
    new = pile.rows(6, 5)
    skipthought.evaluate(model, table(tmp_path / "test.csv", rows + new, HEADER), controls=False)
    assert "learnt from 30 of the 36 texts" in capsys.readouterr().err
    picked = skipthought.suggest(model, [text for text, _ in rows + new], count=9)
    assert {each["text"] for each in picked} == {text for text, _ in new}
