"""What a launcher calls for each job, possibly in another process or on another machine."""

from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from affexp.cli.streams import guarded_streams
from affexp.cli.sweep.devices import Machine, claim_devices
from affexp.cli.sweep.plan import presets_of, settings_of
from affexp.errors import AffexpError


@dataclass(frozen=True)
class Worker:
    """Runs one job. Launchers write it to disk, so it must hold no secret.

    `places` gives, by its folder, each job's place in the sweep. It is empty for a single run.
    """

    places: dict[Path, dict[str, str]]
    machine: Machine | None

    def __call__(self, config: DictConfig) -> None:
        if self.machine:
            claim_devices(self.machine)
        from affexp.cli.sweep.job import run_job

        setup = HydraConfig.get()
        settings = settings_of(config, presets_of(setup))
        folder = Path(setup.sweep.dir)
        with guarded_streams():
            reason = run_job(settings, folder, self.places.get(folder, {}))
        # So that Hydra's callbacks see the job as failed.
        if reason:
            raise AffexpError(reason)
