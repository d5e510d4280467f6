"""Emotion vectors as arrays: how they are built, tested and clustered."""
