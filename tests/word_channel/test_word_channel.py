"""The `search` recipe, which needs no TensorFlow, and the word channel beside a network."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

import skipthought
from skipthought import UserError
from skipthought.corpus.holdout import read_passage_check
from skipthought.corpus.store import Corpus
from skipthought.word_channel.examples import TermExamples
from skipthought.word_channel.loss import loss_and_gradient
from tests import toy

SMALL = {"embedding.size": 96}


def made_up_words(count, seed):
    letters = np.random.RandomState(seed).choice(list("bcdfghjklmnpqrstvwxz"), (count, 7))
    return ["".join(row) for row in letters]


TOPICS = np.reshape(made_up_words(20 * 8, seed=0), (20, 8))


def documents(count=160):
    """Each has four words of one topic, a word a sentence."""
    random = np.random.RandomState(1)
    return [
        " ".join(f"The {word} is here." for word in random.permutation(TOPICS[number % 20])[:4])
        for number in range(count)
    ]


@pytest.fixture(scope="module")
@toy.reporting()
def run(tmp_path_factory):
    run = tmp_path_factory.mktemp("search") / "run"
    skipthought.train("search", run, overrides={"data.corpus": documents(), **SMALL})
    return run


def test_a_word_finds_the_documents_of_its_topic_that_lack_it(run):
    model = skipthought.load(run)
    cosines = model.encode(TOPICS[:, 0]) @ model.encode(map(" ".join, TOPICS[:, 1:4])).T
    assert np.mean(cosines.argmax(axis=1) == range(20)) >= 0.7  # chance is 0.05


def test_unseen_identifiers_differ_and_match_their_own_parts(run):
    model = skipthought.load(run)
    first, other, part = model.encode(["ZorbleFrobnicator", "QuuxWidgetizer", "a frobnicator"])
    assert first @ other < 0.4 < first @ part


def test_a_text_with_nothing_in_it_matches_nothing(run):
    model = skipthought.load(run)
    assert not model.encode(["", " \n", "?!"]).any()
    found = model.neighbors(["...", "The end."], ["?", "end"])
    assert [[each.index for each in row] for row in found] == [[], [1]]


def test_the_end_of_a_long_document_counts(run):
    model = skipthought.load(run)
    word = TOPICS[3, 0]
    plain, longer = model.encode(["The is here. " * 20_000 + ending for ending in ("", word)])
    assert longer @ model.encode(word) > plain @ model.encode(word) + 0.3


def test_training_ends_with_a_report_of_the_passage_check(run):
    results = json.loads((run / "evaluation" / "results.json").read_text())
    assert set(results["controls"]) == {"tfidf", "untrained", "bm25"}
    assert (
        results["model"]["Passages"]["recall@100"]
        > results["controls"]["bm25"]["Passages"]["recall@100"]
    )
    assert "finds its own passage" in (run / "evaluation" / "report.html").read_text("utf-8")


def test_the_checks_sentences_are_never_trained_on(tmp_path):
    words = np.reshape(made_up_words(600, seed=2), (20, 30))
    texts = ["\n\n".join(f"See {word} there." for word in row) for row in words]
    skipthought.prepare("search", tmp_path / "run", overrides={"data.corpus": texts})
    corpus = Corpus.of_run(tmp_path / "run" / "prepared")
    held_out = {query.split()[1] for query in read_passage_check(corpus.folder).queries}
    assert set(words.ravel()) - set(TermExamples(corpus).terms.known) == held_out != set()


def test_a_killed_run_restarts_to_the_same_weights_without_tensorflow(run, tmp_path):
    pd.DataFrame({"body": documents()}).to_csv(tmp_path / "in.csv")
    script = """
import os, sys, skipthought.cli
from skipthought.word_channel.table import TermTable
sys.modules["tensorflow"] = sys.modules["gensim"] = None
if sys.argv.pop() == "kill":
    TermTable.update = lambda *_: os.kill(os.getpid(), 9)
