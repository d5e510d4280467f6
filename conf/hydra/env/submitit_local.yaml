# @package hydra
# Applied with hydra/launcher=submitit_local, whose own default starts every job at once.
sweeper:
  max_batch_size: ${workers:}  # one for each GPU, or up to 2 without any
launcher:
  timeout_min: 10080
  stderr_to_stdout: true
