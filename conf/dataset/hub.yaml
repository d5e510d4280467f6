# A Hugging Face data set: set dataset.path to its id.
name: hub
