"""The kept classes that have human ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affexp.analyses.geometry.layerwise import more_classes
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.errors import Undefined
from affexp.results import Omitted, attempt
from affexp.study.stages import Study


@dataclass(frozen=True, eq=False)
class RatedClasses:
    """`classes` indexes `Selection.classes`, and `ratings` is those classes x axes."""

    classes: np.ndarray
    ratings: np.ndarray


def rated_classes(study: Study, norms: MatchedNorms, axes: Sequence[str] = PLANE) -> RatedClasses:
    """Raises Undefined where too few kept classes are rated, or all are rated alike."""
    classes, needed = study.selection.classes, study.settings.norms.min_classes
    if absent := [axis for axis in axes if axis not in norms.axes]:
        raise Undefined(f"the {norms.name} norms have no column for {absent[0]}.")
    known = norms.on(axes)
    rated = {index: known[name] for index, name in enumerate(classes) if name in known}
    if len(rated) < needed:
        remedy = (
            more_classes(study)
            if len(known) >= needed
            else "Give more labels a word with norms.words, or add ratings with norms.custom."
        )
        raise Undefined(
            f"{len(rated)} of the {len(classes)} kept classes have {norms.name} ratings, and "
            f"norms.min_classes asks for {needed}. {remedy}"
        )
    ratings = np.array(list(rated.values()), float)
    for axis, spread in zip(axes, np.ptp(ratings, axis=0), strict=True):
        if not spread:
            raise Undefined(
                f"all rated classes have the same {axis} in the {norms.name} norms. "
                "Check the file and norms.words."
            )
    return RatedClasses(np.array(list(rated)), ratings)


def with_ratings(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """The table with each label's valence and arousal in the primary set, if that can be tested."""
    rated = attempt(rated_classes, study, study.primary_norms)
    if isinstance(rated, Omitted):
        return table
    labels = [study.selection.classes[index] for index in rated.classes]
    ratings = pd.DataFrame(rated.ratings, labels, list(PLANE))
    return table.assign(norms=study.primary_norms.name).join(ratings, on="label")


def ratings_table(study: Study) -> pd.DataFrame:
    """A row for each set and kept class: the word that stood for it, and its ratings."""
    axes = dict.fromkeys(axis for norms in study.norms for axis in norms.axes)
    rows = [
        {"norms": norms.name, "label": label, "word": rating.word}
        | dict(zip(norms.axes, rating.values, strict=True))
        for norms in study.norms
        for label in study.selection.classes
        if (rating := norms.ratings.get(label))
    ]
    table = pd.DataFrame(rows, columns=["norms", "label", "word", *axes])
    return table.astype(dict.fromkeys(axes, float))
