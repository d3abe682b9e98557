"""Searches over what a decoder could write, with text going in and out."""
