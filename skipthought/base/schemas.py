"""What the checked settings and the stored JSON files have in common."""

from typing import Any, Collection

from pydantic import AfterValidator, BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())


class FrozenSection(Section):
    model_config = ConfigDict(frozen=True)


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def one_of(choices: Collection[str]) -> AfterValidator:
    """Accepts the keys of a dictionary, so that a new entry there needs no edit in a schema."""

    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"it should be one of {', '.join(choices)}")
        return name

    return AfterValidator(check)
