"""The dissimilarity of every two kept classes, in every layer."""

import numpy as np

from affexp.analyses.geometry.class_means import cosine_distances, crossnobis_distances
from affexp.cache import Arrays, content_key
from affexp.console import with_progress
from affexp.numerics.geometry.mds import pair_form, square_form
from affexp.numerics.inference.chance import chance_p
from affexp.settings import Settings
from affexp.study.stages import Study

CHANCE = 0.5


def dissimilarities(study: Study) -> np.ndarray:
    """`analysis.distance`, layers x classes x classes. A filtered pair is as close as chance."""
    distance = study.settings.analysis.distance
    passed = np.asarray(True)
    if filters_pairs(study.settings):
        passed = pair_p_values(study) < study.settings.analysis.alpha
    if distance in ("probe", "probe_rescaled"):
        return from_accuracy(np.where(passed, accuracies(study), CHANCE), distance)
    measure = {"cosine": cosine_distances, "crossnobis": crossnobis_distances}[distance]
    stored = study.cache.get_or_compute(
        "geometry",
        content_key("distances-1", study.key, study.settings.seed, distance),
        lambda: {"pairs": np.array([pair_form(measure(study, layer)) for layer in study.layers])},
    )
    return square_form(np.where(passed, stored["pairs"], 0).astype(float))


def from_accuracy(accuracy: np.ndarray, distance: str) -> np.ndarray:
    """The `probe` or `probe_rescaled` matrices of `accuracy[..., pairs]`."""
    accuracy = np.asarray(accuracy, float)
    return square_form({"probe": accuracy, "probe_rescaled": (2 * accuracy - 1).clip(0)}[distance])


def accuracies(study: Study) -> np.ndarray:
    """The probes' test accuracy, layers x pairs."""

    def compute() -> Arrays:
        layers = with_progress("Probing layers", study.layers)
        return {"pairs": np.array([study.probes.accuracy(layer) for layer in layers], float)}

    return study.cache.get_or_compute("geometry", content_key("accuracies-1", study.key), compute)[
        "pairs"
    ]


def filters_pairs(settings: Settings) -> bool:
    chosen = settings.analysis.pair_filter
    return settings.dataset.name == "eeg" if chosen == "auto" else bool(chosen)


def pair_p_values(study: Study) -> np.ndarray:
    """Each probe's test against chance, layers x pairs."""
    key = content_key(
        "chance-1", study.key, study.settings.seed, study.settings.analysis.permutations
    )
    return study.cache.get_or_compute("geometry", key, lambda: {"pairs": _test_pairs(study)})[
        "pairs"
    ]


def _test_pairs(study: Study) -> np.ndarray:
    readings, selection, probes = study.readings, study.selection, study.probes
    answers = [
        [np.sign(log_odds).astype(np.int8) for log_odds in probes.held_out(layer)]
        for layer in study.layers
    ]
    p_values = []
    for (first, second), *predicted in zip(selection.pairs, *answers, strict=True):
        items = probes.held_out_items(first, second)
        p_values.append(
            chance_p(
                np.array(predicted),
                np.where(readings.gold[items] == selection.label_index[second], 1, -1),
                readings.groups[items],
                selection.folds[items],
                study.settings.analysis.permutations,
                study.settings.seed,
            )
        )
    return np.transpose(p_values)
