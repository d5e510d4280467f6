"""Checks of results, speed and memory on a GPU, which need no network, Hydra or MLflow."""
