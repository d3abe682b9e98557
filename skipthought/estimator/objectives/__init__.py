"""The objectives. Each is a module with a `loss` of a batch, and `metrics` for the dev set.

A metric whose name starts with dev_ goes into metrics.jsonl.
"""
