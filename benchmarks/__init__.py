"""Each module times affexp beside a baseline on the same work: `python -m benchmarks.NAME`."""
