"""The kept classes that have human ratings."""

import numpy as np

from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.study.stages import Study

AXES = ("valence", "arousal")


def rated_classes(study: Study, norms: MatchedNorms) -> tuple[np.ndarray, np.ndarray]:
    """Their indices into `selection.classes`, and their valence and arousal, n x 2."""
    classes, needed = study.selection.classes, study.settings.norms.min_classes
    rated = {i: norms.ratings[name] for i, name in enumerate(classes) if name in norms.ratings}
    if len(rated) < needed:
        remedy = (
            "Lower analysis.min_class_count, or set analysis.items=all, to keep more classes."
            if len(norms.ratings) >= needed
            else "Give more labels a word with norms.words, or add ratings with norms.custom."
        )
        raise Undefined(
            f"{len(rated)} of the {len(classes)} kept classes have {norms.name} ratings, and "
            f"norms.min_classes asks for {needed}. {remedy}"
        )
    ratings = np.array([(rating.valence, rating.arousal) for rating in rated.values()], float)
    for axis, spread in zip(AXES, np.ptp(ratings, axis=0), strict=True):
        if not spread:
            raise Undefined(
                f"all rated classes have the same {axis} in the {norms.name} norms. "
                "Check the file and norms.words."
            )
    return np.array(list(rated)), ratings
