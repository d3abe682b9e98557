import json
import os
import subprocess
import sys
import unicodedata

import numpy as np
import onnx
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from onnxruntime import InferenceSession

import skipthought
from skipthought import ExportError, Model, UserError
from skipthought.model.exports import onnx_graph
from skipthought.model.storage.bundle import Bundle
from skipthought.network import onnx as graph
from skipthought.text.subwords import LearntTokenizer, _splitter
from skipthought.text.tokens import Tokenizer
from tests import toy

LEARNT_DEFINITION = (toy.ROOT / "tests/stored/format-6/translator/tokenizer.json").read_text()
TEXTS = ["The kitten sat on the mat.", "", "zebra gnu", "Café, dog, don't!", "<unk> a " * 400]
DOCUMENTS = [*TEXTS, "The cat sat. On a mat!\n\nNullPointerException in fs.s3a_x 天黑了", "?"]

# It may be a current TensorFlow, which has neither the Estimator nor addons.
SERVE = """
import json, sys
sys.modules.update(skipthought=None, tensorflow_addons=None)
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
results = {}
for folder, sentences in json.load(sys.stdin).items():
    loaded = tf.compat.v2.saved_model.load(folder)
    results[folder] = {
        name: {key: value.numpy().tolist() for key, value in call(tf.constant(sentences)).items()}
        for name, call in loaded.signatures.items()
    }
    assert len(loaded.signatures["encode"](tf.constant([], tf.string))["vectors"]) == 0
print(json.dumps(results, default=bytes.decode))
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    every_pooling = {"bidirectional": True, "pooling": ["max", "last", "mean"]}
    expanded = toy.expanded_bundle(
        tmp_path_factory.mktemp("vectors"), format_1=True, **every_pooling
    )
    plain = toy.random_bundle(
        ["zebra", "a", "the"], seed=1, decoders=[], word_share=0, format_1=True
    )
    pairs = {"target_words": ["x", "y", "z"], "attention": True, "frozen": True, "format_1": True}
    cnn = toy.random_bundle(seed=3, format_1=True, **toy.STACKED_CNN)
    documents = toy.random_bundle(
        seed=4, terms=["kitten", "mat", "Café"], decoders=["next"], **every_pooling
    )
    search = toy.random_bundle(seed=5, terms=["zebra", "mat", "NullPointer"], word_share=1)
    search = Bundle(
        search.manifest.model_copy(update={"architecture": None, "origin": None}),
        {"terms.txt": search.files["terms.txt"]},
        search.tensors,
    )
    return {
        "expanded": Model(expanded),
        "pairs": Model(toy.random_bundle(seed=2, **pairs, **toy.STACKED_LSTM)),
        "combined": Model(plain, expanded, cnn),
        "documents": Model(documents),
        "sif": Model(toy.expanded_bundle(tmp_path_factory.mktemp("sif"), terms=None)),
        "search": Model(search),
        "both": Model(search, documents),
    }


def onnx_vectors(file, sentences):
    ids = np.full(
        (len(sentences), max(map(len, sentences), default=0)), 10**9
    )  # padding is never read
    for row, sentence in zip(ids, sentences):
        row[: len(sentence)] = sentence
    session = InferenceSession(str(file), providers=["CPUExecutionProvider"])
    return session.run(
        ["vectors"], {"ids": ids, "lengths": np.array(list(map(len, sentences)), int)}
    )[0]


def tokens_by_rules(text, rules):
    """As docs/reference/export.md tells another program to."""
    actions = {
        "split_at_white_space": lambda piece, _: piece.split(),
        "replace_characters": lambda piece, step: [
            "".join(step["characters"].get(each, each) for each in piece)
        ],
        "normalize": lambda piece, step: [unicodedata.normalize(step["form"], piece)],
        "replace_pattern": lambda piece, step: [regex.sub(step["pattern"], step["with"], piece)],
        "lowercase": lambda piece, _: [piece.lower()],
        "find_all": lambda piece, step: regex.findall(step["pattern"], piece),
        "subwords": lambda piece, step: [
            token.replace(" ", "␣") for token in _splitter(json.dumps(step["tokenizer"]))(piece)
        ],
    }
    pieces = [text]
    for step in rules["steps"]:
        pieces = [new for piece in pieces for new in actions[step["step"]](piece, step)]
    return pieces


@pytest.mark.parametrize("kind", ["expanded", "pairs", "combined"])
def test_onnx_gives_the_vectors_of_encode_from_its_own_files(models, kind, tmp_path):
    skipthought.export(models[kind], tmp_path / "first" / "m.onnx")
    moved = tmp_path / "moved"
    (tmp_path / "first").rename(moved)
    onnx.checker.check_model(str(moved / "m.onnx"), full_check=True)
    rules = json.loads((moved / "m.tokenizer.json").read_text())
    listed = list(enumerate((moved / "m.vocab.txt").read_text("utf-8").splitlines()))
    ids = {word: number for number, word in listed[rules["first_word_id"] :]}
    sentences = [
        [ids.get(token, rules["unknown_id"]) for token in tokens_by_rules(text, rules)]
        for text in TEXTS
    ]
    expected = models[kind].encode(TEXTS)
    np.testing.assert_allclose(onnx_vectors(moved / "m.onnx", sentences), expected, atol=1e-5)
    assert onnx_vectors(moved / "m.onnx", []).shape == (0, expected.shape[1])
    np.testing.assert_allclose(onnx_vectors(moved / "m.onnx", [[]]), expected[1:2], atol=1e-5)


@pytest.mark.parametrize("kind", ["documents", "sif", "search", "both"])
def test_onnx_reads_the_sentences_and_the_terms_that_tokenize_gives(models, kind, tmp_path):
    skipthought.export(models[kind], tmp_path / "m.onnx")
    for texts in (DOCUMENTS, [""]):
        vectors = onnx_vectors(tmp_path / "m.onnx", models[kind].tokenize(texts, ids=True))
        np.testing.assert_allclose(vectors, models[kind].encode(texts), atol=1e-5)


def test_weights_too_large_for_one_onnx_file_go_beside_it(monkeypatch, tmp_path):
    monkeypatch.setattr(graph, "MAX_EMBEDDED_BYTES", 0)
    model = Model(toy.random_bundle(hidden_size=32))
    skipthought.export(model, tmp_path / "m.onnx")
    assert (tmp_path / "m.onnx.data").stat().st_size > (tmp_path / "m.onnx").stat().st_size
    vectors = onnx_vectors(tmp_path / "m.onnx", model.tokenize(TEXTS, ids=True))
    np.testing.assert_allclose(vectors, model.encode(TEXTS), atol=1e-5)


@given(
    st.text(st.characters(blacklist_categories=["Cs"]) | st.sampled_from("An't’ .-…É中'")),
    st.builds(Tokenizer, st.sampled_from(["words", "whitespace"]), st.booleans())
    | st.builds(LearntTokenizer, st.just(LEARNT_DEFINITION), st.booleans()),
)
def test_the_written_rules_are_the_tokeniser(text, tokenizer):
    assert tokens_by_rules(text, tokenizer.rules()) == tokenizer.tokenize(text)


@toy.needs_tensorflow
def test_a_saved_model_encodes_and_decodes_without_this_package_or_addons(models, tmp_path):
    models = {kind: model for kind, model in models.items() if kind not in ("search", "sif")}
    for kind, model in models.items():
        skipthought.export(model, tmp_path / "first", format="saved-model")
        (tmp_path / "first").rename(tmp_path / kind)
    inputs = {
        kind: list(map(" ".join, model.tokenize(DOCUMENTS))) for kind, model in models.items()
    }
    python = os.environ.get("SKIPTHOUGHT_SERVING_PYTHON", sys.executable)
    printed = subprocess.check_output(
        [python, "-c", SERVE], input=json.dumps(inputs), cwd=tmp_path, text=True
    )
    served = json.loads(printed)
    assert set(served["combined"]) == {"serving_default", "encode"}
    for kind, model in models.items():
        vectors = served[kind]["serving_default"]["vectors"]
        np.testing.assert_allclose(vectors, model.encode(DOCUMENTS), atol=1e-5)
    for kind, direction in [("expanded", "previous"), ("documents", "next"), ("pairs", "next")]:
        greedy, beam = (
            [
                served[kind][method][f"{direction}_{name}"][: len(TEXTS)]
                for name in ("tokens", "log_prob", "finished")
            ]
            for method in ("greedy", "beam")
        )
        found = models[kind].generate(TEXTS, direction=direction, raw=kind == "pairs")
        for source, (best,), (text,), _, (finished,) in zip(TEXTS, found, *greedy):
            if source or kind != "pairs":  # `generate` does not translate a blank line
                assert (text, finished) == (" ".join(best.tokens), best.finished)
        for source, texts, log_probs, finished in zip(TEXTS, *beam):
            targets = [text.replace("<unk>", "⁇") for text in texts]
            scores = models[kind].score([source] * 5, targets, direction=direction)
            rescored = [
                sum(each.token_log_probs[: None if end else -1])
                for each, end in zip(scores, finished)
            ]
            assert log_probs == pytest.approx(sorted(rescored, reverse=True), abs=1e-3)


def test_an_export_that_fails_its_check_harms_no_earlier_one(models, monkeypatch, tmp_path):
    skipthought.export(models["pairs"], tmp_path / "m.onnx")
    before = toy.snapshot(tmp_path)
    monkeypatch.setattr(onnx_graph, "END", 1)
    with pytest.raises(ExportError, match="differs from encode"):
        skipthought.export(models["expanded"], tmp_path / "m.onnx")
    assert toy.snapshot(tmp_path) == before


@toy.needs_tensorflow
def test_a_saved_model_takes_the_place_of_no_other_folder(models, bundle_path):
    with pytest.raises(UserError, match="Choose another output"):
        skipthought.export(models["pairs"], bundle_path, format="saved-model")


def test_members_that_tokenise_differently_have_no_one_input(tmp_path):
    cased = toy.random_bundle(tokenizer=Tokenizer(lowercase=False))
    with pytest.raises(UserError, match="differ in data.tokenizer or data.lowercase"):
        skipthought.export(Model(toy.random_bundle(), cased), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "options, printed", [([], "do n't sit\n\ncafé\n"), (["--ids"], "13 14 3\n\n12\n")]
)
def test_tokenize_prints_a_line_for_a_line(tmp_path, options, printed):
    skipthought.export(Model(toy.random_bundle(terms=None)), tmp_path)
    result = toy.run_command("tokenize", tmp_path, "-", *options, input="Don’t sit\n \nCAFÉ")
    assert result.stdout == printed
