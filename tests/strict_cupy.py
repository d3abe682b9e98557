"""A stand-in for CuPy that computes with NumPy, and is as strict about mixing the two.

It shows that arrays cross to and from the device only where they are meant to. It says nothing of
CUDA itself: benchmarks/gpu.py checks that.
"""

import operator
import sys
from types import SimpleNamespace

import numpy as np
from scipy import sparse, special

# Each is in CuPy's reference, with NumPy's arguments.
FUNCTIONS = """
    argpartition broadcast_to concatenate divide einsum empty exp full full_like hstack log maximum
    ones sqrt stack tanh where zeros zeros_like
""".split()  # noqa: SIM905
METHODS = ["any", "astype", "copy", "max", "mean", "reshape", "sum", "transpose"]
OPERATORS = ["add", "sub", "mul", "truediv", "matmul"]

products = []  # the shapes of the matrix products made
freed = []  # an entry for each time that the pool was emptied
copies = []  # the shapes of the arrays copied to the CPU


def unwrapped(value):
    if isinstance(value, (list, tuple)):
        return type(value)(map(unwrapped, value))
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        raise TypeError("An array on the CPU met one on the GPU.")
    return value.values if isinstance(value, Array) else value


def on_device(function):
    def call(*arguments, **options):
        result = function(*unwrapped(arguments), **{k: unwrapped(v) for k, v in options.items()})
        if function is operator.matmul:
            products.append(result.shape)
        if isinstance(result, tuple):
            return tuple(map(Array, result))
        return None if result is None else Array(result)

    return call


class Array:
    __array_ufunc__ = None

    def __init__(self, values):
        self.values = values if sparse.issparse(values) else np.asarray(values)
        self.shape = self.values.shape

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return self.shape[0]

    def __bool__(self):
        return bool(self.values)

    def get(self):
        copies.append(self.shape)
        return self.values.copy()

    @property
    def T(self):
        return Array(self.values.T)


for name in METHODS:
    setattr(Array, name, on_device(getattr(np.ndarray, name)))
for name in [
    *OPERATORS,
    *(f"i{name}" for name in OPERATORS),
    "neg",
    "abs",
    "gt",
    "getitem",
    "setitem",
]:
    setattr(Array, f"__{name}__", on_device(getattr(operator, name)))
for name in OPERATORS:
    setattr(Array, f"__r{name}__", on_device(getattr(np.ndarray, f"__r{name}__")))


def asarray(value, dtype=None):
    return Array(np.array(value.values if isinstance(value, Array) else value, dtype))


def install(monkeypatch):
    cupy = SimpleNamespace(
        **{name: on_device(getattr(np, name)) for name in FUNCTIONS},
        asarray=asarray,
        float32=np.float32,
        get_default_memory_pool=lambda: SimpleNamespace(free_all_blocks=lambda: freed.append(True)),
        linalg=SimpleNamespace(eigh=on_device(np.linalg.eigh)),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupyx.scipy.sparse", SimpleNamespace(csr_matrix=Array))
    monkeypatch.setitem(
        sys.modules, "cupyx.scipy.special", SimpleNamespace(erf=on_device(special.erf))
    )
    products.clear()
    copies.clear()
    freed.clear()
    return cupy
