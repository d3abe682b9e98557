"""Training by TensorFlow's Estimator: its modes, its steps and where they run."""
