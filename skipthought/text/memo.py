"""Most of any text is a few thousand words, over and over."""

from __future__ import annotations

from typing import Callable, Dict, TypeVar

Result = TypeVar("Result")

_COMMON_LENGTH = 40  # only shorter stretches of text are worth remembering
_MOST_WORDS = 1 << 17


class Memo(Dict[str, Result]):
    """What a function gives for each word. Looking one up is much quicker than in an lru_cache."""

    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Result:
        result = self._function(word)
        if len(self) >= _MOST_WORDS:
            self.clear()
        if len(word) < _COMMON_LENGTH:
            self[word] = result
        return result
