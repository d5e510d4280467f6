"""Effect sizes and their intervals, from the scored texts of a steering run."""

import numpy as np
import pandas as pd
from scipy import stats

from affexp.numerics.inference.bootstrap import interval
from affexp.results import Findings
from affexp.settings import Settings


def effects(texts: pd.DataFrame, layers: tuple[int, ...], settings: Settings) -> Findings:
    alpha, strength = settings.analysis.alpha, settings.steering.strength
    scores = texts.pivot(index=["direction", "strength"], columns="sample", values="score")
    toward, away = (scores.xs(dose, level="strength") for dose in (strength, -strength))
    shifts = toward - away
    random = shifts.drop("fitted").mean(axis=1)
    metrics = (
        _named("valence_shift", _mean_interval(shifts.loc["fitted"], alpha))
        # The unit is the direction, so that the interval covers the luck of the draw.
        | _named("random_shift", _mean_interval(random, alpha))
        | {"steering/random_shift_largest": random.abs().max()}
        | {"steering/unsteered_valence": scores.loc[("fitted", 0.0)].mean()}
    )
    omitted = {}
    size = _cohens_d(toward.loc["fitted"].to_numpy(), away.loc["fitted"].to_numpy(), settings)
    if np.isfinite(size).all():
        metrics |= _named("cohens_d", size)
    else:
        omitted["steering/cohens_d"] = "the scores do not vary. Raise steering.samples."

    doses = _doses(texts, alpha)
    fitted = doses[doses["direction"] == "fitted"].set_index("strength")["perplexity"]
    for name, dose in (("unsteered", 0.0), ("toward", strength), ("away", -strength)):
        if np.isfinite(fitted[dose]):
            metrics[f"steering/perplexity_{name}"] = fitted[dose]
        else:
            omitted[f"steering/perplexity_{name}"] = "the model wrote nothing. Change the prompts."
    shift, chance = (
        "{:+.2f} ({:+.2f} to {:+.2f})".format(
            *(metrics[f"steering/{name}{end}"] for end in ("", "_low", "_high"))
        )
        for name in ("valence_shift", "random_shift")
    )
    statement = (
        f"Steering at ±{strength:g} of the activation norm in layers {', '.join(map(str, layers))} "
        f"shifts the scorer's verdict by {shift}; random directions shift it by {chance}."
    )
    return Findings(
        metrics, tables={"steering_doses": doses}, omitted=omitted, statements=(statement,)
    )


def _named(name: str, values: tuple[float, ...]) -> dict[str, float]:
    ends = ("", "_low", "_high")
    return {f"steering/{name}{end}": value for end, value in zip(ends, values, strict=True)}


def _mean_interval(values: pd.Series, alpha: float) -> tuple[float, float, float]:
    """The mean, and the ends of its t interval."""
    reach = stats.t.ppf(1 - alpha / 2, len(values) - 1) * values.sem()
    return values.mean(), values.mean() - reach, values.mean() + reach


def _cohens_d(toward: np.ndarray, away: np.ndarray, settings: Settings) -> tuple[float, ...]:
    """The difference in pooled standard deviations, with a bootstrap over the paired samples."""
    count = len(toward)
    draws = np.random.default_rng(settings.seed).integers(
        count, size=(settings.analysis.bootstrap, count)
    )
    picks = np.vstack([np.arange(count), draws])
    first, second = toward[picks], away[picks]
    spread = np.sqrt((first.var(axis=1, ddof=1) + second.var(axis=1, ddof=1)) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = (first - second).mean(axis=1) / spread
        return sizes[0], *map(float, interval(sizes[1:], settings.analysis.alpha))


def _doses(texts: pd.DataFrame, alpha: float) -> pd.DataFrame:
    """A row for each condition: the mean score, its interval, and the perplexity per token."""
    rows = []
    for (direction, strength), some in texts.groupby(["direction", "strength"]):
        score, low, high = np.clip(_mean_interval(some["score"], alpha), 0, 1)
        tokens = some["tokens"].sum()
        perplexity = np.exp(some["surprisal"].sum() / tokens) if tokens else np.nan
        rows.append((direction, strength, score, low, high, perplexity))
    columns = ["direction", "strength", "score", "score_low", "score_high", "perplexity"]
    return pd.DataFrame(rows, columns=columns)
