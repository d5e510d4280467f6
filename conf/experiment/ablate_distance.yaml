# @package _global_
# Does the geometry depend on how dissimilarity is measured?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.distance: probe,probe_rescaled,cosine,crossnobis
