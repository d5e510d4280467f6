"""Steering: directions that are no better than random, directions that wreck, and real effects.

Simulated texts go through the product's `effects`. As with a real classifier, their scores
pile up near 0 and 1, and every direction, random or not, has a real effect of its own.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit

from affexp.analyses.steering import generation
from affexp.analyses.steering.effects import FITTED, RANDOM, effects
from affexp.api.checks import prepare
from affexp.settings import make_settings
from benchmarks.battery.case import Case
from benchmarks.battery.worlds import DEFAULTS

TOKENS, SURPRISAL = 32, 2.3
# Of a text's log-odds: the share of the variance that paired samples have in common.
PAIRED = 0.3
INTERVALS = ("valence_shift", "cohens_d", "random_shift", "dose")


@dataclass(frozen=True)
class World:
    """A text's log-odds are `base` + its direction's signed effect + noise of this `spread`.

    The fitted direction's `effect` is drawn like a random one's where it is None. Away from the
    target it turns a share of the texts into nonsense, which scores low: `wrecks`.
    """

    effect: float | None = None
    random_spread: float = 1.5
    base: float = 4
    spread: float = 4
    samples: int = 32
    wrecks: float = 0

    def __call__(self, index: int) -> dict[str, bool]:
        draw, steering = np.random.default_rng(index), DEFAULTS.steering
        strength, count = steering.strength, steering.random_directions
        own = draw.normal(0, self.random_spread, count + 1)
        own[0] = own[0] if self.effect is None else self.effect
        names = [FITTED, *(f"{RANDOM} {number}" for number in range(1, count + 1))]
        # The conditions: no steering, then each direction toward and away.
        signs, owner = np.r_[0, [1, -1] * (count + 1)], np.r_[0, np.arange(count + 1).repeat(2)]
        noise = np.sqrt(PAIRED) * draw.normal(size=self.samples)
        noise = noise + np.sqrt(1 - PAIRED) * draw.normal(size=(len(signs), self.samples))
        scores = expit(self.base + (signs * own[owner])[:, None] + self.spread * noise)
        surprisal = draw.normal(SURPRISAL + 0.6 * np.abs(signs)[:, None], 0.4, scores.shape)
        nonsense = draw.random(self.samples) < self.wrecks
        scores[2, nonsense] = draw.beta(1, 5, nonsense.sum())
        surprisal[2, nonsense] += 2
        texts = {
            "direction": np.take(names, owner).repeat(self.samples),
            "strength": (signs * strength).repeat(self.samples),
            "text": "A text.",
            "tokens": TOKENS,
            "surprisal": TOKENS * surprisal.ravel(),
            "score": scores.ravel(),
        }
        found = effects(pd.DataFrame(texts), (0,), DEFAULTS)

        (toward, toward_variance), (away, away_variance) = map(self._moments, (own[0], -own[0]))
        size = (toward - away) / np.sqrt((toward_variance + away_variance) / 2)
        truths = {"valence_shift": toward - away, "cohens_d": size, "random_shift": 0}
        dose = found.tables["steering_doses"].iloc[2]  # the fitted direction, toward the target
        return {
            "steering": bool(found.verdicts[0].supported),
            "dose": dose["score_low"] <= toward <= dose["score_high"],
        } | {
            name: found.metrics[f"steering/{name}_low"]
            <= truth
            <= found.metrics[f"steering/{name}_high"]
            for name, truth in truths.items()
        }

    def _moments(self, effect: float) -> tuple[float, float]:
        """The true mean and variance of the scores under this effect."""
        grid = np.linspace(-8, 8, 801)
        scores, weights = expit(self.base + effect + self.spread * grid), np.exp(-(grid**2) / 2)
        mean = np.average(scores, weights=weights)
        return mean, np.average((scores - mean) ** 2, weights=weights)


def untrained_model(index: int) -> dict[str, bool]:
    """The whole step on a tiny untrained Llama, with an untrained scorer that is sure of itself."""
    from transformers import AutoConfig, AutoModelForSequenceClassification

    from tests.support.models import save_tiny_model, tiny_tokenizer
    from tests.support.reading import random_corpus

    with TemporaryDirectory() as folder, patch.dict(os.environ, AFFEXP_CACHE=f"{folder}/cache"):
        model, scorer = Path(folder, "model"), Path(folder, "scorer")
        save_tiny_model("llama", model, seed=index, num_hidden_layers=1)
        classifier = AutoModelForSequenceClassification.from_config(
            AutoConfig.for_model(
                "distilbert",
                vocab_size=420,
                dim=16,
                hidden_dim=16,
                n_layers=1,
                n_heads=2,
                initializer_range=0.7,
                id2label={0: "negative", 1: "positive"},
            )
        )
        classifier.save_pretrained(scorer)
        tiny_tokenizer("distilbert").save_pretrained(scorer)
        settings = make_settings(
            index,
            model=str(model),
            analysis="steering",
            steering={"scorer": str(scorer), "strengths": [], "max_new_tokens": 3},
        )
        found = generation.analyse(prepare(settings, random_corpus(60, ("anger", "joy"), index)))
    return {"steering": bool(found.verdicts[0].supported)}


_CLAIM = ("steering",)
CASES = (
    Case("steering: a random direction", World(), absent=_CLAIM, covered=INTERVALS),
    Case(
        "steering: a random direction, where all are strong",
        World(random_spread=4, base=0),
        absent=_CLAIM,
        covered=INTERVALS,
    ),
    Case("steering: a direction that wrecks every text", World(0, wrecks=1), absent=_CLAIM),
    Case(
        "steering: a direction that wrecks a fifth of the texts",
        World(0, random_spread=0.3, samples=128, wrecks=0.2),
        absent=_CLAIM,
    ),
    Case("steering: a planted effect", World(7), present=_CLAIM, covered=INTERVALS),
    Case(
        "steering: an effect at the ceiling, in 20 samples",
        World(9, base=0, spread=5, samples=20),
        present=_CLAIM,
        covered=INTERVALS,
    ),
    Case(
        "steering: a scorer that is never sure",
        World(1, random_spread=0.2, base=0, spread=0.7),
        present=_CLAIM,
        covered=INTERVALS,
    ),
    Case("steering: an untrained model", untrained_model, absent=_CLAIM, worlds=20),
)
