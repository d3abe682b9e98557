"""The encoders, by the names that model.encoder takes.

Each is one layer. It is made from (source, scope, input_size, size, bidirectional), and called with
(ops, tokens). It returns its states in parts, each with the end at which it has read the sentence.
"""

from functools import partial
from typing import Any, Callable, Dict

from skipthought.modeling.cells import Gru, Lstm
from skipthought.modeling.encoders.convolutional import ConvolutionalLayer
from skipthought.modeling.encoders.recurrent import RecurrentLayer

ENCODERS: Dict[str, Callable[..., Any]] = {
    "gru": partial(RecurrentLayer, Gru),
    "lstm": partial(RecurrentLayer, Lstm),
    "cnn": ConvolutionalLayer,
}
