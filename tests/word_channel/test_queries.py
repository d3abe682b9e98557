"""The word channel learns from people's queries, and from pairs."""

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from tests import toy
from tests.apps.classify.test_labels import table
from tests.word_channel.test_word_channel import documents, made_up_words

NICKNAMES = made_up_words(30, seed=7)
FILLERS = made_up_words(4, seed=8)


@toy.reporting()
def test_a_word_that_only_queries_use_finds_its_document(tmp_path, capsys):
    rows = [(f"d{number}", text) for number, text in enumerate(documents(60))]
    asked = [
        (f"{name} {filler}", f"d{at}") for at, name in enumerate(NICKNAMES) for filler in FILLERS
    ]
    settings = {
        "data.corpus": table(tmp_path / "documents.csv", rows, ("key", "text")),
        "data.queries": table(
            tmp_path / "queries.csv", [*asked, ("lost", "d999")], ("query", "id")
        ),
        "embedding.size": 64,
    }
    with pytest.raises(UserError, match="data.id_field"):
        skipthought.train("search", tmp_path / "wrong", overrides=settings)
    model = skipthought.train(
        "search", tmp_path / "run", overrides={**settings, "data.id_field": "key"}
    )
    log = capsys.readouterr().err
    assert (
        "left out 1 id that no document with text has: d999" in log and "had been asked for" in log
    )
    held_out = skipthought.evaluate(tmp_path / "run")["queries"]["asked_for"]
    assert held_out["before"] < 30 and held_out["after"] > 70
    index = skipthought.index(model, dict(rows), tmp_path / "index")
    firsts = [[hit.id for hit in hits] for hits in index.search(NICKNAMES, top=1)]
    assert np.mean([first == [f"d{at}"] for at, first in enumerate(firsts)]) > 0.8


def test_each_source_finds_its_target_in_another_language(tmp_path):
    languages = np.reshape(made_up_words(80, seed=9), (2, 40))
    sentences = np.random.RandomState(0).randint(0, 40, (450, 5))
    sources, targets = ([" ".join(words[row]) for row in sentences] for words in languages)
    settings = {"embedding.size": 64}
    for side, lines in [("source", sources), ("target", targets)]:
        (tmp_path / side).write_text("\n".join(lines[:400]))
        settings[f"data.corpus.{side}"] = tmp_path / side
    model = skipthought.train("search", tmp_path / "run", overrides=settings)
    index = skipthought.index(model, dict(enumerate(targets[400:])), tmp_path / "index")
    firsts = [hits[0].id for hits in index.search(sources[400:])]
    assert np.mean([first == str(at) for at, first in enumerate(firsts)]) > 0.9
