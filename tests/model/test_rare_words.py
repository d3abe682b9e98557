"""A model still knows a string that its corpus held once, but no export spells it."""

import numpy as np
import pytest

import skipthought
from skipthought import Model, UserError
from skipthought.text.vocab import hashed
from tests import toy
from tests.model.test_exports import onnx_vectors
from tests.word_channel.test_word_channel import documents

SECRET = "zq7hunter2x"
TEXTS = [*documents(40), f"My password is {SECRET}."]
PARTS = [SECRET, "hunter", "#hunt", "#unte", "#nter", "^hunte"]


def spelt_in(folder):
    content = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    return [part for part in PARTS if part.encode() in content]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = tmp_path_factory.mktemp("rare") / "run"
    settings = {"data.corpus": TEXTS, "data.dev": TEXTS[:4], "embedding.size": 32}
    skipthought.train("search", run, overrides=settings)
    return run


def test_search_finds_a_string_that_no_export_spells(run, tmp_path):
    skipthought.export(run, tmp_path / "out" / "bundle")
    skipthought.export(run, tmp_path / "out" / "n.onnx")
    assert spelt_in(run / "texts") and not spelt_in(tmp_path / "out")
    model = skipthought.load(tmp_path / "out" / "bundle")
    # Only a trained row of its own could bring it near the other words of its text.
    assert model.encode(SECRET) @ model.encode("my password") > 0.6
    index = skipthought.index(model, TEXTS, tmp_path / "index")
    assert index.search(SECRET)[0][0].text == TEXTS[-1]


@toy.needs_tensorflow
def test_a_copy_of_a_document_does_not_make_its_words_common(tmp_path):
    notes = f"The boat left at noon. My password is {SECRET}."
    texts = [
        *documents(20),
        notes,
        *[f"Fwd {number}: my password is {SECRET}.".upper() for number in range(7)],
        "Marigold rows.",
        "Marigold swam.",
    ]
    sizes = {"embedding.size": 8, "model.hidden_size": 8, "model.decoder_size": 8}
    settings = {**sizes, "data.corpus": texts, "data.dev": texts[:4], "train.max_steps": 1}
    skipthought.train(settings, tmp_path / "run")
    model = tmp_path / "run" / "model"
    assert not spelt_in(model)
    assert all("marigold" in (model / name).read_text() for name in ("vocab.txt", "terms.txt"))


def test_an_export_reads_a_hashed_term_even_beside_a_member_that_lacks_it(run, tmp_path):
    settings = {"data.corpus": documents(20), "embedding.size": 8}
    other = skipthought.train("search", tmp_path / "other", overrides=settings)
    both = skipthought.combine([run, other], tmp_path / "both")
    skipthought.export(both, tmp_path / "n.onnx")
    vectors = onnx_vectors(tmp_path / "n.onnx", both.tokenize(TEXTS[-2:], ids=True))
    np.testing.assert_allclose(vectors, both.encode(TEXTS[-2:]), atol=1e-5)


@pytest.mark.parametrize(
    "added, stored", [([], hashed(SECRET)), ([f"It was {SECRET}."], SECRET)], ids=["same", "more"]
)
def test_a_later_model_spells_a_term_only_once_it_has_another_use(run, tmp_path, added, stored):
    settings = {"data.corpus": [*TEXTS, *added], "train.start_from": run}
    skipthought.train({**settings, "data.dev": TEXTS[:4]}, tmp_path)
    terms = (tmp_path / "model" / "terms.txt").read_text().split()
    assert [term for term in terms if term in (SECRET, hashed(SECRET))] == [stored]


@toy.needs_tensorflow
def test_a_network_reads_a_word_that_it_met_once_and_no_export_spells_it(tmp_path):
    small = {"embedding.size": 8, "model.hidden_size": 8, "train.max_steps": 1}
    corpus = {"data.corpus": TEXTS, "data.dev": TEXTS[:4]}
    model = skipthought.train({**corpus, **small}, tmp_path / "run")
    for format in ("bundle", "saved-model", "onnx"):
        skipthought.export(model, tmp_path / "out" / f"{format}.onnx", format=format)
    assert not spelt_in(tmp_path / "out")
    known, unknown = model.encode([SECRET, "unseen"], thought_only=True)
    assert not np.allclose(known, unknown)
    assert model.tokenize(SECRET)[0] in (tmp_path / "out" / "onnx.vocab.txt").read_text().split()


def test_a_decoder_writes_a_hashed_word_as_unknown():
    bundle = toy.random_bundle(["cat", hashed(SECRET)])
    bundle.tensors["output/bias"][-1] = 50
    model = Model(bundle)
    ((best,),) = model.generate("cat", max_length=2)
    assert (best.text, best.tokens) == ("⁇ ⁇", ["<unk>"] * 2)
    assert model.generate("cat", min_length=1, max_length=1, no_unknown=True)[0][0].text == "cat"
    with pytest.raises(UserError, match="does not know the word"):
        model.generate("cat", method="beam", phrases=[SECRET])
