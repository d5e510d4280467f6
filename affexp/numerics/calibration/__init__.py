"""Probabilities that an answer is right, and how good they are."""
