"""Files of raw text to token ids on disk, and the choice of rows from them."""
