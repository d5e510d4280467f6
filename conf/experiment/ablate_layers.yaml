# @package _global_
# What do all layers add to the first or the last alone?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.layers: 0,-1,all
