# Model-written and model-labelled: only a demonstration.
name: demo
