# @package _global_
# Does the uncertainty model depend on which rare confusions are kept?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.min_pair_count: 10,25,50,100
