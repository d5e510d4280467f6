# Your own corpus: set dataset.path to a file, a pattern or a list of them.
name: file
