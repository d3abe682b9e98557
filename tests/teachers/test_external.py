"""Encoders that other code runs: a user's own object, and models of sentence-transformers."""

import json
import pickle
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.preprocessing import normalize

import skipthought
from skipthought import Model, UserError
from skipthought.teachers.external import FILES_SCOPE, ExternalShape
from skipthought.teachers.reading import read_pretrained
from tests import toy
from tests.teachers.test_running import TEXTS, edited
from tests.word_channel.test_word_channel import documents

needs_library = pytest.mark.skipif(
    not find_spec("sentence_transformers"), reason="needs the extra sentence-transformers"
)
SMALL = {"data.corpus": documents(40), "embedding.size": 18, "train.max_steps": 3}
WORDS_ALONE = {**SMALL, "model.word_share": 1, "teacher.budget": 5000}


def letters(texts):
    return [[text.count(letter) for letter in "abcdefghijklmnopqrstuvwxyz"] for text in texts]


class Lengths:
    def encode(self, texts):
        return np.array([[len(text), 1] for text in texts])


@pytest.fixture
def anagrams(tmp_path):
    """Each word has five letters, and only an anagram has the same."""
    pairs = [("least", "stale"), ("below", "elbow"), ("dusty", "study"), ("night", "thing")]
    rows = [f"{a},{b},{int(sorted(a) == sorted(b))}" for a, _ in pairs for _, b in pairs]
    (tmp_path / "anagrams.csv").write_text("\n".join(["text1,text2,score", *rows * 2]))
    return tmp_path / "anagrams.csv"


def test_a_function_and_an_object_are_scored_and_ranked(anagrams, bundle_path, tmp_path):
    against = [Lengths(), bundle_path]
    results = skipthought.evaluate(letters, anagrams, tmp_path / "report", against=against)
    assert results["model"]["anagrams"]["pearson"] > 80
    assert results["ranking"][0]["model"] == "letters"
    assert set(results["controls"]) == {"tfidf", "Lengths (1)", str(bundle_path)}
    beside = skipthought.evaluate(bundle_path, anagrams, against=letters, controls=False)
    assert beside["controls"]["letters (1)"] == results["model"]


@pytest.mark.parametrize(
    "encode, message",
    [
        (lambda texts: None, "a NoneType that is no matrix"),
        (lambda texts: {"dense": letters(texts)}, "a dict that is no matrix"),
        (lambda texts: [[text] for text in texts], "a list that is no matrix"),
        (lambda texts: letters(texts)[0], r"the shape \(26,\)"),
        (lambda texts: letters(texts[:2]), r"Given 8 texts.*the shape \(2, 26\)"),
        (lambda texts: np.ones((len(texts), 3, 4)), r"the shape \(2, 3, 4\)"),
        (lambda texts: [[1] * len(text) for text in texts], "cannot read|no matrix"),
        (lambda texts: np.eye(len(texts)), "had the size 2 before"),
        (lambda texts: np.full((len(texts), 2), np.nan), "NaN"),
        (lambda texts: csr_matrix(letters(texts)), "toarray"),
        (3, "an object with `encode` or a function, and not 3"),
    ],
)
def test_what_is_no_vector_for_each_text_is_refused(anagrams, encode, message):
    with pytest.raises(UserError, match=message):
        skipthought.evaluate(encode, anagrams)


def test_an_object_teaches_a_model_that_then_needs_none_and_it_cannot_be_kept(tmp_path):
    fruits = ["apple", "berry", "melon", "peach"]

    def by_first_letter(texts):
        return [[text[0] < "m", text[0] >= "m"] for text in texts]

    def train(recipe, run, teacher):
        corpus = [f"{word} number {count}" for count, word in enumerate(fruits * 10)]
        settings = {**WORDS_ALONE, "data.corpus": corpus, "teacher.model": teacher}
        return skipthought.train(recipe, tmp_path / run, overrides=settings)

    def by_last_letter(texts):
        return by_first_letter([text.split()[0][::-1] for text in texts])

    by_last_letter.__name__ = "by_first_letter"  # so that only the object tells the runs apart
    for teacher, near, far in [(by_first_letter, 1, 3), (by_last_letter, 3, 1)]:
        train("distilled", str(near), teacher)
        vectors = normalize(skipthought.load(tmp_path / str(near)).encode(fruits)[:, 18:])
        assert vectors[0] @ vectors[near] > vectors[0] @ vectors[far] + 0.2
    with pytest.raises(UserError, match="cannot keep an object"):
        train("adapted", "kept", by_first_letter)
    with pytest.raises(UserError, match="give it again"):
        train("distilled", "named", "python:by_first_letter")


def test_without_the_extra_another_family_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(UserError, match=r"modernbert.*skipthought\[sentence-transformers\]"):
        read_pretrained(edited(tmp_path, "config.json", model_type="modernbert"), "--against")


