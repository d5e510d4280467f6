"""Paired differences between two finished runs, from what their folders hold."""
