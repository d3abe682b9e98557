"""Texts of three classes. Each class has 40 words of its own, and all share 30 others."""

import numpy as np

from tests.word_channel.test_word_channel import made_up_words

WORDS = made_up_words(190, seed=11)
NAMES = ["ant", "bee", "cow"]
OWN = dict(zip([*NAMES, "other"], (WORDS[start : start + 40] for start in range(0, 160, 40))))
SHARED = WORDS[160:]
SETTINGS = {"model.word_share": 1, "embedding.size": 64}


def text_of(names, random):
    words = [word for name in names for word in random.choice(OWN[name], 3, replace=False)]
    return " ".join(random.permutation([*words, *random.choice(SHARED, 3)]))


def rows(count, seed, names=NAMES):
    random = np.random.RandomState(seed)
    labels = [names[at % len(names)] for at in range(count)]
    return [(text_of([label], random), label) for label in labels]


def with_few_labels(count, labelled):
    return [
        (text, label if at < labelled else "") for at, (text, label) in enumerate(rows(count, 0))
    ]
