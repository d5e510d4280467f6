"""Language models: finding, loading, prompting, reading and steering."""
