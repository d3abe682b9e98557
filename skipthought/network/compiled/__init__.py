"""The array ops for a long job on a CPU, with their inner loops compiled by Numba."""
