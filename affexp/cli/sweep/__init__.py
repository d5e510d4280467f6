"""`python -m affexp`: plan the jobs, launch them and sum them up."""
