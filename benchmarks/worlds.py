"""Planted worlds with the awkward features of real data. Effect sizes are in noise deviations."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import zscore

from affexp.cache import Cache, content_key
from affexp.data.corpus import FeatureSet
from affexp.data.norms import MatchedNorms, Rating
from affexp.settings import Settings
from affexp.study.stages import Study

# How far the class means move for one standard deviation of valence, |valence| and arousal.
WORLDS = {"noise": (0, 0, 0), "line": (1, 0, 0), "V": (1, 0.7, 0), "plane": (1, 0, 0.7)}
WIDTH = 24
OFFSET = 0.2  # in each dimension, so about as long as the valence effect
LAYER_GAINS = np.array([0.5, 1, 0.75])
LAYER_SCALES = np.array([1, 10, 100])
LAYER_CORRELATION = 0.7


@dataclass(frozen=True, eq=False)
class World:
    """`means` is layers x classes x width, in units of the noise."""

    means: np.ndarray
    ratings: np.ndarray
    sizes: np.ndarray

    def study(self, settings: Settings, cache: Cache, draw: np.random.Generator) -> Study:
        """A fresh sample of items, with norms named "custom"."""
        gold = np.repeat(np.arange(len(self.sizes)), self.sizes)
        shared, *own = draw.standard_normal((len(self.means) + 1, len(gold), WIDTH), np.float32)
        noise = LAYER_CORRELATION**0.5 * shared + (1 - LAYER_CORRELATION) ** 0.5 * np.array(own)
        features = ((self.means[:, gold] + noise) * LAYER_SCALES[:, None, None]).astype(np.float32)
        labels = tuple(f"class{index:02d}" for index in range(len(self.sizes)))
        ratings = {
            name: Rating(name, tuple(row)) for name, row in zip(labels, self.ratings, strict=True)
        }
        source = FeatureSet(
            list(features), labels, gold, None, np.arange(len(gold)), content_key(features)
        )
        return Study(settings, source, (MatchedNorms("custom", ratings),), cache)


def plant(
    name: str, classes: int, sizes: tuple[int, int], offsets: bool, draw: np.random.Generator
) -> World:
    """Classes of extreme valence are the rarest, and have the largest offsets."""
    valence = zscore(draw.uniform(size=classes))
    bend = zscore(np.abs(valence))
    # Were arousal V-shaped in the plane world too, its means would truly be bent.
    arousal = zscore(-0.4 * valence + 0.4 * bend * (name != "plane") + draw.normal(size=classes))
    rank = bend.argsort().argsort()
    spread = OFFSET * offsets * np.geomspace(0.7, 1.4, classes)[rank, None]
    means = spread * draw.normal(size=(classes, WIDTH))
    means[:, :3] += np.column_stack([valence, bend, arousal]) * WORLDS[name]
    counts = np.geomspace(*sizes[::-1], classes).round().astype(int)[rank]
    return World(LAYER_GAINS[:, None, None] * means, np.column_stack([valence, arousal]), counts)
