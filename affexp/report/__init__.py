"""Findings as figures, pages, folders and console tables."""
