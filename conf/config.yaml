# Every key with its default. The files of each group hold only what they change.
defaults:
  - _self_
  - model: smollm2-135m
  - dataset: goemotions
  - prompt: english
  - protocol: robust
  - analysis: default
  - experiment: null
  - override hydra/env: ${hydra/launcher}  # limits that suit the launcher
  - override hydra/help: guide
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0  # drives the analysis only, so a sweep over seeds reads the model once
cache: true  # false computes every derived result again; readings are always cached

model:
  name: null  # a hub id or a folder
  revision: null
  base: false  # true for a base model that ships a chat template all the same
  dtype: auto
  device: auto
  weights: pretrained
  quantization: null
  batch_tokens: auto
  trust_remote_code: false
  blocks: null  # path of the list of blocks, where it is not found automatically
  attention_module: null
  mlp_module: null

dataset:
  name: goemotions
  path: null
  subset: null
  split: null
  text_column: null
  label_column: null
  label_columns: null
  rating_columns: null
  group_column: null
  bad_rows: refuse
  mask_emotion_words: false
  label_names: null
  label_map: {}
  max_per_class: null
  seed: 0

prompt:
  template: "Classify this text into exactly one emotion from this list: {labels} Text: {text}"
  cue: "Emotion:"
  label_words: {}
  chat: auto  # use the model's chat template, where it has one, unless model.base

protocol:
  label_orders: 8
  answer: score
  cue_in_reply: true  # with a chat template, the cue opens the model's own turn
  debias: true
  pooling: text
  site: block
  standardize: true
  folds: 5
  cross_validate: true
  max_text_tokens: 512
  max_new_tokens: 8
  seed: 0

analysis:
  steps: [geometry, shape, intervals, uncertainty, confidence, ratings]
  layers: all
  items: all
  classes: null
  items_per_class: null
  match_models: []
  min_class_count: auto  # half a typical class, at most 100
  probe_c: 1.0
  distance: probe
  pair_filter: auto
  permutations: 2000
  alpha: 0.05
  isomap_distance: null  # null takes analysis.distance
  isomap_k: auto
  trust_neighbors: 5
  max_rank: 8
  residual_drop: 0.02
  umap: false
  bootstrap: 1000
  min_pair_count: 25
  ece_bins: 10

steering:
  direction: probe
  source: anger
  target: joy
  route: direct
  neutral: neutral
  layers: auto
  chat: auto  # auto follows prompt.chat
  strengths: [0.05, 0.1, 0.15, 0.2]
  strength: 0.15
  prompts:
    - Write one sentence.
    - Write one sentence about your day.
    - Write one sentence about a meal.
    - Write one sentence about a journey.
  samples: 8
  random_directions: 19
  max_new_tokens: 32
  temperature: 0.95
  top_p: 0.85
  top_k: 30
  repetition_penalty: 1.45
  scorer: distilbert/distilbert-base-uncased-finetuned-sst-2-english
  scorer_label: positive

transfer:  # the second corpus of analysis=transfer
  name: file
  path: null
  subset: null
  split: null
  text_column: null
  label_column: null
  label_columns: null
  rating_columns: null
  group_column: null
  bad_rows: refuse
  mask_emotion_words: false
  label_names: null
  label_map: {}
  max_per_class: null
  seed: 0

vectors:
  layer: auto  # two thirds of the depth
  neutral: null  # a file of neutral texts; null takes the bundled ones
  neutral_variance: 0.5
  top_tokens: 10
  steer: auto  # where the model writes text
  strength: 0.3
  prompts: [He feels, She feels, I feel]
  random_directions: 19
  gguf: auto  # where the gguf package is installed

norms:
  primary: auto
  axes: [dominance]  # ratings to test beyond valence and arousal
  anew: null  # null takes AFFEXP_ANEW
  warriner: null
  nrc_vad: null
  custom: null
  words: {}
  min_classes: 5

hydra:
  job:
    name: affexp
    chdir: false
  run:
    dir: ${hydra.sweep.dir}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  output_subdir: null  # affexp writes .hydra/ itself, with secrets masked
