# @package _global_
protocol:
  label_orders: per_item
  answer: generate
  cue_in_reply: false
  debias: false
  pooling: prompt
  standardize: false
  cross_validate: false

analysis:
  items: correct
  min_class_count: 100
  isomap_distance: d_prime
