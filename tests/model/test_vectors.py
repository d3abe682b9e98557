"""The sentence vector's channels, and the models made from other models."""

import json

import numpy as np
import pytest

import skipthought
from skipthought import Model, UserError
from skipthought.model import api as model
from skipthought.network.arrays.products import HAS_VNNI
from skipthought.network.channels import Whitening
from tests import toy

TEXTS = ["the cat sat", "on a mat .", "café , the café"]


def unit(vector):
    return vector / np.linalg.norm(vector)


def write_vectors(path, vectors):
    rows = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items())
    path.write_text("".join(rows), "utf-8")
    return path


def test_a_vector_joins_the_whitened_thought_and_the_weighted_words():
    bundle = toy.random_bundle(terms=None)
    weights = bundle.tensors
    encoder = Model(bundle)

    def whitened(vector, channel):
        mean, matrix = (weights[f"whitening/{channel}/{part}"] for part in ("mean", "matrix"))
        return unit((vector - mean) @ matrix)

    ids = bundle.lexicon.vocabulary.ids(["cat", "sat"])
    words = weights["word_weights"][ids] @ weights["word_vectors"][ids] / 2
    thought = encoder.encode("cat sat cat", thought_only=True)
    share = 0.3
    expected = [
        whitened(thought, "thought") * (1 - share) ** 0.5,
        whitened(words, "words") * share**0.5,
    ]
    np.testing.assert_allclose(encoder.encode("cat sat cat"), np.concatenate(expected), atol=1e-6)


def test_whitening_evens_out_the_variances_unless_the_sample_is_small():
    random = np.random.RandomState(0)
    mixing = np.diag([4, 2, 1, 0.3]) @ np.linalg.qr(random.randn(4, 4))[0]
    vectors = (3 + random.randn(50_000, 4) @ mixing).astype(np.float32)

    def covariance(sample):
        mean, matrix = Whitening.fit(sample, shrinkage=0, centre=True)
        return np.cov(((sample - mean) @ matrix).T)

    np.testing.assert_allclose(covariance(vectors), np.eye(4), atol=0.02)
    assert np.linalg.eigvalsh(covariance(vectors[:8]))[0] < 0.5


def test_expansion_finds_the_linear_map_and_leaves_the_decoders_alone(tmp_path):
    bundle = toy.random_bundle(terms=None)
    tables = np.hstack([bundle.tensors["embedding"], bundle.tensors["word_vectors"]])
    theirs = dict(zip(toy.WORDS, tables[4:] @ np.random.RandomState(0).randn(10, 10) + 1))
    theirs.update({"Kitten": theirs["cat"], "well-fed": theirs["a"]})
    larger = skipthought.expand(
        Model(bundle), write_vectors(tmp_path / "big", theirs), tmp_path / "out"
    )
    assert larger.info()["expansion"]["words"] == 1  # the other could never be a token
    original = Model(bundle)
    np.testing.assert_allclose(
        larger.encode("the kitten", thought_only=True),
        original.encode("the cat", thought_only=True),
        atol=1e-3,
    )
    np.testing.assert_allclose(larger.encode("kitten")[-5:], original.encode("cat")[-5:], atol=1e-3)
    np.testing.assert_array_equal(larger.encode(TEXTS), original.encode(TEXTS))
    assert larger.score("cat", "a kitten") == original.score("cat", "a zebra")
    untrained = toy.controls(larger)["untrained"]
    np.testing.assert_allclose(*untrained(["kitten", "cat"]), atol=1e-3)
    if toy.HAS_TENSORFLOW:
        kitten, cat = (found[0] for found in larger.generate(["kitten", "cat"], max_length=3))
        assert kitten.log_prob == pytest.approx(cat.log_prob, abs=1e-2)


def test_a_frozen_embedding_needs_no_map_from_its_own_file(tmp_path):
    bundle = toy.random_bundle(frozen=True, terms=None)
    theirs = {"cat": bundle.tensors["embedding"][5], "kitten": bundle.tensors["embedding"][5]}
    vectors = write_vectors(tmp_path / "big", theirs)
    larger = skipthought.expand(Model(bundle), vectors, tmp_path / "out")
    assert larger.info()["expansion"]["mapped"] == []
    np.testing.assert_allclose(*larger.encode(["kitten", "cat"]), atol=1e-6)


