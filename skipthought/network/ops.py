"""The operations that a model is written against. Each back end here implements them.

They are coarse, so that each back end is free to pack tokens, reuse products or fuse steps.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from typing_extensions import Literal, Protocol, get_args

from skipthought.base.errors import UserError, check_choice
from skipthought.network.cells import Cell
from skipthought.network.weights import Affine, Tensor

# Each back end has its own form of these three.
Sentences = Any  # the token ids of some sentences, each ending in </s>, and the text of each
Tokens = Any  # a vector for each token of those sentences
Bag = Any  # how often each id occurs in each text

Pooling = Literal["first", "last", "mean", "max"]
TokenActivation = Literal["gelu", "relu", "tanh"]
Activation = Literal[
    "softmax", "log_softmax", "hardmax", "sigmoid", "log_sigmoid", "step", "max", "mean"
]

NO_ID = -1  # in a graph, stands for a token that a table has no row for
NORM_EPSILON = 1e-5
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


class TransformerOps(Protocol):
    """The ops that a transformer's layers need. A teacher runs on these alone."""

    def linear(
        self, layer: Affine, inputs: Tokens, activation: TokenActivation | None = None
    ) -> Tokens:
        """Each token's vector times the layer's weights, plus its bias, and then the activation."""

    def layer_norm(self, norm: Affine, inputs: Tokens, epsilon: float = NORM_EPSILON) -> Tokens:
        """Each token's vector at mean 0 and variance 1, times the norm's weights, plus its bias."""

    def attend(self, joined: Tokens, heads: int, scale: float | None = None) -> Tokens:
        """Multi-head self-attention within each sentence.

        `joined` has each token's query, key and value, side by side. A query's product with a key
        is multiplied by `scale`, which is by default 1 / sqrt(the size of a head).
        """

    def add_tokens(self, parts: Sequence[Tokens]) -> Tokens:
        """The sum of each token's vectors, as for a residual connection."""


class Ops(TransformerOps, Protocol):
    def look_up(self, table: Table, sentences: Sentences) -> Tokens:
        """Each token's row of the table."""

    def add_positions(self, table: Tensor, inputs: Tokens) -> Tokens:
        """Adds to each token the table's row for its position. Later tokens share its last row."""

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


def check_option(name: str, value: str, options: Any) -> None:
    """`options` is one of the Literal types above. Unchecked, a value could run as another."""
    check_choice(name, value, get_args(options))


def head_size(joined_size: int, heads: int) -> int:
    if heads < 1 or joined_size % (3 * heads):
        raise UserError(
            f"Attention with {heads} heads needs queries, keys and values whose size is a multiple "
            f"of {heads}, and these have {joined_size} columns in all."
        )
    return joined_size // (3 * heads)
