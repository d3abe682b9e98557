"""Corpus BLEU by sacrebleu, summed as the sentences come."""

from __future__ import annotations

from typing import Any

import numpy as np
import regex

from skipthought.base.errors import require_extra
from skipthought.text.tokens import UNSPACED_SCRIPTS

_CHUNK_SENTENCES = 2000
_UNSPACED = regex.compile(rf"[{UNSPACED_SCRIPTS}\p{{Tibetan}}]")
_HAN = regex.compile(r"\p{Han}")


class Bleu:
    def __init__(self, lowercase: bool) -> None:
        require_extra("BLEU", "bleu")
        from sacrebleu import BLEU

        self._make = lambda tokenize: BLEU(lowercase=lowercase, tokenize=tokenize, force=True)
        self._metric: Any = None
        self._waiting: list[tuple[str, str]] = []
        self._sums = np.zeros(10, np.int64)  # matches and totals of 1- to 4-grams; two lengths

    def add(self, text: str, reference: str) -> None:
        self._waiting.append((text, reference))
        if len(self._waiting) == _CHUNK_SENTENCES:
            self._count()

    def report(self) -> str:
        self._count()
        if not self._metric:
            return "There are no sentences, and so no BLEU."
        sums = self._sums.tolist()
        score = self._metric.compute_bleu(sums[:4], sums[4:8], *sums[8:], smooth_method="exp")
        return f"{score}  {self._metric.get_signature()}"

    def _count(self) -> None:
        if not self._waiting:
            return
        texts, references = map(list, zip(*self._waiting))
        if not self._metric:
            sample = "".join(references)
            unspaced = len(_UNSPACED.findall(sample))
            han = len(_HAN.findall(sample))
            by_script = "zh" if han > 0.95 * unspaced else "char"
            self._metric = self._make(by_script if unspaced > len(sample) / 5 else "13a")
        part = self._metric.corpus_score(texts, [references])
        self._sums += [*part.counts, *part.totals, part.sys_len, part.ref_len]
        self._waiting.clear()
