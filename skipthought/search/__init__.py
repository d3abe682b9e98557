"""Searches for likely sentences, all over one step function."""