def test_expansion_needs_enough_shared_words(bundle_path, tmp_path):
    vectors = write_vectors(tmp_path / "big", {"cat": [1, 2], "chat": [3, 4]})
    with pytest.raises(UserError, match="shares 1 word with the model"):
        skipthought.expand(bundle_path, vectors, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_combined_model_joins_its_members_and_only_encodes(bundle_path, tmp_path):
    other = Model(toy.random_bundle(["cat", "dog"], seed=1, bidirectional=True))
    skipthought.export(other, tmp_path / "other")
    toy.run_command(
        "combine", bundle_path, tmp_path / "other", "--output", tmp_path / "both", check=True
    )
    skipthought.export(tmp_path / "both", tmp_path / "copy")
    both = skipthought.load(tmp_path / "copy")
    joined = np.hstack([skipthought.load(bundle_path).encode(TEXTS), other.encode(TEXTS)])
    np.testing.assert_allclose(both.encode(TEXTS), joined / 2**0.5, atol=1e-6)
    with pytest.raises(UserError, match="only encodes"):
        both.score("cat", "cat")


@pytest.mark.parametrize("call", [lambda m: m.generate("cat"), lambda m: m.score("cat", "cat")])
def test_a_model_without_decoders_refuses_to_use_them(call):
    with pytest.raises(UserError, match="no decoders"):
        call(Model(toy.random_bundle(decoders=[])))


def test_neighbors_are_the_highest_cosines_across_chunks(monkeypatch):
    monkeypatch.setattr(model, "CHUNK_SENTENCES", 7)
    encoder = Model(toy.random_bundle())
    random = np.random.RandomState(0)
    lines = [" ".join(random.choice(toy.WORDS, 5)) for _ in range(50)]
    cosines = np.array(
        [[unit(a) @ unit(b) for b in encoder.encode(lines)] for a in encoder.encode(TEXTS)]
    )
    for found, row in zip(encoder.neighbors(iter(lines), TEXTS, top=9), cosines):
        assert [each.index for each in found] == np.argsort(-row)[:9].tolist()
        assert [each.cosine for each in found] == pytest.approx(np.sort(row)[:-10:-1], abs=1e-5)


def test_the_neighbors_command_takes_several_queries(bundle_path):
    arguments = ["neighbors", bundle_path, "-", "--query", TEXTS[1], TEXTS[0], "--top", 1, "--json"]
    printed = toy.run_command(*arguments, input="\n" + "\n".join(TEXTS)).stdout
    best = [
        (row["query"], row["neighbors"][0]["index"])
        for row in map(json.loads, printed.splitlines())
    ]
    assert best == [(TEXTS[1], 2), (TEXTS[0], 1)]


def test_a_document_joins_the_mean_of_its_sentences_and_the_sum_of_its_terms():
    bundle = toy.random_bundle(terms=["cat", "sat"])
    encoder = Model(bundle)
    tensors = bundle.tensors
    sentences = ["The cat sat.", "On a cat"]
    thought = unit(
        4 * unit(encoder.encode(sentences[0])[:8]) + 3 * unit(encoder.encode(sentences[1])[:8])
    )
    rows, counts = np.unique(bundle.lexicon.terms.rows_in(" ".join(sentences)), return_counts=True)
    weights = (
        counts / (counts + 1.5) * tensors["terms/weights"][rows] * tensors["terms/scales"][rows]
    )
    expected = np.append(
        thought * 0.7**0.5, unit(weights @ tensors["terms/vectors"][rows]) * 0.3**0.5
    )
    np.testing.assert_allclose(
        encoder.encode(["", " ".join(sentences)]), [0 * expected, expected], atol=1e-5
    )


def test_the_thought_channel_reads_past_the_limit_of_one_sentence():
    first, second = Model(toy.random_bundle(terms=["a"])).encode(
        ["a " * 1000 + word * 1000 for word in ("cat ", "mat ")], thought_only=True
    )
    assert np.abs(first - second).max() > 0.01


@pytest.mark.parametrize("shape", [{"bidirectional": True}, toy.STACKED_LSTM], ids=["gru", "lstm"])
def test_approximate_vectors_are_close_and_do_not_depend_on_their_batch(shape):
    model = Model(toy.random_bundle(**shape))
    texts = ["the cat sat on a mat.", "a café", "mat"]
    exact = model.encode(texts)
    rough = model.encode(texts, approximate=True)
    assert np.abs(exact - rough).max() < 0.02
    assert (np.abs(exact - rough).max() > 1e-5) == HAS_VNNI
    np.testing.assert_allclose(model.encode(texts[1], approximate=True), rough[1], atol=1e-6)


@pytest.mark.parametrize(
    "shape",
    [
        {"bidirectional": True},
        {"bidirectional": True, "pooling": ["last"]},
        {"terms": None},
        {"format_1": True},
        toy.STACKED_LSTM,
    ],
    ids=["gru", "last", "sif", "format-1", "lstm"],
)
def test_a_long_job_runs_compiled_steps_and_gives_the_same_vectors(shape, monkeypatch):
    words = ["the", "cat", "sat", "on", "a", "mat.", "café", "gnu", "The"]
    random = np.random.RandomState(0)
    model = Model(toy.random_bundle(**shape))
    texts = [" ".join(random.choice(words, random.randint(60))) for _ in range(600)]
    by_numpy = model.encode(texts)
    assert not model.runtime._panels
    monkeypatch.setattr("skipthought.model.runtime._WORK_TO_COMPILE", 1)
    monkeypatch.setattr("skipthought.model.runtime._LEAST_WORK", 1)
    monkeypatch.setattr("skipthought.model.runtime._THREAD_SENTENCES", 290)
    compiled = model.encode(texts)
    assert model.runtime._panels
    np.testing.assert_allclose(compiled, by_numpy, atol=1e-5)
    np.testing.assert_array_equal(model.encode(texts[:7], batch_size=3), compiled[:7])


def test_a_job_in_many_calls_is_compiled_but_a_query_never_is(monkeypatch):
    model = Model(toy.random_bundle())
    work = 1000 * model.runtime.members[0].manifest.shape.hidden_size ** 2
    monkeypatch.setattr("skipthought.model.runtime._WORK_TO_COMPILE", 3 * work)
    monkeypatch.setattr("skipthought.model.runtime._LEAST_WORK", work // 10)
    jobs = [["the cat on"] * 100] * 3 + [["the cat"]]
    kinds = [type(model.runtime.ops(texts)).__name__ for texts in jobs]
    assert kinds == ["ArrayOps", "ArrayOps", "CompiledOps", "ArrayOps"]
