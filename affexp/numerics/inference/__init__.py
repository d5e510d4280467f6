"""Permutation tests, bootstraps and held-out predictions."""
