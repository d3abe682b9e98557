"""How good the vectors are, always beside controls that needed no training."""
