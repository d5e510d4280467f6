"""Ridge regression of many targets on wide vectors, with every choice made in training folds."""
