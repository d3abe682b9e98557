"""A pretrained encoder, kept as a channel, and how it reads a text."""

from __future__ import annotations

from typing import Any, NamedTuple, Union

import numpy as np

from skipthought.network.channels import Channel
from skipthought.network.weights import Source, Tensor, weight_count
from skipthought.teachers.bert import TeacherShape, Transformer
from skipthought.teachers.external import ExternalEncoder, ExternalShape
from skipthought.text.subwords import special_and_text_ids

_CHARACTERS_A_TOKEN = 100  # more than any token has, so the rest of a text need not be tokenised
DOCUMENT_PROMPTS = ("document", "passage", "corpus")
TEACHER_TOKENIZER = "teacher-tokenizer.json"
_TASKS = {"query": "query", **dict.fromkeys(DOCUMENT_PROMPTS, "document")}

AnyTeacherShape = Union[TeacherShape, ExternalShape]


class TeacherTokenizer(NamedTuple):
    definition: str  # the content of a tokenizer.json
    max_tokens: int
    lowercase: bool
    prompts: dict[str, str]  # by their names; the one named "" is the default

    def ids(self, text: str) -> list[int]:
        """With the special tokens."""
        text = text.strip()[: self.max_tokens * _CHARACTERS_A_TOKEN]
        row = special_and_text_ids(self.definition, text.lower() if self.lowercase else text)
        return row if len(row) <= self.max_tokens else row[: self.max_tokens - 1] + row[-1:]

    def prompt(self, name: str | None) -> str:
        names = [name or "", *(DOCUMENT_PROMPTS if name in DOCUMENT_PROMPTS else ())]
        found = (self.prompts[each] for each in names if each in self.prompts)
        return next(found, self.prompts.get("", ""))


class TeacherChannel(Channel):
    name = entry = "teacher"

    def __init__(self, entry: AnyTeacherShape, source: Source) -> None:
        self.size = entry.size
        self._encoder: Transformer | ExternalEncoder
        if isinstance(entry, TeacherShape):
            self._encoder = Transformer(entry, source)
        else:
            self._encoder = ExternalEncoder(entry, source)

    def vectors(self, ops: Any, texts: Any) -> Tensor:
        """It takes only `ArrayOps` and `ArrayTexts`, so no graph is exported with a teacher."""
        tokenizer, given, prompt_name = texts.for_teacher
        prompt = tokenizer.prompt(prompt_name)
        distinct = [text for text in dict.fromkeys(given) if text.strip()]
        vectors = ops.xp.zeros((len(distinct) + 1, self.size), np.float32)  # the last is for blanks
        ids = (tokenizer.ids(prompt + text) for text in distinct)
        if isinstance(self._encoder, Transformer):
            prompt_length = len(tokenizer.ids(prompt)) - 1 if prompt else 0
            vectors[:-1] = self._encoder.vectors(list(ids), prompt_length, ops.is_quantized)
        elif distinct:
            task = _TASKS.get(prompt_name)
            found = self._encoder.vectors(distinct, map(len, ids), prompt, task, ops.is_quantized)
            vectors[:-1] = ops.xp.asarray(found)
        rows = {text: row for row, text in enumerate(distinct)}
        places = [rows.get(text, len(distinct)) for text in given]
        return ops.normalize(vectors[ops.xp.asarray(places, np.int64)])

    @staticmethod
    def text_files(entry: AnyTeacherShape) -> dict[str, int | None]:
        return {TEACHER_TOKENIZER: None}

    @staticmethod
    def parameter_count(entry: AnyTeacherShape) -> int:
        if isinstance(entry, ExternalShape):
            return entry.parameters
        return weight_count(lambda source: Transformer(entry, source))
