"""Emotion vectors: one direction for each label, to read with and to steer with."""
