"""Effect sizes, their intervals and the verdict, from the scored texts of a steering run."""

import numpy as np
import pandas as pd

from affexp.analyses.steering.intervals import Estimate, bounded_mean, cohens_d, t_interval
from affexp.analyses.steering.verdict import is_intact, judge
from affexp.results import Findings
from affexp.settings import Settings

# The names in the tables' `direction` column. A random direction's is followed by its number.
FITTED, THROUGH_NEUTRAL, RANDOM = "fitted", "through neutral", "random"


def effects(texts: pd.DataFrame, layers: tuple[int, ...], settings: Settings) -> Findings:
    """What the texts show. Each condition lists its samples in the same order, as pairs."""
    alpha, strength = settings.analysis.alpha, settings.steering.strength
    rows = texts.groupby(["direction", "strength"]).indices
    score, tokens, surprisal = (texts[name].to_numpy() for name in ("score", "tokens", "surprisal"))
    doses = pd.DataFrame(
        [
            (
                *condition,
                *bounded_mean(score[some], 0, alpha),
                _perplexity(surprisal[some], tokens[some]),
            )
            for condition, some in rows.items()
        ],
        columns=["direction", "strength", "score", "score_low", "score_high", "perplexity"],
    )
    conditions = doses.set_index(["direction", "strength"]).to_dict("index")
    shifts = {
        name: score[rows[name, strength]] - score[rows[name, -strength]]
        for name in doses["direction"].unique()
    }
    random = np.array([one.mean() for name, one in shifts.items() if name.startswith(RANDOM)])
    toward, away, unsteered = rows[FITTED, strength], rows[FITTED, -strength], conditions[FITTED, 0]
    intact = is_intact(texts, unsteered["perplexity"])
    intact_pairs = intact[toward] & intact[away]

    metrics = {
        # The unit is the direction, so that the interval covers the luck of the draw.
        **_named("steering/random_shift", t_interval(random, alpha)),
        "steering/random_shift_largest": np.abs(random).max(),
        "steering/unsteered_valence": unsteered["score"],
        "steering/perplexity_unsteered": unsteered["perplexity"],
        "steering/intact_pairs": intact_pairs.mean(),
    }
    for name, prefix in ((FITTED, "steering"), (THROUGH_NEUTRAL, "steering/through_neutral")):
        if name in shifts:
            metrics |= _named(f"{prefix}/valence_shift", bounded_mean(shifts[name], -1, alpha))
            for side, dose in (("toward", strength), ("away", -strength)):
                metrics[f"{prefix}/valence_{side}"] = conditions[name, dose]["score"]
                metrics[f"{prefix}/perplexity_{side}"] = conditions[name, dose]["perplexity"]
    unwritten = [name for name, value in metrics.items() if np.isnan(value)]
    omitted = dict.fromkeys(unwritten, "the model wrote nothing. Change the prompts.")
    if size := cohens_d(score[toward], score[away], alpha):
        metrics |= _named("steering/cohens_d", size)
    else:
        omitted["steering/cohens_d"] = "the scores do not vary. Raise steering.samples."

    defined = {name: value for name, value in metrics.items() if name not in omitted}
    where = f"layer{'s' * (len(layers) > 1)} {', '.join(map(str, layers))}"
    verdict = judge(shifts[FITTED], intact_pairs, random, where, alpha)
    return Findings(defined, tables={"steering_doses": doses}, omitted=omitted) | verdict


def _named(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def _perplexity(surprisal: np.ndarray, tokens: np.ndarray) -> float:
    """Per token over all the texts, and NaN where they have none."""
    return np.exp(surprisal.sum() / tokens.sum()) if tokens.any() else np.nan
