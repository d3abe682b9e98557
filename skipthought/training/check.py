"""The checks that end training: do the decoders use the vector, and did training improve it?"""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from skipthought.base.console import log
from skipthought.base.devices import Device
from skipthought.estimator.plan import Plan
from skipthought.evaluation.api import evaluate
from skipthought.evaluation.comparison import as_text
from skipthought.evaluation.discovery import run_checks
from skipthought.evaluation.recording import with_latest_scores
from skipthought.evaluation.verdict import TRANSLATION_ADVICE
from skipthought.generation.decoders import target_log_probs
from skipthought.model.api import Model
from skipthought.model.member import Member
from skipthought.model.runtime import load_runtime
from skipthought.model.storage.run import Run
from skipthought.model.storage.saving import save_bundles
from skipthought.text.vocab import END

_SENTENCES = 200  # the same ones are scored both ways, so few give a steady ratio


def log_checks(
    run: Run, plan: Plan | None, device: Device, shows_scores: bool = True
) -> dict[str, Any] | None:
    """Returns the results, if the run has any checks. `plan` is the network's, if there is one."""
    runtime = load_runtime(run.path, device)
    (member,) = runtime.members
    provenance = member.manifest.provenance
    if plan and member.decoders:
        ratio = _perplexity(member, plan, is_shuffled=True) / _perplexity(member, plan)
        log.info(
            f"Dev perplexity: {provenance['dev_perplexity']:.1f}. Decoding from another sentence's "
            f"vector makes it {ratio:.2f} times as high"
        )
    if "passage_check" in provenance:
        log.info(
            "Chose a word share of {share:g}. On held-out passages it scores {both}; the word "
            "channel alone scores {words}, and the thought channel alone {thought}".format(
                **{"share": 1 - member.manifest.channels["thought"], **provenance["passage_check"]}
            )
        )
    translates = bool(plan and plan.config.has_pairs and member.decoders)
    results = None
    if run_checks(runtime):
        results = evaluate(Model.running(runtime), output=run.evaluation)
        scored = with_latest_scores(runtime)
        if scored != runtime.bundles:
            save_bundles(scored, run.model)
        if shows_scores and not translates:  # they are of the vectors, which it is not for
            log.info(as_text(results))
    if translates:
        log.info(TRANSLATION_ADVICE)
    return results


def _perplexity(member: Member, plan: Plan, is_shuffled: bool = False) -> float:
    """Of some dev sentences' neighbours. If shuffled, each is decoded from another's vector."""
    corpus = plan.corpus
    max_length = plan.config.data.max_length
    numbers = plan.dev_numbers()
    rows, documents = corpus.dev.locate(numbers[:: math.ceil(len(numbers) / _SENTENCES)])
    encoded = corpus.sentences.each(np.roll(rows, len(rows) // 2 if is_shuffled else 0), max_length)
    first, end = corpus.dev.spans[documents].T
    log_probs: list[float] = []
    for direction in member.decoders:
        step = 0 if corpus.targets else {"previous": -1, "next": 1}[direction]
        wanted = np.where(end - first > 1, rows + step, rows)  # a lone sentence is its own target
        present = (wanted >= first) & (wanted < end)
        sources = [ids.tolist() for ids in itertools.compress(encoded, present)]
        targets = [
            [*ids, END] if len(ids) <= max_length else ids[:max_length].tolist()
            for ids in corpus.decoded.sentences.each(wanted[present], max_length + 1)
        ]
        for scored in target_log_probs([member], direction, [sources], targets):
            log_probs += scored
    return math.exp(-np.mean(log_probs))
