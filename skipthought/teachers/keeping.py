"""Reads a run's teacher. With `teacher.keep`, it is kept as it is.

Centring or whitening its vectors on the corpus gained nothing.
"""

from __future__ import annotations

from skipthought.config.schema import Config
from skipthought.model.storage.bundle import Bundle, Fitted
from skipthought.model.storage.loading import find_bundles
from skipthought.teachers.reading import kept_teacher, read_pretrained, with_prompts

SHARE = 0.5  # on dev queries, the scores were flat from 0.4 to 0.6


def read_teacher(config: Config) -> Bundle:
    source = config.teacher.model or ""
    prompts = dict(config.teacher.prompts or {})
    if config.distils and "query" in prompts:  # a student reads every text alike
        prompts[""] = prompts["query"]
    if source == config.train.start_from:
        (earlier,), _ = find_bundles(source)
        if earlier.manifest.teacher:
            return with_prompts(kept_teacher(earlier), prompts)
    return read_pretrained(source, "teacher.model", prompts)


def fit(teacher: Bundle) -> Fitted:
    shape = teacher.manifest.teacher
    assert shape
    facts = {"name": shape.name, "licence": shape.licence}
    return Fitted(teacher.tensors, {"teacher": shape}, teacher.files, {"teacher": facts})
