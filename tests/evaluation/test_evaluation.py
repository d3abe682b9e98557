import json
import re
from functools import partial

import numpy as np
import pytest

import skipthought
from skipthought import UserError
from skipthought.evaluation.comparison import compare, ranking_lines
from skipthought.evaluation.metrics import share_right
from skipthought.evaluation.senteval import standard_tasks
from skipthought.evaluation.verdict import Entry, choice, ranking, ranking_table
from skipthought.model.api import Model
from tests import toy

GOOD = "the cat sat"
BAD = 'on a " mat'


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@pytest.fixture
def senteval(tmp_path):
    """Every standard task, with the oddities of the published files. Each is easy."""
    files = {}
    for name in ["MR/rt-polarity", "CR/custrev", "MPQA/mpqa"]:
        files.update({f"{name}.pos": f"{GOOD}\n" * 12, f"{name}.neg": f"{BAD}\n" * 11 + "\n"})
    files.update({"SUBJ/subj.subjective": f"{GOOD}\n" * 12, "SUBJ/subj.objective": f"{BAD}\n" * 12})
    for name in ["train_5500", "TREC_10"]:
        rows = f"HUM:ind {GOOD}\nHUM:gr {GOOD}\nLOC:city café ?\n" * 6
        files[f"TREC/{name}.label"] = rows.encode("latin-1")
    for split in ["train", "dev", "test"]:
        files[f"SST/binary/sentiment-{split}"] = f"{GOOD} \t1\n{BAD} \t0\n" * 6
        files[f"SST/fine/sentiment-{split}"] = f"4 {GOOD}\n0 {BAD}\n2 café\n" * 6
        rows = f'1\t1\t2\t"{GOOD}\t"{GOOD}\n0\t3\t4\t{GOOD}\t{BAD}\n' * 6
        files[f"MRPC/msr_paraphrase_{split}.txt"] = "\ufeffQuality\t#1\t#2\ta\tb\n" + rows
        rows = f"g\tf\ty\t1\t5.0\t{GOOD}\t{GOOD}\tsource\tsource\ng\tf\ty\t2\t0.2\t{GOOD}\t{BAD}\n"
        files[f"STS/STSBenchmark/sts-{split}.csv"] = rows * 6
    for split in ["train", "trial", "test_annotated"]:
        rows = f"1\t{GOOD}\t{GOOD}\t4.6\tENTAILMENT\r\n2\t{GOOD}\t{BAD}\t1\tNEUTRAL\r\n" * 6
        files[f"SICK/SICK_{split}.txt"] = "pair_ID\tA\tB\tscore\tjudgment\r\n" + rows
    for year in range(12, 17):
        files[f"STS/STS{year}-en-test/STS.gs.a.txt"] = "\n4.5\n1\n"
        files[f"STS/STS{year}-en-test/STS.input.a.txt"] = f"x\ty\n{GOOD}\t{GOOD}\n{GOOD}\t{BAD}\n"
    return write(tmp_path / "tasks", files)


def test_the_standard_files_are_read_as_published(senteval):
    tasks = {name: read(False) for name, read in standard_tasks(senteval).items()}
    assert len(tasks["CR"].test.gold) == 24  # with the blank row
    assert tasks["TREC"].train.texts[2] == ("café ?",)
    assert set(tasks["TREC"].train.gold) == {"HUM", "LOC"}
    assert tasks["MRPC"].test.texts[0] == (f'"{GOOD}', f'"{GOOD}')
    assert tasks["STS16"].test.texts == [(GOOD, GOOD), (GOOD, BAD)]


def test_every_task_is_scored_the_same_twice(bundle_path, senteval):
    results = skipthought.evaluate(bundle_path, senteval, controls=False)
    assert len(results["model"]) == 17
    assert all(next(iter(scores.values())) > 95 for scores in results["model"].values())
    assert results == skipthought.evaluate(bundle_path, senteval, controls=False)


def test_the_dev_split_opens_no_test_file(bundle_path, senteval):
    for pattern in ["*test*", "TREC_10*", "*.pos", "STS.*"]:
        for file in filter(lambda path: path.is_file(), senteval.rglob(pattern)):
            file.unlink()
    results = skipthought.evaluate(bundle_path, senteval, controls=False, split="dev")
    assert (
        " ".join(results["model"]) == "TREC SST2 SST5 SICKRelatedness SICKEntailment STSBenchmark"
    )


