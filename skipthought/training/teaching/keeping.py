"""`teacher.keep`: the teacher as a channel beside the trained ones."""

from __future__ import annotations

from skipthought.storage.bundle import Bundle

# On dev queries, the scores were flat from 0.4 to 0.6. Centring or whitening the teacher's vectors
# on the corpus gained nothing.
TEACHER_SHARE = 0.5


def with_teacher(bundle: Bundle, teacher: Bundle | None) -> Bundle:
    if not teacher or not teacher.manifest.teacher:
        return bundle
    shape, own = teacher.manifest.teacher, bundle.manifest.channels
    shares = {name: share * (1 - TEACHER_SHARE) for name, share in own.items()}
    facts = {"name": shape.name, "licence": shape.licence}
    return bundle.changed(
        teacher.files,
        teacher.tensors,
        teacher=shape,
        channels={**shares, "teacher": TEACHER_SHARE},
        provenance={**bundle.manifest.provenance, "teacher": facts},
    )
