"""Runs a loaded model on a CPU or a GPU. The index, evaluation and the exports are handed one."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np
from typing_extensions import Protocol

from skipthought.base.compiling import can_compile
from skipthought.base.console import progress_bar
from skipthought.base.devices import Device, device_module, to_cpu
from skipthought.base.errors import UserError
from skipthought.base.reading import PathLike, in_text_chunks
from skipthought.base.registry import Registry
from skipthought.base.schemas import as_list
from skipthought.base.threads import choose_kernels, in_parallel
from skipthought.documents.document import Reading
from skipthought.model.layout import join_members, strongest_axes
from skipthought.model.member import Member, text_chunks
from skipthought.model.shared_ids import ExtraTerms, SharedIds
from skipthought.model.storage.bundle import Bundle
from skipthought.model.storage.loading import find_bundles
from skipthought.model.storage.manifest import CHANNELS
from skipthought.model.storage.run import Run
from skipthought.network.arrays.ops import ArrayOps
from skipthought.network.cells import CELLS
from skipthought.network.ops import Ops
from skipthought.network.weights import Source, Tensor
from skipthought.teachers.channel import DOCUMENT_PROMPTS

# Characters, times the square of the hidden size. Less is encoded before Numba would have started.
_WORK_TO_COMPILE = 10**11
_LEAST_WORK = 10**9  # less is a query, which should never wait for that start
_THREAD_SENTENCES = 2048
_THREAD_CHARACTERS = 250_000


class Runtime:
    def __init__(
        self, bundles: Sequence[Bundle], run: Run | None = None, device: Device = "cpu"
    ) -> None:
        """A combined model has several bundles. `run` is the folder that it was loaded from."""
        choose_kernels()
        self.bundles = list(bundles)
        self.run = run
        self.device = device
        self.xp = device_module(device)
        self.members = [Member(bundle, self.xp) for bundle in bundles]
        self.has_classifier = len(bundles) == 1 and bundles[0].manifest.classifier is not None
        self.dimension = sum(member.layout.size for member in self.members)
        self._axes: Any = None  # made when `truncate_dim` first needs them
        self._shared_ids: SharedIds | None = None
        self._panels: dict[Any, Any] = {}
        self._work = 0

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the model was trained with, as far as it recorded them."""
        return self.bundles[0].manifest.provenance.get("settings", {})

    @property
    def reading(self) -> Reading:
        """A table is read by the fields that the model was trained on."""
        texts = as_list(self.settings.get("data.text_field", "text"))
        separator = self.settings.get("data.label_separator")
        return Reading(
            texts,
            label_field=self.settings.get("data.label_field"),
            label_separator=None if separator == "auto" else separator,
        )

    @property
    def shared_ids(self) -> SharedIds:
        if not self._shared_ids:
            classifier = classifier_of(self)
            lexicons = [member.lexicon for member in self.members]
            self._shared_ids = SharedIds(lexicons, classifier.extra_terms if classifier else None)
        return self._shared_ids

    def info(self) -> dict[str, Any]:
        facts = list(map(_describe_member, self.members))
        return facts[0] if len(facts) == 1 else {"dimension": self.dimension, "members": facts}

    def fingerprint(self) -> list[dict[str, int]]:
        return [bundle.fingerprint() for bundle in self.bundles]

    def knows(self, text: str) -> bool:
        """Whether the model has met any word of a text."""
        return any(member.lexicon.knows(text) for member in self.members)

    def encode(self, texts: Sequence[str], prompt_name: str | None = None) -> np.ndarray:
        ops = self.ops(texts)
        return self.in_chunks(partial(self.vectors, ops, prompt_name, None), texts, ops)

    def encode_documents(self, texts: Sequence[str]) -> np.ndarray:
        return self.encode(texts, "document")

    def in_chunks(
        self,
        compute: Callable[[list[str]], Any],
        texts: Sequence[str],
        ops: ArrayOps,
        is_shown: bool = False,
    ) -> np.ndarray:
        """A row for each text, in bounded working memory. `ops` are those that `compute` uses."""
        if ops.frees_python:  # so one thread can tokenise while the others compute
            chunks = [[], *in_text_chunks(texts, _THREAD_SENTENCES, _THREAD_CHARACTERS)]
        else:
            chunks = list(text_chunks(texts)) or [[]]
        bounds = np.cumsum([0, *map(len, chunks)])
        with progress_bar("Encoding", is_shown, total=len(texts)) as bar:
            first = to_cpu(compute(chunks[0]))
            rows = np.empty((len(texts), first.shape[1]), np.float32)
            rows[: len(first)] = first
            bar.update(len(first))

            def fill(number: int) -> None:
                rows[bounds[number] : bounds[number + 1]] = to_cpu(compute(chunks[number]))
                bar.update(len(chunks[number]))

            in_parallel(fill, range(1, len(chunks)), threads=ops.frees_python)
        return rows

    def vectors(
        self, ops: ArrayOps, prompt_name: str | None, size: int | None, texts: list[str]
    ) -> Any:
        """The texts' vectors or, with `size`, only that many of their strongest directions."""
        if not texts:
            return np.empty((0, min(size or self.dimension, self.dimension)), np.float32)
        by_member = [member.vectors(texts, ops, prompt_name) for member in self.members]
        vectors = join_members(ops, by_member)
        if size is None or size >= self.dimension:
            return vectors
        if self._axes is None:
            self._axes = self.xp.asarray(strongest_axes([each.layout for each in self.members]))
        return ops.normalize(vectors @ self._axes[:, :size])

    def thoughts(self, ops: ArrayOps, is_normalized: bool, texts: list[str]) -> Any:
        thoughts = self.xp.hstack([member.thoughts(texts, ops) for member in self.members])
        return ops.normalize(thoughts) if is_normalized else thoughts

    def ops(
        self, texts: Sequence[str], batch_size: int | None = None, approximate: bool = False
    ) -> ArrayOps:
        """The fastest ops for a job of that size."""
        if approximate and self.device != "cpu":
            raise UserError("Approximate encoding needs the CPU.")
        shapes = filter(None, (member.manifest.architecture for member in self.members))
        size = sum(
            shape.layers * shape.hidden_size**2 for shape in shapes if shape.encoder in CELLS
        )
        work = size * sum(map(len, texts))
        is_long = False
        if work >= _LEAST_WORK:  # a long job may come in many calls
            self._work += work
            is_long = self._work >= _WORK_TO_COMPILE
        if self.device != "cpu" or not (is_long or (approximate and size)) or not can_compile():
            return ArrayOps(self.xp, batch_size, approximate)
        from skipthought.network.arrays.compiled import CompiledOps

        return CompiledOps(self._panels, batch_size, approximate)

    def prompt_names(self) -> list[str]:
        teachers = filter(None, (member.manifest.teacher for member in self.members))
        stored = (name for teacher in teachers for name in teacher.prompts if name)
        return list(dict.fromkeys(["query", *DOCUMENT_PROMPTS, *stored]))


