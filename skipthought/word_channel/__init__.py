"""The word channel: a table of terms' vectors, and its training with NumPy and SciPy alone."""
