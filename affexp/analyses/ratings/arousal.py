"""Is the texts' arousal read from more than their valence? It rises at both ends of that."""

import numpy as np

from affexp.analyses.ratings.fits import LEAST_ITEMS, Blended, Targets, held_out_groups
from affexp.numerics.inference.instruments import without_common
from affexp.numerics.inference.jackknife import Estimate
from affexp.results import Findings, Verdict
from affexp.study.stages import Study


def beyond_valence(study: Study, targets: Targets, models: list[Blended]) -> Findings:
    """Arousal's partial r beyond valence and its two curves, as rated and as predicted.

    Both are measured with error, so a partial r leaves some of the true valence in. The verdict
    also needs a correlation once each has been taken out through the other.
    """
    assert targets.plane is not None
    (valence, arousal), alpha = targets.plane, study.settings.analysis.alpha
    name, curves = targets.names[arousal], [valence, -2, -1]
    claim, metric = f"rating {name} beyond valence", f"ratings/{name}/beyond_valence_r"
    known = ~np.isnan(targets.values[:, targets.plane]).any(axis=1)
    if known.sum() < LEAST_ITEMS:
        reason = f"fewer than {LEAST_ITEMS} texts are rated for both valence and arousal."
        return Findings(omitted={metric: reason}, verdicts=(Verdict(claim, None, reason),))
    groups = held_out_groups(study, known)

    def r(*series: np.ndarray) -> Estimate:
        return groups.estimate_r(groups.correlation(*series))

    # Cut off at 0, a predicted curve would lack what predicted arousal still has of it.
    pair = models[arousal].linear[known], targets.values[known, arousal]
    predicted = np.column_stack([models[one].linear[known] for one in curves])
    rated = targets.values[known][:, curves]
    partial = r(*pair, np.hstack([predicted, rated]))

    # Valence, and the one curve of it that arousal follows. An instrument must be readable.
    slopes = np.linalg.lstsq(rated - rated.mean(axis=0), pair[1])[0]
    mixes = np.array([[1, 0], [0, slopes[1]], [0, slopes[2]]])
    readable = [r(predicted @ mix, rated @ mix).p < alpha for mix in mixes.T]
    mixes = mixes[:, readable]
    strict = r(*without_common(*pair, predicted @ mixes, rated @ mixes))
    p = max(r(*pair).p, partial.p, strict.p)
    evidence = f"partial r = {partial:.2f}; {strict:.2f} with the errors in valence allowed for"
    for what, column, used in zip(
        ("valence", "the size of valence"), (0, 2), readable, strict=True
    ):
        link = r(pair[1], rated[:, column])
        # Two thirds of the interval's reach, since to overlook this link is the costly mistake.
        if not used and abs(link.value) > (link.high - link.low) / 3:
            evidence = f"arousal follows {what}, which is predicted too poorly to be taken out"
            p = 1.0
    return Findings(partial.metrics(metric), verdicts=(Verdict(claim, p < alpha, evidence, p=p),))
