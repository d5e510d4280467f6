"""Running a study from start to end: what the command line and notebooks both call."""
