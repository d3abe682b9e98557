"""The ops of `modeling/ops.py`, implemented for arrays, for TensorFlow and for ONNX."""
