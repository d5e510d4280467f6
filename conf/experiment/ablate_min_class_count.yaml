# @package _global_
# Do the results depend on which small classes are kept?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.min_class_count: 25,50,100,200
