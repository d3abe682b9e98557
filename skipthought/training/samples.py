"""The first dev sentences with what the decoders write for them, as lines for the log."""

from __future__ import annotations

import numpy as np

from skipthought.estimator.plan import Plan
from skipthought.model.api import Model


def decoded_samples(model: Model, plan: Plan, losses: np.ndarray) -> list[str]:
    """`losses` is [sentences, decoders], of the true neighbours."""
    corpus = plan.corpus
    rows, _ = corpus.dev.locate(plan.dev_numbers()[: len(losses)])
    # A young decoder's likeliest sentence is mostly unknown words, and one phrase over and over.
    rules = {"no_unknown": True, "no_repeat_ngram": 2, "max_length": plan.config.data.max_length}
    lines = []
    for ids, source_losses in zip(plan.source_ids(rows), losses):
        source = corpus.tokenizer.detokenize(corpus.vocabulary.spell(ids))
        lines.append(f"  {source}")
        for direction, loss in zip(plan.architecture.decoders, source_losses):
            if not loss:  # its document has no such neighbour
                continue
            side = "output:" if corpus.targets else f"{direction}:"
            for found in model.generate([source], direction=direction, **rules)[0]:
                lines.append(f"    {side:9} {found.text}  [loss on the true one: {loss:.2f}]")
    return lines
