"""Figures, one module per question. Each lists its own in FIGURES."""
