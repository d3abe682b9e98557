"""Finds the topics of a pile of texts, names them, and reports them."""
