"""A pretrained encoder, kept as a channel."""

from __future__ import annotations

from skipthought.network.channels import Channel
from skipthought.network.ops import Ops, Texts
from skipthought.network.weights import Source, Tensor, weight_count
from skipthought.teachers.bert import TeacherShape, Transformer

TEACHER_TOKENIZER = "teacher-tokenizer.json"


class TeacherChannel(Channel):
    name = entry = "teacher"

    def __init__(self, entry: TeacherShape, source: Source) -> None:
        self.size = entry.size
        self.transformer = Transformer(entry, source)

    def vectors(self, ops: Ops, texts: Texts) -> Tensor:
        return ops.normalize(ops.transform(self.transformer, texts.subwords))

    @staticmethod
    def text_files(entry: TeacherShape) -> dict[str, int | None]:
        return {TEACHER_TOKENIZER: None}

    @staticmethod
    def parameter_count(entry: TeacherShape) -> int:
        return weight_count(lambda source: Transformer(entry, source))
