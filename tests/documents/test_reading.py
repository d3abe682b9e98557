"""A table means the same to every command, as a file or as a data frame."""

import json

import numpy as np
import pandas as pd
import pytest

import skipthought
from skipthought.documents.document import Reading
from skipthought.documents.reading import read
from tests import toy
from tests.apps.classify.test_labels import WORDS_ALONE
from tests.word_channel.test_word_channel import documents

FRAME = pd.DataFrame(
    {
        "ID": [f"r{number}" for number in range(24)],
        "Title": ["A title"] * 23 + [None],
        "Body": [*documents(23), None],
        "Kind": [1, 2, None] * 8,
    }
)
READING = Reading(["title", "body"], label_field="kind")


@pytest.fixture(params=["csv", "jsonl", "frame"])
def given(request, tmp_path):
    FRAME.to_csv(tmp_path / "in.csv", index=False)
    FRAME.to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    return FRAME if request.param == "frame" else tmp_path / f"in.{request.param}"


def test_every_row_gives_the_same_record(given):
    rows = list(read(given, READING))
    assert [row.id for row in rows] == list(FRAME["ID"])
    assert [row.labels for row in rows] == [["1"], ["2"], None] * 8
    assert (rows[0].title, rows[0].text) == ("A title", f"A title\n\n{documents(1)[0]}")
    assert [row.is_blank for row in rows] == [False] * 23 + [True]


def test_training_an_index_and_classifying_all_read_it_alike(given, tmp_path, capsys):
    fields = {"data.text_field": ["title", "body"], "data.label_field": "kind"}
    settings = {**WORDS_ALONE, **fields, "data.corpus": given}
    model = skipthought.train("classify", tmp_path / "run", overrides=settings)
    assert "from 16 rows, with cross-validation and 7 unlabelled" in capsys.readouterr().err
    index = skipthought.index(model, given, tmp_path / "index", text_field=["title", "body"])
    texts = [index.get(name).text for name in FRAME["ID"][:23]]
    np.testing.assert_allclose(model.encode(FRAME)[:23], model.encode(texts), atol=1e-6)
    printed = toy.run_command("classify", tmp_path / "run", tmp_path / "in.csv", "--json").stdout
    answers = [json.loads(line)["labels"] for line in printed.splitlines()]
    assert answers == [list(map(vars, found)) for found in model.classify(FRAME)]


def test_each_file_of_a_folder_is_answered_by_its_path():
    mail = toy.ROOT / "tests" / "cases" / "mail"
    run = toy.ROOT / "tests" / "stored" / "format-4" / "run"
    printed = toy.run_command("classify", run, mail, "--json").stdout
    ids = [json.loads(line)["id"] for line in printed.splitlines()]
    assert ids == sorted(map(str, mail.iterdir()))
