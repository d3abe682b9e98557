"""From settings to a trained run folder. TensorFlow is reached only through graph/."""
