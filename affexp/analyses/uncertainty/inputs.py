"""What the uncertainty models start from: answers, probes that no error has trained, splits."""

import numpy as np

from affexp.errors import Undefined
from affexp.study.folds import deal_folds
from affexp.study.stages import Study


def answers_of(study: Study) -> np.ndarray:
    """Every item's answer. Raises Undefined where the source has none."""
    if study.readings.answers is None:
        raise Undefined(
            "there are no answers, so no item is wrong. Use a model that writes text, or add "
            "`predictions` to the features."
        )
    return study.readings.answers


def on_correct_items(study: Study) -> tuple[Study, np.ndarray]:
    """The study whose probes are fitted on correct items alone, and every item's answer."""
    answers = answers_of(study)
    if study.settings.analysis.items != "correct":
        study = study.with_analysis(items="correct")
    try:
        study.selection  # noqa: B018
    except Undefined:
        # The selection's own advice, to use all items, would not help here.
        raise Undefined(
            "only correct items may train its probes, and fewer than two classes have enough of "
            "them in every fold. Lower analysis.min_class_count."
        ) from None
    return study, answers


def split(study: Study, items: np.ndarray, parts: int, *, stratify: bool) -> np.ndarray:
    """Deal these items to parts, copies together, and if asked, right and wrong answers evenly."""
    readings, draw = study.readings, np.random.default_rng(study.settings.seed)
    strata = readings.correct[items].astype(int) if stratify else np.zeros(len(items), int)
    return deal_folds(readings.groups[items], strata, parts, draw)
