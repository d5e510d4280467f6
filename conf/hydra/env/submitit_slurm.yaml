# @package hydra
# Applied with hydra/launcher=submitit_slurm. Add your partition and account on the command line.
launcher:
  gpus_per_node: 1
  cpus_per_task: 8
  mem_gb: 64
  timeout_min: 240
  array_parallelism: 8
  stderr_to_stdout: true
  # A job that is pre-empted, or runs out of time, goes back in the queue and resumes.
  max_num_timeout: 10
  additional_parameters:
    requeue: true
