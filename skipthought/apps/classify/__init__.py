"""The classifier: its labels, its training, its answers and its scores."""
