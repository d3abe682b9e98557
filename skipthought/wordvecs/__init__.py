"""The word vectors that the embedding starts from."""
