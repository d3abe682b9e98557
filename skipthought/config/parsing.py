"""YAML files, mappings and `--set` options to a checked Config.

All three become flat settings first: {"train.batch_size": "64"}. Scalars stay text until the
schema reads them, so `1e-3` is a number and a folder named `no` or `2024` is a path.
"""

from __future__ import annotations

import difflib
import glob
import os
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, Mapping

import yaml
from pydantic import ValidationError

from skipthought.base.errors import UserError
from skipthought.base.hub import HUB_PREFIX
from skipthought.base.reading import PathLike, whole_text
from skipthought.base.registry import PLUGIN_ADVICE
from skipthought.base.word_vectors import GENSIM_PREFIX
from skipthought.config.schema import (
    BUILT_IN_VECTORS,
    CORPORA,
    FILE_KEYS,
    KEYS,
    OBJECT_PREFIX,
    OPTIONAL_KEYS,
    Config,
    plugin_keys,
)
from skipthought.documents.given import as_path
from skipthought.text.tokenizers import BUILT_IN, SUBWORDS

Settings = Dict[str, Any]

MAX_CONFIG_CHARACTERS = 1_000_000
_SECTIONS = {key.split(".")[0] for key in KEYS if "." in key}
_PACKED = Path(__file__).with_name("recipes")  # a wheel holds a copy of a checkout's configs/
_RECIPES = _PACKED if _PACKED.is_dir() else Path(__file__).parents[2] / "configs"
_PROMPTS = "teacher.prompts"  # the one key whose value is a mapping
_EXTENDS = "extends"
_NULLS = ("", "~", "null", "Null", "NULL")


def read_layers(
    source: PathLike, folder: Path = Path(), extending: tuple[Path, ...] = ()
) -> tuple[Settings, Settings]:
    """The settings of a recipe, and those of the files that extend it. Either may be empty."""
    path, is_recipe = _find_config(source, folder)
    if path.resolve() in extending:
        raise UserError(f"{path} extends itself. Remove one `{_EXTENDS}` from the circle.")
    settings = read_settings(path)
    base = settings.pop(_EXTENDS, None)
    if isinstance(base, list):
        raise UserError(f"{path}: {_EXTENDS} takes one recipe or file.")
    recipe: Settings = {}
    file: Settings = {}
    if base:
        recipe, file = read_layers(base, path.parent, (*extending, path.resolve()))
    return ({**recipe, **settings}, file) if is_recipe else (recipe, {**file, **settings})


def _find_config(source: PathLike, folder: Path) -> tuple[Path, bool]:
    """A config's file, and whether it is a recipe. A file of that name outranks a recipe.

    A recipe's file, given by its path, is a file like any other.
    """
    path = folder / Path(source).expanduser()
    if source == "-" or (path.exists() and not path.is_dir()):
        return path, False
    recipes = {file.stem: file for file in sorted(_RECIPES.glob("*.yaml"))}
    if source in recipes:
        return recipes[str(source)], True
    raise UserError(
        f"The config {path} {'is a folder' if path.exists() else 'does not exist'}. Give a YAML "
        f"file, or one of the recipes: {', '.join(recipes)}."
    )


def read_settings(path: PathLike) -> Settings:
    refusal = f"{path} is over {MAX_CONFIG_CHARACTERS:,} characters: is it a config?"
    root = _compose(whole_text(path, "utf-8", None, MAX_CONFIG_CHARACTERS, refusal), str(path))
    settings: Settings = {}
    for key, node, place in _entries(root, "", str(path)) if root else ():
        if key in settings:
            raise UserError(f"{place}: {key} is set twice. Keep one.")
        read = _read_prompts if key == _PROMPTS else _read_value
        settings[key] = read(node, f"{place}: {key}")
    return _with_absolute_paths(settings, Path(path).absolute().parent)


def parse_assignments(assignments: Iterable[str]) -> Settings:
    """Read `--set key=value` options. The last one for a key counts."""
    settings: Settings = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UserError(f"--set {assignment}: write key=value, such as train.max_steps=100.")
        if key == _PROMPTS and text not in _NULLS:
            settings[key] = parse_prompts(text, f"--set {key}")
        elif text.startswith("[") and text.endswith("]"):
            values = _read_value(_compose(text, f"--set {key}"), f"--set {key}")
            settings[key] = list(map(as_path, values)) if key in CORPORA else values
        else:
            settings[key] = None if text in _NULLS else text
    return settings


def parse_prompts(text: str, option: str) -> Any:
    return _read_prompts(_compose(text, option), option)


def mapping_settings(mapping: Mapping[str, Any]) -> Settings:
    """Settings given in Python or by `--set`. Keys may be nested or dotted."""
    settings = flatten(mapping)
    for key in settings:
        _check_key(key, "")
    return _with_absolute_paths(settings, Path.cwd())


def flatten(mapping: Mapping[str, Any]) -> Settings:
    settings = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping) and (key in CORPORA or _is_section(key)):
            settings.update(flatten({f"{key}.{inner}": item for inner, item in value.items()}))
        else:
            settings[str(key)] = value
    return settings


def explain(error: ValidationError, depth: int) -> str:
    """The first problem, as one sentence. A key is `depth` names long, at most."""
    problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"][:depth]))
    if problem["type"] == "extra_forbidden":
        return f"There is no option {key}."
    if problem["type"] == "missing":
        return f"{key} is missing."
    reason = problem["msg"].replace("Value error, ", "").replace("Input should", "it should")
    is_one_key = key and key not in _SECTIONS
    subject = f"{key} cannot be {str(problem['input'])[:80]!r}: " if is_one_key else ""
    return f"{subject}{reason.rstrip('.')}."


