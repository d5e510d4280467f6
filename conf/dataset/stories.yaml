# Stories that never name their emotion. They are model-written and model-labelled.
name: stories
