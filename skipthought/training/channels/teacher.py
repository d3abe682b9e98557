"""`teacher.keep`: a pretrained encoder is kept as it is.

Centring or whitening its vectors on the corpus gained nothing.
"""

from __future__ import annotations

from skipthought.storage.bundle import Bundle
from skipthought.training.channels import Fitted

SHARE = 0.5  # on dev queries, the scores were flat from 0.4 to 0.6


def fit(teacher: Bundle) -> Fitted:
    shape = teacher.manifest.teacher
    assert shape
    facts = {"name": shape.name, "licence": shape.licence}
    return Fitted(teacher.tensors, {"teacher": shape}, teacher.files, {"teacher": facts})
