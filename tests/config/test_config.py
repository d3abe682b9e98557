import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought import UserError
from skipthought.config.parsing import (
    config_yaml,
    mapping_settings,
    parse_assignments,
    read_layers,
    read_settings,
)
from skipthought.config.resolving import resolve, settings_of
from skipthought.config.schema import CORPORA, KEYS
from skipthought.training.settings import MAY_CHANGE
from tests import toy
from tests.toy import ROOT

CORPUS = "data:\n  corpus: books\n"


def load(tmp_path, text, *assignments):
    (tmp_path / "config.yaml").write_bytes(text.encode())
    settings = read_settings(tmp_path / "config.yaml")
    return toy.config_of({**settings, **mapping_settings(parse_assignments(assignments))})


def test_scientific_notation_is_a_number(tmp_path):
    assert load(tmp_path, CORPUS + "train: {learning_rate: 1e-3}").train.learning_rate == 0.001
    assert load(tmp_path, CORPUS, "train.learning_rate=2e-4").train.learning_rate == 0.0002


def test_paths_start_from_the_file_or_for_set_from_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    config = load(tmp_path, "data: {corpus: [2024, no]}", "data.dev=a #1: b.txt")
    assert config.data.corpus == [str(tmp_path / "2024"), str(tmp_path / "no")]
    assert config.data.dev == [str(tmp_path / "elsewhere" / "a #1: b.txt")]


def test_a_file_extends_another_and_through_it_a_recipe(tmp_path):
    (tmp_path / "shared").mkdir()
    base = "extends: translation\ndata: {corpus: books}\nseed: 5\ntrain: {batch_size: 7}"
    (tmp_path / "shared" / "base.yaml").write_text(base)
    (tmp_path / "mine.yaml").write_text("extends: shared/base.yaml\nseed: 6")
    recipe, file = read_layers(tmp_path / "mine.yaml")
    assert recipe["model.attention"] == "true"
    corpus = str(tmp_path / "shared" / "books")  # beside the file that names it
    assert file == {"data.corpus": corpus, "seed": "6", "train.batch_size": "7"}


@pytest.mark.parametrize(
    "base, message",
    [("a.yaml", "extends itself"), ("bokos", "does not exist.*books"), ("[a, b]", "one recipe")],
)
def test_a_mistake_in_extends_is_named(tmp_path, base, message):
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    (tmp_path / "b.yaml").write_text(f"extends: {base}")
    with pytest.raises(UserError, match=message):
        read_layers(tmp_path / "a.yaml")


def test_set_takes_lists_and_null(tmp_path):
    config = load(tmp_path, CORPUS, "model.pooling=[mean, max]", "train.patience=null")
    assert (config.model.pooling, config.train.patience) == (["mean", "max"], None)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + CORPUS.replace("\n", "\r\n")) == load(tmp_path, CORPUS)


