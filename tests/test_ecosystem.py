import asyncio
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils import estimator_checks

import skipthought
from skipthought import Model, SkipThoughtTransformer, UserError
from tests import toy

TEXTS = ["the cat sat", "on a mat", "=a\tcafé", ""]


def test_a_pipeline_is_searched_cloned_and_pickled_whole(bundle_path):
    texts = ["the cat sat", "on a mat"] * 4
    labels = ["pet", "home"] * 4
    pipeline = make_pipeline(SkipThoughtTransformer(str(bundle_path)), LogisticRegression())
    grid = {"skipthoughttransformer__thought_only": [False, True]}
    search = GridSearchCV(clone(pipeline), grid, cv=2, error_score="raise").fit(texts, labels)
    stored = pickle.dumps(search)
    shutil.rmtree(bundle_path)
    assert pickle.loads(stored).predict(texts).tolist() == labels


@pytest.mark.filterwarnings("ignore:Can't test estimator")
def test_the_transformer_passes_the_checks_that_scikit_learn_has_for_text(bundle_path):
    transformer = SkipThoughtTransformer(str(bundle_path))
    estimator_checks.check_estimator(transformer)  # it fails if the transformer claims numbers
    for check in ("no_attributes_set_in_init", "get_params_invariance", "set_params"):
        getattr(estimator_checks, f"check_{check}")("SkipThoughtTransformer", transformer)


@pytest.mark.parametrize("column", ["text", ["text"]])
def test_the_transformer_takes_a_column_of_a_table(column):
    model = Model(toy.random_bundle())
    columns = ColumnTransformer([("vectors", SkipThoughtTransformer(model), column)])
    table = pd.DataFrame({"text": TEXTS, "other": 1}, index=[9, 3, 5, 0])
    np.testing.assert_array_equal(columns.fit_transform(table), model.encode(TEXTS))
    assert len(columns.get_feature_names_out()) == model.dimension


def test_encode_takes_any_iterable_or_a_data_frame():
    model = Model(toy.random_bundle())
    for given in [iter(TEXTS), np.array(TEXTS), pd.Series(TEXTS, index=[9, 3, 5, 0])]:
        np.testing.assert_array_equal(model.encode(given), model.encode(TEXTS))
    table = pd.DataFrame({"id": range(4), "Text": [*TEXTS[:3], None]})
    np.testing.assert_array_equal(model.encode(table), model.encode(TEXTS))
    with pytest.raises(UserError, match="no text under 'text'. The columns are id, body"):
        model.encode(table.rename(columns={"Text": "body"}))


def test_encode_takes_the_arguments_of_sentence_transformers(capsys):
    model = Model(toy.random_bundle())
    raw = model.encode(TEXTS, thought_only=True)
    options = {"batch_size": 1, "normalize_embeddings": True, "show_progress_bar": True}
    unit = model.encode(TEXTS, thought_only=True, **options)
    np.testing.assert_allclose(unit, normalize(raw), atol=1e-6)
    assert "Encoding" in capsys.readouterr().err


@toy.needs_tensorflow
def test_the_projector_gets_a_label_for_every_vector(bundle_path, tmp_path):
    from google.protobuf import text_format
    from tensorboard.plugins.projector import ProjectorConfig

    folder = tmp_path / "view"
    arguments = ["encode", bundle_path, "-", "--projector", "--output", folder]
    toy.run_command(*arguments, input="\n".join(TEXTS) + "\n", check=True)
    config = text_format.Parse((folder / "projector_config.pbtxt").read_text(), ProjectorConfig())
    (entry,) = config.embeddings
    vectors = np.loadtxt(folder / entry.tensor_path, "f4", delimiter="\t")
    np.testing.assert_allclose(vectors, skipthought.load(bundle_path).encode(TEXTS), atol=1e-6)
    labels = (folder / entry.metadata_path).read_text("utf-8").splitlines()
    assert labels == ["1: the cat sat", "2: on a mat", "3: =a café", "4: "]


def test_the_model_card_has_the_hubs_header_and_keeps_names_as_text(tmp_path):
    provenance = {"step": 1234, "settings": {"embedding.init": "a\n<script>.bin"}}
    model = Model(toy.random_bundle().changed(provenance=provenance))
    for _ in range(2):  # a bundle with its card can be replaced
        skipthought.export(model, tmp_path / "out")
    _, header, body = (tmp_path / "out" / "README.md").read_text("utf-8").split("---\n")
    assert yaml.safe_load(header)["library_name"] == "skipthought"
    assert "size 14 " in body and " 1234\n" in body
    assert [line[:5] for line in body.splitlines() if "<script>" in line] == ["    W"]


def test_a_recipe_is_found_by_name_even_beside_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(toy.ROOT / "data" / "prose", "books")
    skipthought.prepare(
        "books",
        "run",
        overrides={"data.corpus": "books", "embedding.init": "random", "embedding.expand": False},
    )
    assert (
        yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())["model"]["hidden_size"]
        == 600
    )
    with pytest.raises(UserError, match="one of the recipes: adapted, benchmark, books"):
        skipthought.prepare("boks", "other")


def test_a_langchain_vector_store_takes_the_model_as_its_embeddings():
    stores = pytest.importorskip("langchain_core.vectorstores")
    store = stores.InMemoryVectorStore(Model(toy.random_bundle(terms=["cat", "mat"])))
    store.add_texts(TEXTS[:3])
    assert store.similarity_search("On a mat", k=1)[0].page_content == "on a mat"


def test_truncating_keeps_the_strongest_direction_of_each_channel():
    bundle = toy.random_bundle(terms=["cat"], word_share=0.5)
    bundle.tensors["whitening/thought/matrix"][:] = np.diag([5, 4, 3, 1, 2, 6, 7, 8])
    whole = Model(bundle).encode(TEXTS[:3])[:, [3, 8]]  # whitening shrinks the strongest most
    short = Model(bundle).encode(TEXTS[:3], truncate_dim=2, convert_to_numpy=True)
    np.testing.assert_allclose(
        np.abs(short), np.abs(whole) / np.hypot(*whole.T)[:, None], atol=1e-5
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_langchain_takes_the_model_wherever_it_wants_embeddings():
    stores = pytest.importorskip("langchain_community.vectorstores")
    from langchain_classic.retrievers.document_compressors import EmbeddingsFilter

    model = pickle.loads(pickle.dumps(Model(toy.random_bundle(terms=["cat", "mat"]))))
    store = stores.FAISS.from_texts(TEXTS[:3], model)
    found = asyncio.run(store.asimilarity_search("On a mat", k=3))
    assert found[0].page_content == "on a mat"
    kept = asyncio.run(
        EmbeddingsFilter(embeddings=model, k=1).acompress_documents(found, "the cat sat")
    )
    assert [each.page_content for each in kept] == ["the cat sat"]


@pytest.mark.skipif(not hasattr(SkipThoughtTransformer, "set_output"), reason="an old scikit-learn")
def test_the_transformer_can_give_a_data_frame(bundle_path):
    transformer = SkipThoughtTransformer(str(bundle_path)).set_output(transform="pandas")
    frame = transformer.fit_transform(["red parcel"])
    assert frame.shape == (1, transformer.model_.dimension) and frame.columns[0] == "skipthought0"
