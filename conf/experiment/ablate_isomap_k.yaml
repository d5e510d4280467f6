# @package _global_
# Does Isomap's gain depend on the size of its neighbourhoods?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      analysis.isomap_k: 3,5,8,auto
