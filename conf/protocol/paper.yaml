# @package _global_
prompt:
  chat: false  # nothing follows the cue

protocol:
  label_orders: per_item
  answer: first_token
  cue_in_reply: false
  debias: false
  pooling: prompt
  standardize: false
  cross_validate: false

analysis:
  items: correct
  min_class_count: 100
  isomap_distance: d_prime

steering:
  route: both
  layers: paper
  chat: true
  prompts: [Write one sentence.]
  samples: 20
  temperature: 0.95
  top_p: 0.85
  top_k: 30
  repetition_penalty: 1.45
