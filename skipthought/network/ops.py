"""The operations that a model is written against. Each folder of `backends/` implements them.

They are coarse, so that each back end is free to pack tokens, reuse products or fuse steps.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from typing_extensions import Literal, Protocol

from skipthought.base.errors import ExportError
from skipthought.network.cells import Cell
from skipthought.network.weights import Tensor
from skipthought.teachers.bert import Transformer

# Each back end has its own form of these four.
Sentences = Any  # the token ids of some sentences, each ending in </s>, and the text of each
Tokens = Any  # a vector for each token of those sentences
Bag = Any  # how often each id occurs in each text
Subwords = Any  # each text as a teacher's own tokens

Pooling = Literal["first", "last", "mean", "max"]
Activation = Literal[
    "softmax", "log_softmax", "hardmax", "sigmoid", "log_sigmoid", "step", "max", "mean"
]

SHORTEST = 1e-12  # a vector shorter than this is not stretched to unit length


class Table(NamedTuple):
    """A row for each id. The ids of expanded words come after those of `own`.

    Only arrays read `extra`. For the other back ends, it is first merged into `own`.
    """

    own: Tensor  # [ids, size]
    extra: Tensor = None  # [expanded words, their size]
    mapping: Tensor = None  # [their size + 1, size], with the offset last; None if none is needed


class Texts(Protocol):
    """A batch of texts, in the forms that the channels read."""

    @property
    def sentences(self) -> Sentences: ...

    @property
    def words(self) -> Bag: ...

    @property
    def terms(self) -> Bag: ...

    @property
    def subwords(self) -> Subwords:
        raise ExportError("Only arrays can run a teacher.")


class Ops(Protocol):
    def look_up(self, table: Table, sentences: Sentences) -> Tokens:
        """Each token's row of the table."""

    def recur(self, cell: Cell, inputs: Tokens, backward: bool = False) -> Tokens:
        """The cell's output at each token, starting from a state of zeros."""

    def convolve(self, kernel: Tensor, bias: Tensor, inputs: Tokens) -> Tokens:
        """The tanh of a convolution over the window that ends at each token.

        `kernel` is [width, input size, size]. Before a sentence's first token there are zeros.
        """

    def join_tokens(self, parts: Sequence[Tokens]) -> Tokens:
        """Each token's vectors, side by side."""

    def pool(self, parts: Sequence[tuple[Tokens, Pooling]]) -> Tensor:
        """[sentences, sum of sizes]: each part pooled over its sentence, side by side."""

    def average(self, vectors: Tensor, sentences: Sentences) -> Tensor:
        """[texts, size]: the mean of each text's sentences' vectors, weighted by their words.

        If each text was read as one sentence, even a blank one, its vector stays as it is.
        """

    def sum_bag(
        self, table: Table, weights: Tensor, bag: Bag, saturation: float, unit: bool = False
    ) -> Tensor:
        """[texts, size]: each text's sum of row * weight * count / (count + saturation).

        With `unit`, those factors of the rows are first scaled to unit length, as in TF-IDF.
        """

    def transform(self, transformer: Transformer, subwords: Subwords) -> Tensor:
        """[texts, size]: a pretrained encoder's vectors. A blank text gets zeros."""
        raise ExportError("Only arrays can run a teacher.")

    def project(self, vectors: Tensor, origin: Tensor, matrix: Tensor) -> Tensor:
        """(vectors - origin) @ matrix"""

    def normalize(self, vectors: Tensor, shortest: float = SHORTEST) -> Tensor:
        """Each row divided by its length, or by `shortest` if that is more."""

    def join(self, blocks: Sequence[Tensor], scales: Sequence[float]) -> Tensor:
        """The blocks, each times its scale, side by side."""

    def add(self, parts: Sequence[Tensor], scales: Sequence[float]) -> Tensor:
        """The sum of the parts, each times its scale. A bias among them has one dimension."""

    def activate(self, function: Activation, values: Tensor) -> Tensor:
        """Along each row. "step" is 1 above 0 and otherwise 0, and the last two leave a column.

        Only training takes logarithms, so ONNX has none.
        """
