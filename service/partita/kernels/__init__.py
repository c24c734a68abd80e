"""Compiled loops and the vector type they are written in. The only importer of Numba."""
