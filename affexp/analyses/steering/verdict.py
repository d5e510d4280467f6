"""Does the fitted direction move the score more than random ones, in texts that are still texts?"""

import math

import numpy as np
import pandas as pd

from affexp.analyses.steering.intervals import Estimate, bounded_mean
from affexp.numerics.inference.permutation import p_value
from affexp.results import Findings, Verdict

LEAST_DIRECTIONS = 19
BROKEN_PERPLEXITY = 5  # times that of the unsteered texts
LEAST_INTACT = 0.75


def is_intact(texts: pd.DataFrame, unsteered_perplexity: float) -> np.ndarray:
    """The mask of texts that are neither empty nor far less probable than the unsteered ones."""
    limit = texts["tokens"] * np.log(BROKEN_PERPLEXITY * unsteered_perplexity)
    return ((texts["text"] != "") & (texts["surprisal"] <= limit)).to_numpy()


def judge(
    shifts: np.ndarray, intact: np.ndarray, random: np.ndarray, where: str, alpha: float
) -> Findings:
    """The verdict and its p.

    Args:
        shifts: For each pair of samples, the score toward the target minus that away from it.
        intact: The mask of pairs in which neither text is broken.
        random: Each random direction's mean shift.
        where: The layers, for the evidence.
        alpha: The test's level.
    """
    needed = max(LEAST_DIRECTIONS, math.ceil(1 / alpha) - 1)
    if len(random) < needed:
        reason = (
            f"{len(random)} random directions are too few. Set steering.random_directions={needed}."
        )
        return Findings(
            omitted={"steering/p": reason}, verdicts=(Verdict("steering", None, reason),)
        )
    shift = bounded_mean(shifts, -1, alpha)
    p = float(p_value(abs(shift.value), np.abs(random)))
    evidence = (
        f"shift {shift.value:+.2f} [{shift.low:+.2f}, {shift.high:+.2f}] in {where}; "
        f"{len(random)} random directions reach {np.abs(random).max():.2f}"
    )
    objection = _objection(shift, shifts[intact], intact.mean(), alpha)
    supported = p <= alpha and shift.low > 0 and not objection
    evidence += f"; {objection}" if objection else ""
    return Findings({"steering/p": p}, verdicts=(Verdict("steering", supported, evidence, p=p),))


def _objection(shift: Estimate, intact: np.ndarray, share: float, alpha: float) -> str:
    """Why even a large shift would not count. A classifier also scores nonsense."""
    if share < LEAST_INTACT:
        return f"{1 - share:.0%} of the pairs hold a broken text, so lower steering.strength"
    if shift.high < 0:
        return "the target lowers the probability of steering.scorer_label"
    if shift.low > 0 and bounded_mean(intact, -1, alpha).low <= 0:
        return "the shift rests on broken texts"
    return ""
