"""Pretrained encoders: reading them, running them, keeping them and distilling them."""
