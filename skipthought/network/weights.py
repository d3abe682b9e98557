"""How a part of a model declares its weights and gets them.

A part takes each weight from a `Source`, by name and shape, in its constructor. The source decides
what comes back: a stored array, a TensorFlow variable or a first random value. So only the part
that owns a weight ever spells its name.
"""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional, Tuple

import numpy as np

from skipthought.base.threads import one_blas_thread

Tensor = Any  # an array, or a back end's own kind of value
Shape = Tuple[int, ...]
Tensors = Dict[str, np.ndarray]
Draw = Callable[[Shape, np.random.RandomState], np.ndarray]


class Spec(NamedTuple):
    shape: Shape
    draw: Optional[Draw]  # gives the first value; None if that is fitted or read from a file
    dtype: str


class Affine(NamedTuple):
    weights: Tensor  # [inputs, outputs], or [size] for a layer norm
    bias: Tensor


class Source:
    def __init__(self, fetch: Callable[[str, Spec], Tensor]) -> None:
        self._fetch = fetch
        self.taken: dict[str, Tensor] = {}
        self.specs: dict[str, Spec] = {}

    def take(
        self, name: str, shape: Shape, draw: Draw | None = None, dtype: str = "float32"
    ) -> Tensor:
        """Parts that take the same name share one weight."""
        if name not in self.taken:
            self.specs[name] = Spec(tuple(shape), draw, dtype)
            self.taken[name] = self._fetch(name, self.specs[name])
        return self.taken[name]


def take_linear(source: Source, scope: str, inputs: int, outputs: int) -> Affine:
    """The weights of a linear layer, for `ops.linear`."""
    return Affine(
        source.take(f"{scope}/weights", (inputs, outputs), glorot),
        source.take(f"{scope}/bias", (outputs,), zeros),
    )


def take_norm(source: Source, scope: str, size: int) -> Affine:
    """The weights of a layer normalisation, for `ops.layer_norm`."""
    return Affine(
        source.take(f"{scope}/weights", (size,), ones), source.take(f"{scope}/bias", (size,), zeros)
    )


def stored_source(
    tensors: Mapping[str, Tensor], convert: Callable[[Any], Tensor] = np.asarray
) -> Source:
    return Source(lambda name, _: convert(tensors[name]))


def declared_weights(build: Callable[[Source], object]) -> dict[str, Spec]:
    """The weights that `build` takes, in its order."""
    source = Source(lambda _, spec: spec)
    build(source)
    return source.taken


def weight_count(build: Callable[[Source], object]) -> int:
    return sum(int(np.prod(spec.shape)) for spec in declared_weights(build).values())


def draw_weights(build: Callable[[Source], object], seed: int) -> Tensors:
    """First values, drawn with NumPy so that every runtime starts from the same model.

    A bundle stores only the seed of its untrained control, so these draws must never change.
    """
    return drawn(declared_weights(build), seed)


def drawn(specs: Mapping[str, Spec], seed: int) -> Tensors:
    random = np.random.RandomState(seed)
    return {
        name: spec.draw(spec.shape, random).astype(np.float32)
        for name, spec in specs.items()
        if spec.draw
    }


def zeros(shape: Shape, _: np.random.RandomState) -> np.ndarray:
    return np.zeros(shape)


def ones(shape: Shape, _: np.random.RandomState) -> np.ndarray:
    return np.ones(shape)


def glorot(shape: Shape, random: np.random.RandomState) -> np.ndarray:
    limit = np.sqrt(6 / (np.prod(shape[:-1]) + shape[-1]))
    return random.uniform(-limit, limit, shape)


def orthogonal(shape: Shape, random: np.random.RandomState) -> np.ndarray:
    """Square orthogonal blocks side by side, one for each gate."""
    size = shape[0]
    blocks = []
    for _ in range(shape[1] // size):
        with one_blas_thread():  # LAPACK's threads wait for each other by spinning
            basis, triangle = np.linalg.qr(random.standard_normal((size, size)))
        blocks.append(basis * np.sign(np.diag(triangle)))
    return np.hstack(blocks)
