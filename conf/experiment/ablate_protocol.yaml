# @package _global_
# Our way of reading and probing against the paper's.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: robust,paper
