"""Test scores that others have published, for scale. Each is the task's main metric, × 100."""

_TASKS = (
    "SICKRelatedness",
    "MRPC",
    "MR",
    "CR",
    "SUBJ",
    "MPQA",
    "TREC",
    "MeanOfFive",
    "STSBenchmark",
)
_ROWS = {
    "uni-skip (Kiros et al. 2015)": (84.8, 73.0, 75.5, 79.3, 92.1, 86.9, 91.4, 85.0),
    "combine-skip (Kiros et al. 2015)": (85.8, 73.0, 76.5, 80.1, 93.6, 87.1, 92.2, 85.9),
    "MC-QT (Logeswaran and Lee 2018)": (86.8, 76.9, 80.4, 85.2, 93.9, 89.4, 92.8, 88.3),
    "Mean of GloVe vectors": (80.0, 72.1, 78.7, 78.5, 91.6, 87.6, 83.6, 84.0, 58.0),
}
PUBLISHED = {name: dict(zip(_TASKS, scores)) for name, scores in _ROWS.items()}
PUBLISHED["all-MiniLM-L6-v2"] = {"STSBenchmark": 82.0}
