"""A case of the battery: a kind of world, and what affexp may and must say about it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

ALPHA, POWER, COVERAGE, WORLDS = 0.05, 0.8, 0.9, 400


@dataclass(frozen=True)
class Case:
    """`world(index)` runs affexp on one seeded world, and says which checks came out true.

    A check is a claim that was supported, or an interval that held the truth. Claims in `absent`
    are the impostor's, those in `present` are planted, and `covered` lists the intervals. A world
    that shows no interval leaves that check out. `held_out` marks a case that nothing was tuned on.
    """

    name: str
    world: Callable[[int], Mapping[str, bool]]
    absent: tuple[str, ...] = ()
    present: tuple[str, ...] = ()
    covered: tuple[str, ...] = ()
    worlds: int = WORLDS
    held_out: bool = False


@dataclass(frozen=True)
class Rate:
    """How often a check came out true, and the bounds that it must keep."""

    case: str
    check: str
    share: float
    worlds: int
    least: float = 0
    most: float = 1

    @property
    def passed(self) -> bool:
        return self.least <= self.share <= self.most


def rates(case: Case, indices: range) -> Iterator[Rate]:
    """Run these worlds. An impostor may earn its claim in 5% of them plus two standard errors."""
    found = [case.world(index) for index in indices]
    limit = ALPHA + 2 * np.sqrt(ALPHA * (1 - ALPHA) / len(found))
    for check in (*case.absent, *case.present):
        share = float(np.mean([world[check] for world in found]))
        bounds = (0, limit) if check in case.absent else (POWER, 1)
        yield Rate(case.name, check, share, len(found), *bounds)
    for check in case.covered:
        shown = [world[check] for world in found if check in world]
        yield Rate(case.name, check, float(np.mean(shown or [0])), len(shown), COVERAGE)
