"""The sentence that a report opens with."""

import pytest

from skipthought.evaluation.report import _headline

AHEAD, LEVEL, BEHIND = ({"interval": ends} for ends in ([1, 3], [-1, 1], [-3, -1]))


@pytest.mark.parametrize(
    "results, expected",
    [
        (
            {
                "model": {task: {"accuracy": 80} for task in ["MR", "CR", "TREC", "MeanOfFive"]},
                "differences": {
                    "tfidf": {"MR": AHEAD, "CR": AHEAD, "TREC": AHEAD, "MeanOfFive": BEHIND},
                    "untrained": {"MR": AHEAD, "CR": AHEAD, "TREC": LEVEL},
                },
            },
            "Of 3 tasks, the model beats the best simple baseline on 2, is level with it on 1, "
            "and loses to it on none.",
        ),
        (
            {
                "model": {"faq": {"ndcg@10": 50}},
                "differences": {"bm25": {"faq": BEHIND}},
                "search": {"faq": {"ndcg@10": 61.24}},
                "search_over_bm25": {"faq": AHEAD},
            },
            "Out of 100, the model scores 61.2 on faq. It beats the best simple baseline.",
        ),
        (
            {"model": {"MR": {"accuracy": 78}, "Neighbors": {"accuracy": 7}}, "differences": {}},
            "Out of 100, the model scores 78.0 on MR, 7.0 at picking the sentence that comes next.",
        ),
    ],
    ids=["many tasks", "as an index ranks", "no controls"],
)
def test_the_headline_goes_by_the_strongest_baseline_of_each_task(results, expected):
    assert _headline(results) == expected
