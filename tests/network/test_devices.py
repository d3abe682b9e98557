import pickle
import sys

import numpy as np
import pytest

import skipthought
from skipthought import Model, UserError
from tests import strict_cupy, toy

TEXTS = ["The kitten sat on the mat.", "", "a zebra", "dog dog. A cat."]


@pytest.fixture
def cupy(monkeypatch):
    return strict_cupy.install(monkeypatch)


def test_vectors_and_neighbours_are_the_same_on_the_device(cupy, tmp_path):
    shape = {"bidirectional": True, "pooling": ["last", "mean", "max"]}
    members = (
        toy.expanded_bundle(tmp_path, **shape),
        *(toy.random_bundle(seed=1, **each) for each in (toy.STACKED_LSTM, toy.STACKED_CNN)),
    )
    members += (toy.random_bundle(terms=["kitten", "dog"]),)
    cpu = Model(*members)
    gpu = pickle.loads(pickle.dumps(Model(*members, device="gpu")))
    strict_cupy.products.clear()
    for options in [{}, {"thought_only": True}]:
        np.testing.assert_allclose(gpu.encode(TEXTS, **options), cpu.encode(TEXTS, **options))
    assert strict_cupy.products and gpu.encode([]).shape == (0, cpu.dimension)
    assert gpu.neighbors(TEXTS, "a cat") == cpu.neighbors(TEXTS, "a cat")


@pytest.mark.parametrize("method", ["greedy", "beam", "best-first"])
def test_searches_and_scores_are_the_same_on_the_device(cupy, method):
    shape = {"target_words": ["x", "y"], "attention": True, "bidirectional": True}
    members = [toy.random_bundle(seed=seed, **shape) for seed in (0, 1)]
    members.append(toy.random_bundle(**{**shape, **toy.STACKED_LSTM}))
    cpu = Model(*members)
    gpu = Model(*members, device="gpu")
    options = {"method": method, "max_length": 4}
    assert gpu.generate(TEXTS, **options) == cpu.generate(TEXTS, **options)
    assert gpu.score(TEXTS, ["x y"] * 4) == cpu.score(TEXTS, ["x y"] * 4)


@pytest.mark.parametrize(
    "options",
    [
        {"repetition_penalty": 9, "prefix": "w7", "min_length": 4},
        {"method": "beam", "beam_size": 3, "phrases": ["w5 w900"], "no_repeat_ngram": 1},
        {"method": "best-first", "max_expansions": 9},
        {"method": "sample", "top_k": 3, "seed": 1},
    ],
    ids=range(4),
)
def test_only_the_likeliest_words_leave_the_device(cupy, options):
    bundle = toy.random_bundle([f"w{number}" for number in range(2000)])
    expected = Model(bundle).generate(["w1 w2", "w3"], max_length=5, **options)
    gpu = Model(bundle, device="gpu")
    assert gpu.generate(["w1 w2", "w3"], max_length=5, **options) == expected
    gpu.score("w1", "w2 w3")
    assert max(shape[-1] for shape in strict_cupy.copies) < 300


def test_evaluation_fits_its_probes_on_the_device(cupy, bundle_path, tmp_path):
    random = np.random.RandomState(0)
    rows = [f"{' '.join(random.choice(toy.WORDS[:6], 4))},{'xyz'[row % 3]}" for row in range(37)]
    (tmp_path / "own.csv").write_text("\n".join(rows))
    on_gpu = skipthought.evaluate(bundle_path, tmp_path, device="gpu")
    assert on_gpu == skipthought.evaluate(bundle_path, tmp_path)
    problems = 3 * 55 * 9  # labels, pairs of folds, and strengths
    assert (37, problems) in strict_cupy.products


def test_a_model_on_the_device_exports_from_the_cpu(cupy, bundle_path, tmp_path):
    skipthought.export(skipthought.load(bundle_path, device="gpu"), tmp_path / "out")
    weights = [
        (path / "weights.safetensors").read_bytes() for path in (bundle_path, tmp_path / "out")
    ]
    assert weights[0] == weights[1]


def test_no_usable_gpu_is_an_error_and_never_the_cpu(cupy, bundle_path, monkeypatch):
    def no_driver(*_):
        raise RuntimeError("cudaErrorInsufficientDriver")

    cupy.ones = no_driver
    with pytest.raises(UserError, match="no GPU that CuPy can use .cudaErrorInsufficientDriver"):
        skipthought.load(bundle_path, device="gpu")
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(UserError, match="needs CuPy"):
        skipthought.load(bundle_path, device="gpu")
