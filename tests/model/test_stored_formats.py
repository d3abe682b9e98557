"""Run folders, bundles and pickles as each format stored them. Every release has to open these.

Never make them again or edit them: a later format gets a folder of its own. `expected.json` has
what each gave when it was stored.
"""

import json
import pickle
import shutil

import numpy as np
import pytest
import yaml

import skipthought
from skipthought import UserError
from skipthought.apps.classify.classifier import Classifier
from skipthought.model.storage.run import Run
from tests import toy

STORED = toy.ROOT / "tests" / "stored" / "format-1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))
TEXTS = EXPECTED["texts"]
STORED_2 = STORED.with_name("format-2")
EXPECTED_2 = json.loads((STORED_2 / "expected.json").read_text("utf-8"))


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


@pytest.mark.parametrize("name", ["run", "pairs-run", "bundle"])
def test_a_stored_model_gives_its_vectors(name):
    vectors = skipthought.load(STORED / name).encode(TEXTS)
    np.testing.assert_allclose(vectors, EXPECTED["vectors"][name], atol=1e-5)


@pytest.mark.parametrize("name", ["run", "pairs-run"])
def test_a_stored_run_has_its_decoders_settings_and_prepared_corpus(stored, name):
    scores = skipthought.load(stored / name).score(TEXTS, TEXTS[::-1])
    assert [each.log_prob for each in scores] == pytest.approx(EXPECTED["scores"][name], abs=1e-3)
    assert skipthought.prepare(run_dir=stored / name) == EXPECTED["prepared"][name]
    assert Run(stored / name).progress().step == 10


def test_a_stored_run_still_has_its_neighbour_check_and_its_untrained_control():
    results = skipthought.evaluate(STORED / "run")
    for part in ("model", "controls"):
        assert results[part] == EXPECTED["evaluation"][part]


@toy.needs_tensorflow
def test_a_stored_run_resumes_as_it_would_have_gone_on(stored):
    settings = yaml.safe_load((stored / "run" / "config.yaml").read_text())
    del settings["model"]["word_share"]  # as in a config that relied on the default of its time
    settings["data"].update(corpus=stored / "sentences.txt", dev=stored / "sentences.txt")
    model = skipthought.train(settings, stored / "run", overrides={"train.max_steps": 14})
    assert model.dimension == len(EXPECTED["vectors"]["run"][0])
    losses = [row["loss"] for row in Run(stored / "run").read_metrics() if "loss" in row]
    assert losses == pytest.approx(EXPECTED["losses"], abs=1e-3)


def test_a_run_of_a_newer_format_is_refused(stored):
    (stored / "run" / "run.json").write_text('{"format_version": 999}')
    with pytest.raises(UserError, match="newer skipthought"):
        skipthought.load(stored / "run")


def test_pickles_of_format_1_open_and_can_be_pickled_again():
    for name, stored in [("model", "bundle"), ("transformer", "run")]:
        old = pickle.loads((STORED / f"{name}.pickle").read_bytes())
        again = pickle.dumps(old)
        assert b"old_pickles" not in again
        for each in (old, pickle.loads(again)):
            vectors = each.encode(TEXTS) if name == "model" else each.transform(TEXTS)
            np.testing.assert_allclose(vectors, EXPECTED["vectors"][stored], atol=1e-5)


def test_reading_a_run_writes_nothing_and_preparing_migrates_it(stored):
    before = toy.snapshot(stored)
    results = skipthought.evaluate(stored / "run")
    assert toy.snapshot(stored) == before
    skipthought.prepare(run_dir=stored / "run")
    assert json.loads((stored / "run" / "run.json").read_text()) == {"format_version": 3}
    assert skipthought.evaluate(stored / "run") == results


def test_a_combined_and_expanded_bundle_is_exported_in_the_current_format(tmp_path):
    skipthought.export(STORED / "bundle", tmp_path / "out")
    vectors = skipthought.load(tmp_path / "out").encode(TEXTS)
    np.testing.assert_allclose(vectors, EXPECTED["vectors"]["bundle"], atol=1e-5)


@pytest.mark.parametrize("name", ["run", "search-run", "bundle", "model.pickle"])
def test_a_model_of_format_2_gives_its_vectors(name):
    path = STORED_2 / name
    model = pickle.loads(path.read_bytes()) if path.is_file() else skipthought.load(path)
    expected = EXPECTED_2["vectors"]["bundle" if path.is_file() else name]
    np.testing.assert_allclose(model.encode(EXPECTED_2["texts"]), expected, atol=1e-5)


@toy.needs_tensorflow
def test_a_run_of_format_2_resumes_as_it_would_have_gone_on(tmp_path):
    stored = shutil.copytree(STORED_2, tmp_path / "stored")
    skipthought.train(run_dir=stored / "run", overrides={"train.max_steps": 14})
    losses = [row["loss"] for row in Run(stored / "run").read_metrics() if "loss" in row]
    assert losses == pytest.approx(EXPECTED_2["losses"], abs=1e-3)


