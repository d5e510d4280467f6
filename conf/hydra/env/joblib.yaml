# @package hydra
# Applied with hydra/launcher=joblib, whose own default is a job for every core.
launcher:
  n_jobs: ${workers:}  # one for each GPU, or up to 2 without any
  batch_size: 1
  pre_dispatch: n_jobs
