"""What a launcher calls for each job, possibly in another process or on another machine."""

from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from affexp.cli.sweep.devices import Machine, settle_in


@dataclass(frozen=True)
class Worker:
    """Launchers write this to disk, so the store's address stays in the environment."""

    in_sweep: bool
    machine: Machine | None

    def __call__(self, config: DictConfig) -> None:
        if self.machine:
            settle_in(self.machine)
        from affexp.cli.sweep.job import run_job

        run_job(config, Path(HydraConfig.get().sweep.dir), self.in_sweep)
