# @package _global_
# The bundled corpus is model-written and model-labelled: only a demonstration.
defaults:
  - override /dataset: demo

analysis:
  min_pair_count: 5
