"""A pretrained encoder, kept as a channel, and how it reads a text."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from skipthought.network.channels import Channel
from skipthought.network.weights import Source, Tensor, weight_count
from skipthought.teachers.bert import Subwords, TeacherShape, Transformer
from skipthought.text.subwords import special_and_text_ids

_CHARACTERS_A_TOKEN = 100  # more than any token has, so the rest of a text need not be tokenised
DOCUMENT_PROMPTS = ("document", "passage", "corpus")
TEACHER_TOKENIZER = "teacher-tokenizer.json"


class TeacherTokenizer(NamedTuple):
    definition: str  # the content of a tokenizer.json
    max_tokens: int
    lowercase: bool
    prompts: dict[str, str]  # by their names; the one named "" is the default

    def subwords(self, texts: Sequence[str], prompt_name: str | None = None) -> Subwords:
        prompt = self._prompt(prompt_name)
        numbers: dict[str, int] = {}
        places = [numbers.setdefault(text, len(numbers)) for text in texts]
        rows = [self.ids(prompt + text) if text.strip() else [] for text in numbers]
        return Subwords(rows, places, len(self.ids(prompt)) - 1 if prompt else 0)

    def ids(self, text: str) -> list[int]:
        """With the special tokens."""
        text = text.strip()[: self.max_tokens * _CHARACTERS_A_TOKEN]
        row = special_and_text_ids(self.definition, text.lower() if self.lowercase else text)
        return row if len(row) <= self.max_tokens else row[: self.max_tokens - 1] + row[-1:]

    def _prompt(self, name: str | None) -> str:
        names = [name or "", *(DOCUMENT_PROMPTS if name in DOCUMENT_PROMPTS else ())]
        found = (self.prompts[each] for each in names if each in self.prompts)
        return next(found, self.prompts.get("", ""))


class TeacherChannel(Channel):
    name = entry = "teacher"

    def __init__(self, entry: TeacherShape, source: Source) -> None:
        self.size = entry.size
        self.transformer = Transformer(entry, source)

    def vectors(self, ops: Any, texts: Any) -> Tensor:
        """It takes only `ArrayOps` and `ArrayTexts`, so no graph is exported with a teacher."""
        return ops.normalize(self.transformer.vectors(texts.subwords, ops.is_quantized))

    @staticmethod
    def text_files(entry: TeacherShape) -> dict[str, int | None]:
        return {TEACHER_TOKENIZER: None}

    @staticmethod
    def parameter_count(entry: TeacherShape) -> int:
        return weight_count(lambda source: Transformer(entry, source))
