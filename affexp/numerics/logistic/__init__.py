"""L2 logistic regression between many pairs of classes."""
