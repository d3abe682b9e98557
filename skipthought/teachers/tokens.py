"""Texts as a pretrained encoder reads them: behind its prompt, and cut to its limit."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from skipthought.text.subwords import special_and_text_ids

_CHARACTERS_A_TOKEN = 100  # more than any token has, so the rest of a text need not be tokenised
DOCUMENT_PROMPTS = ("document", "passage", "corpus")


class Subwords(NamedTuple):
    rows: list[list[int]]  # of the distinct texts. A blank text's is empty
    places: list[int]  # each text's row
    prompt_length: int  # how many tokens of each row stand before its text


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
