"""The ops and the decoders on NumPy or CuPy arrays."""
