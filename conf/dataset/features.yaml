# Ready-made vectors: set dataset.path to an .npz file.
name: features
