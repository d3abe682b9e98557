"""Each row of the input gets one answer, in its place."""

import json

import numpy as np
import pandas as pd
import pytest

import skipthought
from tests import toy

CLASSIFIER = toy.ROOT / "tests" / "stored" / "format-4" / "run"
TEXTS = ["boats at sea", "", "text", "rye bread"]


@pytest.mark.parametrize(
    "name, content, ids",
    [
        ("in.csv", "text\nboats at sea\n\ntext\nrye bread\n", "1234"),
        ("in.csv", "id,text\n7,boats at sea\n8,\n\n9,text\n5,rye bread", "7895"),
        ("in.csv", "id,text\n7,boats at sea\nid,text\n9,text\n5,rye bread", "7295"),
        ("in.jsonl", "\n".join(json.dumps({"text": text or None}) for text in TEXTS), "1234"),
    ],
)
def test_a_blank_row_keeps_its_place_and_answers_carry_ids(tmp_path, name, content, ids):
    (tmp_path / name).write_text(content)
    model = skipthought.load(CLASSIFIER)
    printed = toy.run_command("classify", CLASSIFIER, tmp_path / name, "--json").stdout
    answers = list(map(json.loads, printed.splitlines()))
    assert [answer["id"] for answer in answers] == list(ids)
    assert [len(answer["labels"]) for answer in answers] == [1, 0, 1, 1]
    assert answers[0]["labels"][0]["label"] == "sea" != answers[3]["labels"][0]["label"]
    plain = toy.run_command("classify", CLASSIFIER, tmp_path / name).stdout
    assert [bool(line) for line in plain.splitlines()] == [True, False, True, True]

    toy.run_command("encode", CLASSIFIER, tmp_path / name, "--output", tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [row["id"] for row in rows] == list(ids)
    np.testing.assert_allclose([row["vector"] for row in rows], model.encode(TEXTS), atol=1e-6)


def test_a_mapping_is_read_by_its_values_and_a_missing_value_is_blank():
    model = skipthought.load(CLASSIFIER)
    frame = pd.DataFrame({"id": [1, None, 3, 4], "text": [text or None for text in TEXTS]})
    for given in (dict(zip("abcd", TEXTS)), frame, frame["text"]):
        assert model.classify(given) == model.classify(TEXTS)
    assert [each["id"] for each in model.answer(frame["text"])] == list("1234")
    assert [each["id"] for each in model.answer(frame["text"][2:])] == list("23")


def test_a_table_with_only_a_header_gets_a_warning(bundle_path, tmp_path):
    table = tmp_path / "head.csv"
    table.write_text("id,text\n")
    done = toy.run_command("encode", bundle_path, table, check=True)
    assert not done.stdout
    assert "no rows" in done.stderr