def test_the_command_writes_a_report_in_which_text_stays_text(bundle_path, tmp_path):
    rows = "".join(f"<script>cat {i}</script>,a\n=mat {i},b\n" for i in range(6))
    write(tmp_path, {"tasks/<b>mine.csv": rows, "tasks/other.csv": "not a task"})
    options = ["--tasks", tmp_path / "tasks", "--output", tmp_path / "out", "--only", "<b>mine"]
    printed = toy.run_command("evaluate", bundle_path, *options, check=True).stdout
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert results["controls"]["tfidf"] == {"<b>mine": {"accuracy": 100}}
    assert set(results["controls"]) == {"word_mean", "whitened_sif", "tfidf", "untrained"}
    assert "TF-IDF" in printed and results["verdict"][0] in printed
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "&lt;script&gt;cat" in page
    assert not re.search(r'<script>cat|<b>|(src|href)="(?!data:|#)', page)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"tasks": None}, "take a run folder, and not its bundle"),
        ({"tasks": "nowhere"}, "nowhere does not exist"),
        ({"only": "MR,QQP"}, "no task 'QQP'"),
        ({"only": "MR", "split": "dev"}, "no dev split of MR"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(bundle_path, senteval, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        skipthought.evaluate(
            bundle_path, **{"tasks": senteval, "output": tmp_path / "out", **options}
        )
    assert not (tmp_path / "out").exists()


def test_the_word_mean_control_uses_the_initial_vectors():
    bundle = toy.random_bundle()
    expected = bundle.tensors["word_vectors"][
        bundle.lexicon.vocabulary.ids(["cat", "cat", "sat"])
    ].mean(0)
    (mean,) = toy.controls(Model(bundle))["word_mean"](["cat cat sat"])
    np.testing.assert_allclose(mean, expected, atol=1e-6)


@pytest.mark.parametrize(
    "right, words",
    [(700, "beats every control on A"), (501, "within the noise"), (300, "worse than untrained")],
)
def test_the_verdict_follows_the_interval(right, words):
    def outcome(count):
        return {"A": share_right(np.arange(1000) < count)}

    verdict = " ".join(compare(outcome(right), {"untrained": outcome(500)})["verdict"])
    assert words in verdict and ("Try more text" in verdict) == (right == 300)


@pytest.mark.parametrize(
    "right, order, verdict",
    [
        ((600, 500, 700), "cab", "Use c: it scores higher than a, by 10.0."),
        ((700, 699, 500), "abc", "Use b: a and b are level in their scores, and it encodes 3.0 t"),
        ((699, 500, 700), "cab", "Use any of c and a: their scores are level."),
    ],
)
def test_several_models_get_one_ranking_and_one_verdict(right, order, verdict):
    entries = []
    for name, count, seconds, size in zip("abc", right, (3, 1, 3), (64, 64, 128)):
        provenance = {"step": 9, "settings": {"seed": 1, "model.hidden_size": size}}
        runtime = skipthought.Model(toy.random_bundle().changed(provenance=provenance)).runtime
        entries.append(Entry(name, runtime, {"A": share_right(np.arange(1000) < count)}, seconds))
    rows = ranking(entries)
    header, *table = ranking_table(rows)
    assert "".join(row[1] for row in table) == order and choice(rows).startswith(verdict)
    assert header[-3:] == ["Steps", "Encoding", "model.hidden_size"]
    assert table[order.index("c")][-3:] == ["9", "3.0 s", "128"]


def test_models_that_differ_in_many_settings_are_printed_as_columns():
    entries = []
    for name, value in [("worse", 1), ("better", 2)]:
        settings = {f"mine.setting_{number}": value for number in range(12)}
        bundle = toy.random_bundle().changed(provenance={"settings": settings})
        outcomes = {"A": share_right(np.arange(100) < 40 * value)}
        entries.append(Entry(name, skipthought.Model(bundle).runtime, outcomes, 1))
    lines = list(map(str.split, ranking_lines(ranking(entries))))
    assert ["Model", "better", "worse"] in lines and ["mine.setting_11", "2", "1"] in lines


def test_thought_only_scores_the_encoders_raw_vector(bundle_path, tmp_path):
    random = np.random.RandomState(0)
    pairs = [[" ".join(random.choice(toy.WORDS[:6], 4)) for _ in "ab"] for _ in range(40)]
    encode = partial(skipthought.load(bundle_path).encode, normalize_embeddings=True)
    cosines = [np.dot(*encode(pair, thought_only=True)) for pair in pairs]
    rows = [f"{a},{b},{cosine:.6f}" for (a, b), cosine in zip(pairs, cosines)]
    (tmp_path / "own.csv").write_text("\n".join(["text1,text2,score", *rows]))
    raw, whole = (
        skipthought.evaluate(bundle_path, tmp_path / "own.csv", thought_only=is_raw)
        for is_raw in (True, False)
    )
    assert raw["model"]["own"]["spearman"] > 99.9 > whole["model"]["own"]["spearman"]
    assert raw["controls"]["untrained"] != whole["controls"]["untrained"]
    with pytest.raises(UserError, match="needs a model with a network"):
        words = skipthought.load(toy.ROOT / "tests" / "stored" / "format-2" / "search-run")
        skipthought.evaluate(words, tmp_path / "own.csv", thought_only=True)


def test_the_verdict_leaves_out_a_task_with_too_few_examples():
    def outcomes(share):
        return {
            "Many": share_right(np.arange(1000) < 1000 * share),
            "Few": share_right(np.arange(4) < 4 * share),
        }

    rivals = {name: outcomes(0.25) for name in ("untrained", "bm25")}
    verdict = " ".join(compare(outcomes(1), rivals, hybrid=outcomes(1))["verdict"])
    assert "The model beats every control on Many." in verdict
    assert "Hybrid search beats BM25 on Many" in verdict and "Few" not in verdict


def test_one_bad_standard_file_loses_no_other_task(bundle_path, senteval, tmp_path):
    (senteval / "SICK" / "SICK_train.txt").write_text("header\ncut off")
    (senteval / "MR" / "rt-polarity.pos").write_text("")
    options = ["--tasks", senteval, "--output", tmp_path / "out", "--only", "MR,CR,SICK"]
    result = toy.run_command("evaluate", bundle_path, *options, "--no-controls")
    assert result.returncode == 2 and "SICK_train.txt, line 2" in result.stderr
    assert list(json.loads((tmp_path / "out" / "results.json").read_text())["model"]) == ["CR"]
