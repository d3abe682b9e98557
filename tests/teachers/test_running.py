"""Pretrained encoders, against the vectors that sentence-transformers gave."""

import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.preprocessing import normalize

import skipthought
from skipthought import Model, UserError
from skipthought.teachers.reading import read_pretrained
from tests import strict_cupy, toy

EXPECTED = json.loads((toy.TEACHERS / "expected.json").read_text("utf-8"))
TEXTS = EXPECTED["texts"]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "mpnet", "distilbert"])
def test_each_family_pooling_and_prompt_gives_the_vectors_of_its_library(
    family, device, monkeypatch
):
    strict_cupy.install(monkeypatch)
    model = Model(read_pretrained(toy.TEACHERS / family, "teacher.model"), device=device)
    for prompt, expected in EXPECTED[family].items():
        np.testing.assert_allclose(model.encode(TEXTS, prompt_name=prompt), expected, atol=2e-5)
    assert bool(strict_cupy.products) == (device == "gpu")


@pytest.mark.network
def test_minilm_is_exact_and_its_quantized_form_is_close():
    bundle = read_pretrained(toy.MINILM, "teacher.model")
    exact, quantized = (Model(bundle).encode(TEXTS, approximate=each) for each in (False, True))
    np.testing.assert_allclose(exact[:, :16], EXPECTED[toy.MINILM[3:]], atol=1e-5)
    assert 0.97 < (exact * quantized).sum(axis=1).min() < 0.99999
    assert bundle.manifest.teacher.licence == "apache-2.0"


def test_an_approximate_vector_does_not_depend_on_its_batch():
    model = Model(read_pretrained(toy.TEACHERS / "bert", "teacher.model"))
    text = TEXTS[0]
    as_long = " ".join(reversed(text.split()))
    others = [as_long, *(text.replace(word, "a") for word in text.split())]
    together = model.encode([text, *others], approximate=True)
    np.testing.assert_allclose(together[0], model.encode(text, approximate=True), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config.json", '"model_type"', '"auto_map": {}, "model_type"', "code of its own"),
        ("modules.json", '"sentence_transformers.', '"its_own_code.', "code of its own"),
        ("config.json", '"hidden_size": 8', '"hidden_size": 4', "do not fit its config.json"),
        ("config.json", "{", "", "cannot use"),
    ],
)
def test_a_model_that_needs_its_own_code_or_is_damaged_is_refused(
    tmp_path, file, old, new, message
):
    path = shutil.copytree(toy.TEACHERS / "bert", tmp_path / "teacher") / file
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=message):
        read_pretrained(path.parent, "teacher.model")


def test_with_no_network_it_says_what_to_download(bundle_path, tmp_path):
    (tmp_path / "own.csv").write_text("text,label\n" + "a cat,x\nthe mat,y\n" * 5)
    with socket.socket() as deaf:  # it has a port, and does not listen
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": "http://{}:{}".format(*deaf.getsockname()), "NO_PROXY": "127.0.0.1"}
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
        environment.update(hub, HF_HOME=str(tmp_path / "cache"))
        arguments = ["--tasks", tmp_path, "--against", toy.MINILM, "--output", tmp_path / "out"]
        # The hub's client would wait for most of a minute between its tries.
        program = "import time; time.sleep = int; from skipthought.cli import main; main()"
        command = [sys.executable, "-c", program, "evaluate", *map(str, [bundle_path, *arguments])]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    assert result.returncode == 2 and f"hf download {toy.MINILM[3:]}" in result.stderr


@pytest.mark.network
def test_evaluation_says_to_use_the_pretrained_encoder_where_it_wins(bundle_path, tmp_path):
    pairs = ["car automobile", "doctor physician", "sofa couch", "ocean sea", "film movie"]
    words = [pair.split() for pair in pairs]
    rows = [
        f"{a},{b},{int(i == j)}" for i, (a, _) in enumerate(words) for j, (_, b) in enumerate(words)
    ]
    (tmp_path / "synonyms.csv").write_text("\n".join(["text1,text2,score", *rows * 4]))
    results = skipthought.evaluate(bundle_path, tmp_path, against=toy.MINILM)
    assert results["differences"][toy.MINILM]["synonyms"]["interval"][1] < 0
    assert results["verdict"][-1].startswith(f"Use {toy.MINILM}: it scores higher")
    assert set(results["encoding_seconds"]) == {"model", toy.MINILM}


def edited(tmp_path, file, **settings):
    path = shutil.copytree(toy.TEACHERS / "bert", tmp_path / "teacher") / file
    path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))
    return tmp_path / "teacher"