@pytest.mark.parametrize(
    "text, message",
    [
        (
            CORPUS + "train:\n  batch_sise: 4",
            "line 4: unknown key train.batch_sise.*train.batch_size",
        ),
        (CORPUS + "model:\n  batch_size: 4", "Did you mean train.batch_size"),
        (CORPUS + "trian:\n  batch_size: 4", r"Did you mean train\?"),
        (CORPUS + "  corpus: again", "line 3: data.corpus is set twice"),
        (CORPUS + "data:\n  dev: x", "line 3: the section data appears twice"),
        (CORPUS + "train: {batch_size: many}", "train.batch_size cannot be 'many'"),
        (CORPUS + "train: {batch_size: 0}", "train.batch_size cannot be '0'"),
        (CORPUS + "train: {learning_rate: nan}", "train.learning_rate"),
        (CORPUS + "  encoding: rot13", "data.encoding.*not a text encoding"),
        (CORPUS + "model: {hidden_size: 5, bidirectional: yes}", "hidden_size must be even"),
        ("data:\n\tcorpus: books", "line 2.*tabs"),
        ("data:\n  corpus:books", "line 2.*a space after each colon"),
        ("", "data.corpus is not set"),
        pytest.param("seed: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#\n" * 600_000, "over 1,000,000 characters", id="long"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_nested_aliases_get_a_short_error(tmp_path):
    levels = ["&a0 [x, x]"] + [f"&a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(30)]
    with pytest.raises(UserError, match="data.corpus takes one value") as error:
        load(tmp_path, f"data:\n  corpus: [{', '.join(levels)}]")
    assert len(str(error.value)) < 300


@given(
    field=st.sampled_from(["null", "~", "no", "1e-3", "a: b", "#", "é"])
    | st.text("ab '\"\\", min_size=1),
    rate=st.floats(1e-12, 10),
)
def test_a_written_config_reads_back_the_same(tmp_path_factory, field, rate):
    settings = {"data.corpus": "/books", "data.text_field": field, "train.learning_rate": rate}
    config = toy.config_of(settings)
    assert load(tmp_path_factory.getbasetemp(), config_yaml(config)) == config


@pytest.mark.parametrize("recipe", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_each_recipe_needs_only_its_data(recipe):
    settings = read_settings(recipe)
    sides = [".source", ".target"] if settings.get("data.format") == "pairs" else [""]
    data = {f"data.corpus{side}": "books" for side in sides}
    if settings.get("embedding.expand"):
        data["embedding.init"] = "vectors.bin"
    if settings.get("objective.labels"):
        data["data.label_field"] = "label"
    config = toy.config_of({**settings, **data})
    assert config.data.corpus


def test_the_manual_lists_every_key_and_no_other():
    page = (ROOT / "docs/reference/configuration.md").read_text("utf-8")
    assert re.findall(r"^\| `([\w.]+)` \|", page, re.MULTILINE) == KEYS


def test_the_manual_has_the_defaults_and_marks_what_may_change():
    page = (ROOT / "docs/reference/configuration.md").read_text("utf-8")
    defaults = toy.config_of({"data.corpus": "-"})
    for key, default, meaning in re.findall(r"^\| `([\w.]+)` \|(.*?)\|(.*)", page, re.MULTILINE):
        if key.startswith(CORPORA) or key in ("embedding.size", "train.decay_steps"):
            continue  # these follow from the files
        written = parse_assignments([f"{key}={default.strip(' `').replace('none', 'null')}"])
        assert toy.config_of({"data.corpus": "-", **written}) == defaults, key
        assert ("↻" in meaning) == (key in MAY_CHANGE) or key in (
            "embedding.init",
            "data.queries",
        ), key


PIECES = [
    *KEYS[:12],
    *"\n\n\t :-[]{}&*!|#'\"?,",
    ": ",
    "\n  ",
    "data",
    "train",
    "<<",
    "1",
    "---",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_a_config_or_gets_a_short_message(tmp_path_factory, text):
    try:
        assert load(tmp_path_factory.getbasetemp(), text, "data.corpus=books").data.corpus
    except UserError as error:
        assert "\n" not in str(error) and len(str(error)) < 400


def test_none_unsets_a_limit_but_may_name_a_field():
    given = parse_assignments(["train.patience=none", "data.text_field=none", "data.corpus=x"])
    config = toy.config_of(mapping_settings(given))
    assert (config.train.patience, config.data.text_field) == (None, "none")


def test_an_unknown_key_gets_the_keys_of_its_section():
    with pytest.raises(UserError, match=r"model.cell\. The keys of model are encoder, layers"):
        mapping_settings({"model.cell": "gru"})


@pytest.mark.parametrize("changed", [{}, {"model.encoder": "cnn"}, {"model.word_share": 0}])
def test_the_skip_thought_recipe_is_the_defaults(changed):
    given = {"data.corpus": "books", **changed}
    recipe = read_layers("skip-thought")[0]
    assert toy.config_of({**recipe, **given}).model_dump() == toy.config_of(given).model_dump()


def test_each_layer_outranks_those_before_it_and_the_result_is_frozen():
    keys = ["train.log_every", "train.patience", "train.max_steps", "train.batch_size"]
    layers = [dict.fromkeys(keys[at:], 10 + at) for at in range(4)]
    layers[0]["data.corpus"] = "books"
    before = [dict(layer) for layer in layers]
    config = resolve(*layers)
    assert [settings_of(config)[key] for key in keys] == [10, 11, 12, 13] and layers == before
    with pytest.raises(ValueError, match="frozen"):
        config.train.max_steps = 1
