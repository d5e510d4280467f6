"""One module per question, each turning a study into findings."""
