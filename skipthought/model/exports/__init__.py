"""Models written for others to use: bundles, SavedModel and ONNX."""
