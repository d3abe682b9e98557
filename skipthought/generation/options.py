"""The options of `generate`: their ranges, and which search each applies to."""

from typing import Any, Callable, Iterable, List, Optional

from pydantic import BeforeValidator, Field, ValidationError
from typing_extensions import Annotated, Literal

from skipthought.base.errors import UserError
from skipthought.base.schemas import Section, as_list
from skipthought.config.parsing import explain
from skipthought.text.vocab import MAX_TOKENS

# A source's index and the tokens so far, to the tokens that may follow; or None for any.
AllowedTokens = Callable[[int, List[str]], Optional[Iterable[str]]]

_ONLY_FOR = {
    "beam_size": ["beam"],
    "phrases": ["beam"],
    "n_best": ["beam", "best-first"],
    "length_penalty": ["beam", "best-first"],
    "max_expansions": ["best-first"],
    **{name: ["sample"] for name in ("samples", "temperature", "top_k", "top_p", "seed")},
}
_IN_TENSORFLOW = {"engine", "method", "direction", "beam_size", "n_best", "max_length"}


class Options(Section):
    method: Literal["greedy", "beam", "best-first", "sample"] = "greedy"
    direction: Literal["next", "previous"] = "next"
    engine: Literal["numpy", "tensorflow"] = "numpy"
    story: Optional[int] = Field(default=None, ge=1, le=1000)

    n_best: int = Field(default=1, ge=1, le=1000)
    beam_size: int = Field(default=5, ge=1, le=1000)
    length_penalty: float = Field(default=0, ge=-10, le=10)
    max_expansions: int = Field(default=500, ge=1, le=10_000)
    samples: int = Field(default=1, ge=1, le=10_000)
    temperature: float = Field(default=1, gt=0)
    top_k: Optional[int] = Field(default=None, ge=1)
    top_p: float = Field(default=1, gt=0, le=1)
    seed: Optional[int] = Field(default=None, ge=0)

    min_length: int = Field(default=0, ge=0)
    max_length: int = Field(default=50, ge=1, le=MAX_TOKENS)
    repetition_penalty: float = Field(default=1, ge=1)
    no_repeat_ngram: Optional[int] = Field(default=None, ge=1)
    no_unknown: bool = False
    prefix: str = ""
    phrases: Annotated[List[str], BeforeValidator(as_list)] = Field(default=[], max_length=100)
    allowed_tokens: Optional[AllowedTokens] = None

    @property
    def width(self) -> int:
        """About how many hypotheses' worth of memory one source takes."""
        widths = {"beam": self.beam_size, "best-first": self.max_expansions // 50 + 1}
        return widths.get(self.method, self.samples)


def checked_options(**given: Any) -> Options:
    """None stands for an option that was not given."""
    given = {name: value for name, value in given.items() if value is not None}
    try:
        options = Options(**given)
    except ValidationError as error:
        raise UserError(explain(error, depth=1)) from None
    if options.n_best == 1:  # every search gives at least its best
        given.pop("n_best", None)
    for name in given:
        if options.method not in _ONLY_FOR.get(name, [options.method]):
            wants_samples = name == "n_best" and options.method == "sample"
            hint = " For several samples, set samples." if wants_samples else ""
            raise UserError(
                f"{name} applies only when the method is {' or '.join(_ONLY_FOR[name])}.{hint}"
            )
        if options.engine == "tensorflow" and name not in _IN_TENSORFLOW:
            raise UserError(f"{name} applies only when the engine is numpy.")
    if options.engine == "tensorflow" and options.method not in ("greedy", "beam"):
        raise UserError(f"The method {options.method} needs the numpy engine.")
    if "beam_size" not in given:
        options.beam_size = max(options.beam_size, options.n_best)
    if options.n_best > options.beam_size:
        raise UserError(f"n_best cannot be more than beam_size ({options.beam_size}).")
    if options.min_length > options.max_length:
        raise UserError(f"min_length cannot be more than max_length ({options.max_length}).")
    if options.story and max(options.n_best, options.samples) > 1:
        raise UserError("A story takes one sentence at a time. Leave out n_best and samples.")
    return options
