"""How a classifier is fitted: its linear parts, their guesses, and their calibration."""