@pytest.mark.parametrize(
    "file, old, new",
    [
        ("modules.json", '"sentence_transformers.', '"this.'),
        ("modules.json", '"1_Pooling"', '"../1_Pooling"'),
        ("config.json", "{", '{"auto_map": {"AutoModel": "own.Model"},'),
        ("config.json", "{", '{"inner": {"_attn_implementation_internal": "owner/kernel"},'),
        ("tokenizer_config.json", "{", '{"vocab_file": "/elsewhere",'),
        ("sentence_bert_config.json", "{", '{"tokenizer_name_or_path": "owner/other",'),
        ("sentence_bert_config.json", "{", '{"model_args": {"use_kernels": true},'),
        ("2_Dense/config.json", "torch.nn.modules.activation.Tanh", "this.Tanh"),
    ],
)
def test_a_stored_model_that_names_code_never_reaches_the_library(
    tmp_path, monkeypatch, file, old, new
):
    folder = toy.TEACHERS / "bert"
    files = {each.relative_to(folder).as_posix(): each.read_bytes() for each in folder.rglob("*.*")}
    assert old.encode() in files[file]
    files[file] = files[file].replace(old.encode(), new.encode(), 1)
    sizes = {name: len(content) for name, content in files.items()}
    bundle = read_pretrained(folder, "teacher.model").changed(
        tensors={FILES_SCOPE + name: np.frombuffer(each, np.int8) for name, each in files.items()},
        teacher=ExternalShape(name="edited", size=6, max_tokens=24, prompts={}, files=sizes),
    )
    skipthought.export(Model(bundle), tmp_path / "bundle")
    monkeypatch.setattr("skipthought.teachers.external.require_extra", lambda *_: None)
    monkeypatch.setattr("skipthought.teachers.external._library_model", None)
    with pytest.raises(UserError, match="Cannot run the teacher edited"):
        skipthought.load(tmp_path / "bundle").encode("a")


@pytest.mark.parametrize("name", ["../config.json", "/config.json", "own.py", "pytorch_model.bin"])
def test_a_stored_teacher_holds_only_data_files_inside_its_folder(name):
    with pytest.raises(ValueError, match="pattern"):
        ExternalShape(name="a", size=1, max_tokens=3, prompts={}, files={name: 1})


def saved_model(kind, folder):
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from transformers import AutoConfig, AutoModel

    from tests.teachers import make

    torch.manual_seed(0)
    if kind == "static":
        parts = [modules.StaticEmbedding(make.tokenizer(), embedding_dim=8)]
    else:
        sizes = {"hidden_size": 8, "intermediate_size": 12, "num_hidden_layers": 2, "head_dim": 4}
        sizes.update(num_attention_heads=2, num_key_value_heads=2, vocab_size=62, pad_token_id=1)
        network = AutoModel.from_config(AutoConfig.for_model(kind, initializer_range=1.0, **sizes))
        network.save_pretrained(folder / "network")
        make.tokenizer().save_pretrained(folder / "network")
        first = modules.Transformer(str(folder / "network"), max_seq_length=24, query_length=9)
        parts = [first, modules.Pooling(8, "lasttoken"), modules.Dense(8, 6)]
    model = SentenceTransformer(modules=parts, prompts=make.PROMPTS)
    model.save(str(folder), create_model_card=False)
    if kind == "qwen3":  # as a large one is
        (folder / "model.safetensors").unlink()
        network.save_pretrained(folder, max_shard_size="2KB")
        assert len(json.loads((folder / "model.safetensors.index.json").read_text())) > 1
    return model


@needs_library
@pytest.mark.parametrize("kind", ["modernbert", "qwen3", "static"])
def test_a_kept_model_of_any_family_gives_the_librarys_vectors_from_its_bundle(kind, tmp_path):
    theirs = saved_model(kind, tmp_path / "teacher")
    settings = {**SMALL, "teacher.model": tmp_path / "teacher"}
    skipthought.train("adapted", tmp_path / "run", overrides=settings)
    shutil.rmtree(tmp_path / "teacher")
    ours = pickle.loads(pickle.dumps(skipthought.load(tmp_path / "run")))
    calls = {None: theirs.encode, "query": theirs.encode_query, "document": theirs.encode_document}
    for name, encode in calls.items():
        vectors = ours.encode([*TEXTS, " "], prompt_name=name)[:, 18:]
        np.testing.assert_allclose(normalize(vectors[:-1]), normalize(encode(TEXTS)), atol=1e-5)
        assert not vectors[-1].any()


def test_a_stored_teacher_of_format_6_gives_the_librarys_vectors_or_asks_for_it():
    folder = toy.ROOT / "tests" / "stored" / "format-6" / "library-teacher"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    model = skipthought.load(folder / "bundle")
    if find_spec("sentence_transformers"):
        vectors = model.encode(expected["texts"])
        np.testing.assert_allclose(vectors, expected["vectors"], atol=1e-5)
    else:
        with pytest.raises(UserError, match=r"skipthought\[sentence-transformers\]"):
            model.encode(expected["texts"])


@needs_library
@toy.needs_tensorflow
def test_the_library_teaches_a_classifier_in_one_process_with_tensorflow(tmp_path):
    saved_model("modernbert", tmp_path / "teacher")
    texts = [f"{word} number {count}" for count in range(20) for word in ("cat", "boat")]
    settings = {**SMALL, "data.corpus": texts, "model.hidden_size": 8, "teacher.budget": 2000}
    settings.update({"teacher.model": tmp_path / "teacher", "teacher.keep": True})
    labels = [text.split()[0] for text in texts]
    model = skipthought.train("classify", tmp_path / "run", overrides=settings, labels=labels)
    assert "teacher" in model.info()["classifier"]["parts"]
    assert [best.label for (best,) in model.classify(texts)] == labels
