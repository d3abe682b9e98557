"""Skip-thought on TensorFlow's Estimator. From input to loss, read:

1. `input_fn.py`: the pairs of a sentence and its neighbours, by tf.data.
2. `model_fn.py`: the model, in its three modes.
3. `decoders.py`: teacher forcing, greedy decoding and beam search, by dynamic_decode.
4. `objectives.py`: the skip-thought loss, and the contrastive one.
5. `losses.py`: the masked loss, and the softmaxes.

`train.py` makes the Estimator and runs it, with the hooks of `hooks.py`.
"""
