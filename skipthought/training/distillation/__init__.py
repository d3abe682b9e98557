"""Learning from a pretrained encoder: the texts that it is asked about, and its vectors of them."""