skipthought.cli.main()
"""
    settings = ["data.corpus=in.csv", "data.text_field=body", "embedding.size=96"]
    command = [sys.executable, "-c", script, "train", "--config=search", "--run-dir=run"]
    command += [f"--set={each}" for each in settings]
    codes = [subprocess.call([*command, fate], cwd=tmp_path) for fate in ("kill", "live")]
    assert codes == [-9, 0] and not list(tmp_path.rglob(".partial-*"))
    ours, theirs = (each / "model" / "weights.safetensors" for each in (tmp_path / "run", run))
    assert ours.read_bytes() == theirs.read_bytes()


def test_a_finished_run_refuses_another_corpus_and_keeps_its_model(run):
    before = toy.snapshot(run)
    with pytest.raises(UserError, match="content of data.corpus has changed"):
        skipthought.train(run_dir=run, overrides={"data.corpus": pd.Series(documents(50))})
    assert toy.snapshot(run) == before


@pytest.mark.parametrize(
    "use", [lambda m: m.generate("a"), lambda m: m.encode("a", thought_only=True)]
)
def test_a_word_channel_alone_says_that_it_has_no_network(run, use):
    with pytest.raises(UserError, match="model.word_share below 1"):
        use(skipthought.load(run))


def test_encode_and_neighbors_read_a_table_a_row_for_a_row(run, tmp_path):
    texts = ["Two\nlines here", "", f"The {TOPICS[0, 0]} \x1b[2J"]
    pd.DataFrame({"id": [7, 8, 9], "text": texts}).to_csv(tmp_path / "in.csv", index=False)
    output = ["--output", tmp_path / "out.npy"]
    table = [run, tmp_path / "in.csv"]
    toy.run_command("encode", *table, *output, check=True)
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npy"), skipthought.load(run).encode(texts)
    )
    printed = toy.run_command("neighbors", *table, "--query", TOPICS[0, 0], "--top=1").stdout
    assert "row 3: The" in printed and "\x1b" not in printed


def test_the_gradient_is_that_of_the_loss():
    random = np.random.RandomState(0)
    sums = random.randn(12, 5)
    bm25 = random.rand(9, 3)
    direction = random.randn(12, 5)
    bm25[4] = 0  # a query that matches nothing
    higher, lower = (loss_and_gradient(sums + by * direction, bm25)[0] for by in (1e-6, -1e-6))
    slope = np.sum(loss_and_gradient(sums, bm25)[1] * direction)
    assert slope == pytest.approx((higher - lower) / 2e-6, rel=1e-4)


@toy.needs_tensorflow
@toy.reporting()
def test_rows_of_one_sentence_train_both_channels_and_the_word_channel_comes_first(
    tmp_path, capsys
):
    titles = [f"the {a} of {b}" for _ in range(3) for row in TOPICS for a, b in zip(row, row[1:])]
    small = {"embedding.init": "random", "embedding.size": 16, "model.hidden_size": 8}
    settings = {"data.corpus": [*titles, None], "train.max_steps": 3, **small}
    model = skipthought.train(settings, tmp_path / "run")
    log = capsys.readouterr().err
    assert (
        log.index("while the network trains") < log.index("Embedding:") < log.index("Chose a word")
    )
    assert "left out 1 row without text" in log and model.dimension == 2 * 8 + 16
    assert TOPICS[0, 1] in (tmp_path / "run" / "model" / "vocab.txt").read_text().split()
    assert TOPICS[0, 1] in (tmp_path / "run" / "model" / "terms.txt").read_text().split()


@pytest.mark.parametrize(
    ("settings", "init"),
    [({}, "word-channel"), ({"model.word_share": 0}, "word2vec")],
    ids=["by default", "with no word channel"],
)
def test_the_first_embedding_puts_the_words_of_a_topic_together(tmp_path, settings, init):
    random = np.random.RandomState(0)
    texts = [" ".join(random.permutation(TOPICS[number % 20])) for number in range(1000)]
    settings = {"data.corpus": texts, "embedding.size": 32, **settings}
    skipthought.prepare(settings, tmp_path)
    assert f"init: {init}" in (tmp_path / "config.yaml").read_text()
    corpus, embedding = toy.prepared(tmp_path)
    first, second = (normalize(embedding[corpus.vocabulary.ids(TOPICS[:, at])]) for at in (0, 1))
    assert np.mean((first @ second.T).argmax(axis=1) == range(20)) >= 0.7  # chance is 0.05


def test_where_stretches_are_held_out_no_passage_of_the_check_was_trained_on(tmp_path):
    words = made_up_words(900, seed=4)
    corpus = [" ".join(f"The {word} is here." for word in words[at::3]) for at in range(3)]
    skipthought.prepare({"data.corpus": corpus, "embedding.init": "random"}, tmp_path)
    check = read_passage_check(tmp_path / "prepared" / "corpus")
    prepared = toy.prepared(tmp_path)[0]
    assert len(check.passages) > 10
    assert not set(words) & set(" ".join(check.passages).split()) & set(prepared.vocabulary.words)
