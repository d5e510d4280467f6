# @package _global_
# Emotion vectors after Sofroniew et al. (2026). The stories are model-written and model-labelled.
defaults:
  - override /dataset: stories
  - override /protocol: bare

protocol:
  pooling: late

analysis:
  steps: [geometry, shape, intervals, vectors]
