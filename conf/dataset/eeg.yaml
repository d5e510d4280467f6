# EEG epochs: set dataset.path to an .npz file.
name: eeg
