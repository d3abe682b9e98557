"""Training the word channel, with NumPy and SciPy alone."""