@pytest.mark.parametrize(
    "file, setting, value",
    [
        ("2_Dense/config.json", "use_residual", True),
        ("sentence_bert_config.json", "query_length", 5),
        ("sentence_bert_config.json", "document_length", 5),
        ("sentence_bert_config.json", "a_later_setting", 1),
        ("sentence_bert_config.json", "tokenizer_args", {"model_max_length": 5}),
        ("sentence_bert_config.json", "processing_kwargs", {"text": {"truncation": False}}),
        ("tokenizer_config.json", "truncation_side", "left"),
        ("tokenizer_config.json", "padding_side", "left"),
        ("tokenizer.json", "truncation", {"direction": "Left"}),
        ("config_sentence_transformers.json", "similarity_fn_name", "dot"),
        ("config.json", "is_decoder", True),
        ("1_Pooling/config.json", "a_later_setting", 1),
        ("2_Dense/config.json", "module_input_name", "token_embeddings"),
    ],
)
def test_our_runner_refuses_a_setting_that_it_does_not_apply(
    tmp_path, file, setting, value, monkeypatch
):
    monkeypatch.setattr("skipthought.teachers.reading.has_extra", lambda _: False)
    with pytest.raises(UserError, match=setting):
        read_pretrained(edited(tmp_path, file, **{setting: value}), "teacher.model")


@pytest.mark.parametrize("name", EXPECTED["edited"])
def test_a_setting_that_is_applied_gives_the_vectors_of_its_library(tmp_path, name):
    file, settings, expected = EXPECTED["edited"][name]
    model = Model(read_pretrained(edited(tmp_path, file, **settings), "teacher.model"))
    assert not np.allclose(expected, EXPECTED["bert"][""], atol=1e-3)
    np.testing.assert_allclose(model.encode(TEXTS), expected, atol=2e-5)


def test_the_dot_product_of_unit_vectors_and_the_old_names_of_a_norm_are_read(tmp_path):
    folder = edited(tmp_path, "config_sentence_transformers.json", similarity_fn_name="dot")
    modules = json.loads((folder / "modules.json").read_text())
    modules.append({"path": "3_Normalize", "type": "sentence_transformers.models.Normalize"})
    (folder / "modules.json").write_text(json.dumps(modules))
    file = str(folder / "model.safetensors")
    weights = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): values.copy()
        for name, values in load_file(file).items()
    }
    save_file(weights, file)
    vectors = Model(read_pretrained(folder, "teacher.model")).encode(TEXTS)
    np.testing.assert_allclose(vectors, EXPECTED["bert"][""], atol=2e-5)


def test_a_saved_size_and_an_empty_query_prompt_beside_a_default_are_applied(tmp_path):
    prompts = {"prompts": {"query": "", "other": "ask: "}, "default_prompt_name": "other"}
    folder = edited(tmp_path, "config_sentence_transformers.json", truncate_dim=4, **prompts)
    model = Model(read_pretrained(folder, "teacher.model"))
    for ours, theirs in [("query", ""), ("document", ""), (None, "query"), ("other", "query")]:
        expected = normalize(np.array(EXPECTED["bert"][theirs])[:, :4])
        np.testing.assert_allclose(model.encode(TEXTS, prompt_name=ours), expected, atol=2e-5)
    with pytest.raises(UserError, match="prompt_name cannot be 'qeury'"):
        model.encode(TEXTS, prompt_name="qeury")


def test_given_prompts_are_used_and_a_card_that_asks_for_some_is_heeded(tmp_path, capsys):
    folder = edited(tmp_path, "config_sentence_transformers.json", prompts={})
    (folder / "README.md").write_text('Each input text should start with "query: " or "passage: ".')
    read_pretrained(folder, "teacher.model")
    assert "Give them with teacher.prompts" in capsys.readouterr().err
    options = [
        f"--set=data.corpus={toy.ROOT / 'data' / 'prose'}",
        f"--set=teacher.model={folder}",
        '--set=teacher.prompts={query: "ask: ", document: "the text: "}',
        "--set=embedding.size=8",
    ]
    trained = toy.run_command(
        "train", "--config=adapted", *options, "--run-dir", tmp_path / "run", check=True
    )
    assert "Give them" not in trained.stderr
    for name in ("query", "document"):
        vectors = skipthought.load(tmp_path / "run").encode(TEXTS, prompt_name=name)
        np.testing.assert_allclose(normalize(vectors[:, 8:]), EXPECTED["bert"][name], atol=2e-5)


def test_bfloat16_weights_are_read(tmp_path):
    file = shutil.copytree(toy.TEACHERS / "bert", tmp_path / "teacher") / "model.safetensors"
    header = {}
    data = b""
    for name, values in load_file(str(file)).items():
        upper = values.view("<u2").reshape(-1, 2)[:, 1].tobytes()
        span = [len(data), len(data) + len(upper)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": span}
        data = data + upper
    text = json.dumps(header).encode()
    file.write_bytes(len(text).to_bytes(8, "little") + text + data)
    vectors = Model(read_pretrained(file.parent, "teacher.model")).encode(TEXTS)
    np.testing.assert_allclose(vectors, EXPECTED["bert"][""], atol=0.03)