def config_yaml(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(), sort_keys=False, allow_unicode=True)


def _compose(text: str, source: str) -> Any:
    """Parse to nodes only. Aliases are never expanded, so they cannot multiply."""
    try:
        return yaml.compose(text, yaml.BaseLoader)
    except RecursionError:
        raise UserError(f"{source} is nested too deeply to be a config.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{source}, line {mark.line + 1}" if mark else source
        reason = getattr(error, "problem", None) or str(error).splitlines()[0]
        advice = " Indent with spaces, not tabs." if "\\t" in reason else ""
        if "\xa0" in text:
            advice += " It holds a no-break space, which YAML does not take for a space."
        raise UserError(f"{place}: not valid YAML: {reason}.{advice}") from None


def _entries(node: yaml.Node, prefix: str, source: str) -> Iterator[tuple[str, yaml.Node, str]]:
    """Yield each setting under a node: its dotted key, its value, and where it stands."""
    if isinstance(node, yaml.ScalarNode) and node.value in _NULLS:
        return
    if not isinstance(node, yaml.MappingNode):
        raise UserError(
            f"{source}, line {node.start_mark.line + 1}: expected `key: value` lines"
            f"{' under ' + prefix[:-1] if prefix else ''}, with a space after each colon."
        )
    sections = set()
    for name, value in node.value:
        place = f"{source}, line {name.start_mark.line + 1}"
        key = prefix + (name.value if isinstance(name, yaml.ScalarNode) else "?")
        if key in sections:
            raise UserError(f"{place}: the section {key} appears twice. Merge the two.")
        if _is_section(key) or (key in CORPORA and isinstance(value, yaml.MappingNode)):
            sections.add(key)
            yield from _entries(value, f"{key}.", source)
        else:
            if key != _EXTENDS:
                _check_key(key, f"{place}: ")
            yield key, value, place


def _read_value(node: yaml.Node, place: str) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if node.style is None and node.value in _NULLS else node.value
    if isinstance(node, yaml.SequenceNode) and _are_scalars(node.value):
        return [item.value for item in node.value]
    raise UserError(f"{place} takes one value, or a plain list of values.")


def _read_prompts(node: Any, place: str) -> Any:
    if isinstance(node, yaml.ScalarNode) and node.value in (*_NULLS, "none"):
        return None
    if not isinstance(node, yaml.MappingNode) or not all(map(_are_scalars, node.value)):
        raise UserError(
            f'{place} should be written as {{query: "query: ", document: "passage: "}}.'
        )
    return {name.value: prompt.value for name, prompt in node.value}


def _are_scalars(nodes: Iterable[yaml.Node]) -> bool:
    return all(isinstance(node, yaml.ScalarNode) for node in nodes)


def _is_section(key: str) -> bool:
    if key in _SECTIONS or key in (*KEYS, _EXTENDS):
        return key in _SECTIONS
    return any(known.startswith(f"{key}.") for known in plugin_keys())


def _check_key(key: str, place: str) -> None:
    if key in KEYS or key in plugin_keys():
        return
    if key == _EXTENDS:
        raise UserError(
            f"{_EXTENDS} belongs in a YAML file. Name that recipe or file as the config."
        )
    keys = [*KEYS, *plugin_keys()]
    sections = {known.partition(".")[0] for known in keys if "." in known}
    name = key.rpartition(".")[2]
    guesses = [known for known in keys if known.rpartition(".")[2] == name]
    candidates = keys if "." in key else sections - {key}
    guesses += difflib.get_close_matches(key[:100], candidates, cutoff=0.8)
    section = key.partition(".")[0]
    names = [known.partition(".")[2] for known in keys if known.startswith(f"{section}.")]
    choices = (
        f"The keys of {section} are {', '.join(names)}."
        if names
        else f"The top level has extends, seed, and the sections {', '.join(sorted(sections))}."
    )
    guess = f" Did you mean {guesses[0]}?" if guesses else ""
    may_be_a_plugin = section == "objective" or not (names or guesses)
    advice = f" {PLUGIN_ADVICE}" if may_be_a_plugin else ""
    raise UserError(f"{place}unknown key {key[:100]}.{guess} {choices}{advice}")


def _with_absolute_paths(settings: Settings, base: Path) -> Settings:
    def absolute(value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return list(map(absolute, value))
        if not isinstance(value, (str, os.PathLike)) or value == "":
            return value  # the schema says what is wrong with it
        if isinstance(value, str) and value.startswith((GENSIM_PREFIX, HUB_PREFIX, OBJECT_PREFIX)):
            return value
        path = os.path.expanduser(value)
        is_pattern = glob.escape(path) != path and not (base / path).exists()
        return os.path.normpath(os.path.join(glob.escape(str(base)) if is_pattern else base, path))

    def is_none(key: str, value: Any) -> bool:
        is_a_file = key in FILE_KEYS and isinstance(value, str) and (base / value[:4]).exists()
        return key in OPTIONAL_KEYS and str(value).lower() == "none" and not is_a_file

    settings = {key: None if is_none(key, value) else value for key, value in settings.items()}
    names = {"embedding.init": BUILT_IN_VECTORS, "data.tokenizer": (*BUILT_IN, SUBWORDS)}
    return {
        key: absolute(value) if key in FILE_KEYS and value not in names.get(key, ()) else value
        for key, value in settings.items()
    }
