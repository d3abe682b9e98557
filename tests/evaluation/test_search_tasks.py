import json

import numpy as np
import pytest
import pytrec_eval

import skipthought
from skipthought import Model, UserError
from skipthought.evaluation.controls import by_bm25
from skipthought.evaluation.search_tasks import SearchTask, judge_ranking, search_tasks
from tests import toy
from tests.evaluation.test_evaluation import write

DOCUMENTS = {
    "1": "The cats sat.",
    "2": "Zebras juggle.",
    "3": "Zebras juggle daily.",
    "4": "A mat.",
}


def jsonl(texts):
    return "\n".join(json.dumps({"_id": key, "text": text}) for key, text in texts.items())


BEIR = {
    "zoo/corpus.jsonl": jsonl(DOCUMENTS),
    # The first shares its id with another document by chance. The second is a document.
    "zoo/queries.jsonl": jsonl({"1": "cat", "2": "Zebras juggle."}),
    "zoo/qrels/test.tsv": "query-id\tcorpus-id\tscore\n1\t1\t1\n2\t3\t2\n2\t4\t0\n",
}


def test_the_metrics_are_those_of_trec_eval():
    random = np.random.RandomState(0)
    scores = random.rand(30, 300)
    gains = [
        {int(d): int(random.randint(1, 4)) for d in random.randint(-2, 300, 25)} for _ in scores
    ]
    ours = judge_ranking(SearchTask("", [""] * 300, [""] * 30, gains), scores.__getitem__).scores
    judged = {str(q): {str(d): gain for d, gain in each.items()} for q, each in enumerate(gains)}
    for name, measure, depth in [
        ("ndcg@10", "ndcg_cut_10", 300),
        ("recall@100", "recall_100", 300),
        ("mrr@10", "recip_rank", 10),
    ]:
        run = {
            str(query): {str(d): float(row[d]) for d in np.argsort(-row)[:depth]}
            for query, row in enumerate(scores)
        }
        theirs = pytrec_eval.RelevanceEvaluator(judged, {measure}).evaluate(run).values()
        assert ours[name] == pytest.approx(100 * np.mean([each[measure] for each in theirs]))


def test_ties_count_as_chance():
    task = SearchTask("", [""] * 1000, [""] * 10, [{query: 1} for query in range(10)])
    assert judge_ranking(task, lambda _: np.zeros((10, 1000))).main < 10


def test_bm25_follows_its_formula_on_stems():
    task = SearchTask("", ["flying flies flying", "cats run", "running cats sleep"], ["runs"], [])
    lengths = np.array([3, 2, 3])
    expected = (
        np.log(1 + 1.5 / 2.5)
        * np.array([0, 1, 1])
        / (1 + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))
    )
    np.testing.assert_allclose(
        by_bm25(task.documents, task.queries)(slice(1))[0], expected, rtol=1e-5
    )


def test_a_beir_folder_is_scored_beside_bm25_and_a_document_does_not_find_itself(tmp_path):
    model = Model(toy.random_bundle(terms=["cats"], word_share=1))
    results = skipthought.evaluate(model, write(tmp_path, BEIR), tmp_path / "out")
    assert results["controls"]["bm25"]["zoo"] == {"ndcg@10": 100, "recall@100": 100, "mrr@10": 100}
    assert len(results["differences"]["bm25"]["zoo"]["interval"]) == 2
    assert results == skipthought.evaluate(model, tmp_path / "zoo")


@pytest.mark.parametrize(
    "documents",
    [
        {"documents.csv": "id,text\na.txt,The cats sat.\nb/c.txt,A mat.\n"},
        {"documents/a.txt": "The cats sat.", "documents/b/c.txt": "A mat."},
    ],
)
def test_a_table_of_queries_takes_the_documents_beside_it(tmp_path, documents):
    write(
        tmp_path,
        {"mine.csv": "Query;Relevant_ID\ncat;a.txt\nthings;a.txt\nthings;b/c.txt\n", **documents},
    )
    task = search_tasks(tmp_path, "utf-8")[0]["mine"](False)
    assert task[1:4] == (["The cats sat.", "A mat."], ["cat", "things"], [{0: 1}, {0: 1, 1: 1}])


@pytest.mark.parametrize(
    "files, message",
    [
        ({"q.csv": "query,id\ncat,1\n"}, "documents are not beside it"),
        ({"q.csv": "query,id\ncat,9\n", "docs.jsonl": jsonl(DOCUMENTS)}, "ids are such as 1, 2, 3"),
        ({**BEIR, "zoo/corpus.csv": "id,text\n1,a"}, "both corpus.csv and corpus.jsonl"),
        (
            {**BEIR, "zoo/queries.jsonl": jsonl({"1": "a"}) + "\n" + jsonl({"1": "b"})},
            "two queries",
        ),
        ({**BEIR, "zoo/qrels/test.tsv": "1\t1\t1\n"}, "It needs query-id and corpus-id and score"),
        ({"Passages.csv": "query,id\ncat,1\n", "docs.jsonl": jsonl(DOCUMENTS)}, "built-in check"),
        (
            {"q.csv": "id,query,doc\n1,cat,1\n", "docs.jsonl": jsonl(DOCUMENTS)},
            "are id, query, doc",
        ),
        (
            {"q.csv": "id,query,best\n1,cat,4\n2,gnu,3\n", "docs.jsonl": jsonl(DOCUMENTS)},
            "are id, query, best",
        ),
        (
            {"q.csv": "query,id\ncat,1\n", "docs.jsonl": '{"id": NaN, "text": "a"}'},
            "cannot be an id",
        ),
        ({**BEIR, "zoo/queries.jsonl": jsonl({"1": "cat"})}, "names the query '2'"),
    ],
)
def test_a_mistake_in_a_search_task_is_named(bundle_path, tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        skipthought.evaluate(bundle_path, write(tmp_path / "tasks", files))


def test_another_model_and_the_hybrid_get_columns_of_their_own(bundle_path, tmp_path):
    skipthought.export(Model(toy.random_bundle(terms=["cats"], word_share=1)), tmp_path / "mine")
    options = ["--tasks", write(tmp_path / "tasks", BEIR), "--output", tmp_path / "out"]
    printed = toy.run_command(
        "evaluate", tmp_path / "mine", "--against", bundle_path, *options
    ).stdout
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    alone = skipthought.evaluate(bundle_path, tmp_path / "tasks", controls=False)
    assert results["controls"][str(bundle_path)] == alone["model"]
    assert results["search"]["zoo"]["recall@100"] == 100 and "Hybrid" in printed
    assert str(bundle_path) in printed and "too few examples to choose" in printed


def test_a_flag_an_own_id_or_a_zero_score_does_not_change_the_answers():
    readers, _ = search_tasks(toy.ROOT / "tests" / "cases" / "search-tasks", "utf-8")
    assert len(readers) == 4
    for read in readers.values():
        assert read(False).gains == [{place: 1} for place in range(6)]
