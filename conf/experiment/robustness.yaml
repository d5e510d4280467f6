# @package _global_
# Do the verdicts survive the analyst's other choices? All 36 jobs share one reading.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.distance: probe,cosine,crossnobis
      analysis.items: all,correct
      analysis.min_class_count: auto,10
      seed: 0,1,2
