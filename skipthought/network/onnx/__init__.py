"""The ops as ONNX operators."""
