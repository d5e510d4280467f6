"""Which way to steer, and in which layers."""

from itertools import pairwise

import numpy as np

from affexp.analyses.geometry.rated import rated_classes
from affexp.analyses.ratings.fits import rating_direction
from affexp.analyses.ratings.names import find_rating
from affexp.data.cells import comparable
from affexp.data.lexicon import PLANE
from affexp.errors import Undefined
from affexp.study.stages import Study, resolve_layers

STEERED_LAYERS = 3


def route(study: Study, through_neutral: bool = False) -> list[str]:
    """The classes that a probe direction passes through."""
    steering = study.settings.steering
    through = [steering.neutral] if through_neutral or steering.route == "neutral" else []
    return [name.strip().casefold() for name in (steering.source, *through, steering.target)]


def steering_layers(study: Study) -> tuple[int, ...]:
    """The layers of `steering.layers`.

    `auto` takes the quartiles of the analysed layers, which no data and no seed can move. `paper`
    takes those where the source-target probe's accuracy rises most.
    """
    chosen, count = study.settings.steering.layers, len(study.layers)
    if not isinstance(chosen, str):
        return resolve_layers("steering.layers", chosen, study.readings.depth)
    if count <= STEERED_LAYERS:
        return study.layers
    if chosen == "auto":
        parts = STEERED_LAYERS + 1
        return tuple(study.layers[count * part // parts] for part in range(1, parts))
    stops = route(study)
    pair = _pair_study(study, stops[0], stops[-1])
    rises = np.diff([pair.probes.accuracy(layer)[0] for layer in study.layers])
    steepest = np.argsort(-rises, kind="stable")[:STEERED_LAYERS]
    return tuple(study.layers[index + 1] for index in sorted(steepest))


def unit_directions(study: Study, layers: tuple[int, ...]) -> np.ndarray:
    """Layers x width, in raw activation space, toward the target or the higher rating."""
    if study.settings.steering.direction == "probe":
        return unit(_summed_legs(study, route(study), layers))
    if name := corpus_rating(study):
        return unit(np.array([rating_direction(study, name, layer) for layer in layers]))
    return unit(np.array([_rating_axis(study, layer) for layer in layers]))


def corpus_rating(study: Study) -> str | None:
    """The rating of single texts that `steering.direction` names. It goes before the norms'."""
    direction = study.settings.steering.direction
    return None if direction == "probe" else find_rating(direction, study.rated)


def neutral_route(study: Study, layers: tuple[int, ...]) -> np.ndarray:
    """The paper's way through neutral: two unit vectors, one after the other, and not rescaled."""
    return _summed_legs(study, route(study, through_neutral=True), layers)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _summed_legs(study: Study, stops: list[str], layers: tuple[int, ...]) -> np.ndarray:
    return np.sum([_probe_normals(study, *leg, layers) for leg in pairwise(stops)], axis=0)


def _pair_study(study: Study, first: str, second: str) -> Study:
    """A pair's probes do not depend on the other classes, so only this pair is fitted."""
    pair = study.with_analysis(classes=(first, second))
    try:
        _ = pair.selection
    except Undefined as reason:
        raise Undefined(
            f"steering needs {first} and {second} among the kept classes, but {reason}"
        ) from None
    return pair


def _probe_normals(study: Study, source: str, target: str, layers: tuple[int, ...]) -> np.ndarray:
    pair = _pair_study(study, source, target)
    toward_target = 1 if pair.selection.classes[1].casefold() == target else -1
    normals = [pair.probes.at(layer).weights[0].mean(axis=0) for layer in layers]
    return toward_target * unit(np.array(normals))


def _rating_axis(study: Study, layer: int) -> np.ndarray:
    """How the class means move with one rating beyond valence and arousal."""
    axis = comparable(study.settings.steering.direction)
    axes = tuple(dict.fromkeys((*PLANE, axis)))
    rated = rated_classes(study, study.primary_norms, axes)
    means = study.class_means(layer).to_numpy()[rated.classes]
    centred = rated.ratings - rated.ratings.mean(axis=0)
    return np.linalg.lstsq(centred, means - means.mean(axis=0))[0][axes.index(axis)]