class Classifying(Protocol):
    """What `Model` and the exports ask of the application's classifier, which holds a `Runtime`."""

    labels: list[str]
    extra_terms: ExtraTerms

    def probabilities(self, texts: Sequence[str]) -> np.ndarray: ...

    def answers(self, texts: Iterable[str], **options: Any) -> Iterator[dict[str, Any]]: ...

    def graph_outputs(self, ops: Ops, source: Source, texts: Any) -> dict[str, Tensor]:
        """`texts` also has the bag `with_extra_terms`."""


# Each opens what a bundle carries, under the name of its entry in model.json.
OPENERS: Registry[Callable[[Runtime], Classifying]] = Registry("application")


def classifier_of(runtime: Runtime) -> Classifying | None:
    """Without the application, a stored classifier is only an encoder."""
    can_open = runtime.has_classifier and "classifier" in OPENERS
    return OPENERS["classifier"](runtime) if can_open else None


def load_runtime(path: PathLike, device: Device = "cpu") -> Runtime:
    return Runtime(*find_bundles(path), device)


def _describe_member(member: Member) -> dict[str, Any]:
    entries = member.manifest.entries()
    counts = (CHANNELS[name].parameter_count(entry) for name, entry in entries.items())
    return {
        "dimension": member.layout.size,
        "parameters": sum(counts),
        **member.manifest.model_dump(),
    }
