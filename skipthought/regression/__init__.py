"""Fitting linear classifiers on arrays, for training and for evaluation alike."""
