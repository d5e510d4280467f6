# @package _global_
# The paper's three models, under its protocol, with its appendices on UMAP and steering.
defaults:
  - override /protocol: paper
  - override /analysis: full

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: gemma,mistral,llama