@toy.needs_tensorflow
def test_a_run_folder_of_format_3_resumes_as_it_would_have_gone_on(tmp_path):
    stored = shutil.copytree(STORED.with_name("run-3"), tmp_path / "stored")
    expected = json.loads((stored / "expected.json").read_text("utf-8"))
    vectors = skipthought.load(stored / "run" / "checkpoints" / "step-10").encode(TEXTS)
    np.testing.assert_allclose(vectors, expected["vectors"], atol=1e-5)
    skipthought.train(run_dir=stored / "run", overrides={"train.max_steps": 14})
    losses = [row["loss"] for row in Run(stored / "run").read_metrics() if "loss" in row]
    assert losses == pytest.approx(expected["losses"], abs=1e-3)


def test_an_index_of_format_1_gives_its_hits_and_can_be_changed(tmp_path):
    index = skipthought.load_index(shutil.copytree(STORED_2 / "index", tmp_path / "index"))
    names = [name for name, _ in EXPECTED_2["hits"]]
    assert index.search("boats and bread")[0][0].id == names[0] and index.ids() == sorted(names)
    index.remove("new")
    assert index.ids() == sorted(names[1:])


def test_a_run_that_read_a_folders_assets_still_resumes(tmp_path):
    stored = shutil.copytree(STORED.with_name("index-1"), tmp_path / "stored")
    before = skipthought.load(stored / "run").encode("boats")
    model = skipthought.train(run_dir=stored / "run", overrides={"data.corpus": stored / "pages"})
    np.testing.assert_array_equal(model.encode("boats"), before)


def test_a_classifier_of_format_4_gives_its_vectors_and_probabilities():
    folder = STORED.with_name("format-4")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    model = skipthought.load(folder / "run")
    np.testing.assert_allclose(model.encode(expected["texts"]), expected["vectors"], atol=1e-5)
    for text, (label, probability) in zip(expected["texts"], expected["labels"]):
        found = [(each.label, each.probability) for each in model.classify(text)[0]]
        assert found == ([(label, pytest.approx(probability, abs=1e-4))] if text else [])


@toy.needs_tensorflow
@pytest.mark.parametrize(
    "name, doubted",  # the row that the release of format 5 audited
    [("format-4", "Rye bread came late."), ("format-5", "Nothing about Yallourn.")],
)
def test_a_stored_classifiers_run_is_scored_audited_and_resumed(tmp_path, name, doubted):
    run = shutil.copytree(STORED.with_name(name), tmp_path / "stored") / "run"
    assert skipthought.evaluate(run)["model"]["HeldOutRows"]["accuracy"] == 100
    audited = [row["text"] for row in skipthought.audit(run)]
    assert doubted in audited and len(audited) <= 2
    model = skipthought.train(run_dir=run, overrides={"train.max_steps": 12})
    assert Run(run).progress().step == 12
    found = model.classify(["The boats stayed.", "Rye bread stayed."])
    assert [each[0].label for each in found] == ["sea", "land"]


def test_a_classifier_of_format_5_gives_its_vectors_and_answers():
    folder = STORED.with_name("format-5")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    model = skipthought.load(folder / "run")
    np.testing.assert_allclose(model.encode(expected["texts"]), expected["vectors"], atol=1e-5)
    probabilities = Classifier(model.runtime).probabilities(expected["texts"])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-4)
    found = model.answer(expected["texts"])
    assert [[each["answer"], each["familiarity"]] for each in found] == expected["answers"]


def test_a_classifier_of_format_6_gives_its_answers_and_marks():
    folder = STORED.with_name("format-6") / "classifier"
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    found = skipthought.load(folder / "bundle").answer(expected["texts"], precision=0.8)
    for answer, (labels, familiarity, review) in zip(found, expected["answers"]):
        assert (answer["answer"], answer["review"]) == (labels, review)
        assert answer["familiarity"] == pytest.approx(familiarity, abs=0.03)


@pytest.mark.parametrize("name", ["distilled-run", "adapted"])
def test_a_model_of_format_3_gives_its_vectors(name):
    folder = STORED.with_name("format-3")
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    vectors = skipthought.load(folder / name).encode(expected["texts"], prompt_name="query")
    np.testing.assert_allclose(vectors, expected["vectors"][name], atol=1e-5)


@pytest.mark.parametrize("name, checksum", [("format-4", 1156478777), ("format-5", 4133938716)])
def test_a_stored_classifier_keeps_the_fingerprint_that_runs_and_exports_know_it_by(name, checksum):
    (fingerprint,) = skipthought.load(STORED.with_name(name) / "run").runtime.fingerprint()
    assert fingerprint["model.json"] == checksum


def test_a_pickled_scikit_learn_classifier_of_format_5_opens():
    stored = (STORED.with_name("format-5") / "classifier.pickle").read_bytes()
    assert b"skipthought.scikit_learn" in stored
    assert pickle.loads(stored).predict(["boats and fish", "cows and hay"]).tolist() == [7, 3]
