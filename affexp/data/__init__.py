"""Corpora, feature files and word norms."""
