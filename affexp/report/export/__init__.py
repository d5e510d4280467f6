"""What a paper needs from a run or a sweep: figures, tables, methods and references."""
