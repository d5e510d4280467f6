"""bootstrap.json: the draws behind a run's intervals, which let two runs be compared in pairs."""

import json
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from affexp.numerics.inference.redraws import Bootstrapped

FILE = "bootstrap.json"


@dataclass(frozen=True, eq=False)
class Draws:
    """Each metric's estimate, resampled from, in effect, so many `groups`.

    `sample` is a hash of the classes, their items and groups, the seed and the number of draws.
    Two runs of one corpus that agree in it have drawn the same groups each time.
    """

    sample: str
    groups: float
    estimates: dict[str, Bootstrapped]

    def to_bytes(self) -> bytes:
        estimates = {
            name: vars(one)
            | {"draws": [round(x, 6) if math.isfinite(x) else None for x in one.draws.tolist()]}
            for name, one in self.estimates.items()
        }
        return json.dumps(vars(self) | {"estimates": estimates}, default=float).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        fields = json.loads(content)
        estimates = {
            name: Bootstrapped(**one | {"draws": np.array(one["draws"], float)})
            for name, one in fields["estimates"].items()
        }
        return cls(fields["sample"], fields["groups"], estimates)
