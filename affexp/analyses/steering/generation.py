"""Does adding a direction change the valence of what the model writes, and at what cost?"""

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.ratings.fits import ratings_key
from affexp.analyses.steering.directions import (
    corpus_rating,
    neutral_route,
    route,
    steering_layers,
    unit,
    unit_directions,
)
from affexp.analyses.steering.effects import FITTED, RANDOM, THROUGH_NEUTRAL, effects
from affexp.console import progress
from affexp.data.cells import comparable
from affexp.errors import AffexpError, Undefined
from affexp.lm.checkpoint import Checkpoint, find_checkpoint
from affexp.results import Findings, Omitted, attempt
from affexp.study.prompted import PromptedModel
from affexp.study.stages import Study


def check(study: Study) -> None:
    """Among other steps, undefined steering is left out; alone, there would be nothing to run."""
    found = attempt(_require, study)
    if isinstance(found, Omitted) and study.settings.analysis.steps == ("steering",):
        raise AffexpError(f"analysis=steering: {found.reason}")


def _require(study: Study) -> tuple[PromptedModel, Checkpoint, str]:
    """The model to steer, the scorer and its label. Loads nothing."""
    prompted, steering = study.prompted, study.settings.steering
    if prompted is None or prompted.checkpoint.kind != "causal":
        raise Undefined("steering needs a causal language model and a corpus of texts.")
    stops, norms = route(study), study.primary_norms
    axes = norms.axes if study.source.labels else ()
    if steering.direction != "probe" and not (
        corpus_rating(study) or comparable(steering.direction) in axes
    ):
        known = dict.fromkeys(("probe", *axes, *study.rated) if axes else study.rated)
        raise AffexpError(
            f"steering.direction={steering.direction} is no rating of the {norms.name} norms or of "
            f"the corpus. Use {', '.join(known)}, or add a column to norms.axes or "
            "dataset.rating_columns."
        )
    if steering.direction == "probe" or steering.layers == "paper":
        labels = [label.casefold() for label in study.source.labels]
        if not labels:
            raise Undefined(
                f"the corpus has no labels. Set steering.direction to {' or '.join(study.rated)}, "
                "with steering.layers=auto or a list."
            )
        if not set(stops) <= set(labels) or len(set(stops)) < len(stops):
            raise Undefined(
                f"cannot steer from {' to '.join(stops)}. Set steering.source, steering.target "
                f"and steering.neutral to different labels among: {', '.join(labels)}."
            )
    scorer = find_checkpoint(steering.scorer, None, study.cache)
    names = {name.casefold(): name for name in scorer.config.get("id2label", {}).values()}
    if steering.scorer_label.casefold() not in names:
        raise AffexpError(
            f"steering.scorer has no label {steering.scorer_label!r}. Use a text classifier, and "
            f"set steering.scorer_label to one of its labels: {', '.join(names) or 'it has none'}."
        )
    return prompted, scorer, names[steering.scorer_label.casefold()]


def analyse(study: Study) -> Findings:
    scorer, layers = _require(study)[1], steering_layers(study)
    texts, direction = _scored_texts(study, layers, scorer.commit)
    generated = Findings(
        tables={"steering_texts": texts}, files={"direction.safetensors": direction}
    )
    if isinstance(detour := _second_route(study, layers), Omitted):
        generated |= Findings(omitted={"steering/through_neutral": detour.reason})
    return generated | effects(texts, layers, study.settings)


def _second_route(study: Study, layers: tuple[int, ...]) -> np.ndarray | Omitted | None:
    """The vectors through neutral, where `steering.route=both` asks for them beside the direct."""
    steering = study.settings.steering
    wanted = steering.route == "both" and steering.direction == "probe"
    return attempt(neutral_route, study, layers) if wanted else None


def _origin(study: Study) -> object:
    """What the directions come from. Their own last bits depend on the machine."""
    return ratings_key(study) if corpus_rating(study) else study.with_analysis(classes=None).key


@cached("steering", "norms", "analysis.classes", data=_origin)
def _scored_texts(
    study: Study, layers: tuple[int, ...], scorer_commit: str
) -> tuple[pd.DataFrame, bytes]:
    """The texts with their scores, and the direction's file. The commit is for the cache key."""
    from affexp.lm.scorer import label_probability

    prompted, scorer, label = _require(study)
    texts, direction = _generate(study, prompted, layers, unit_directions(study, layers))
    device = study.settings.model.device
    scores = label_probability(scorer, label, list(texts["text"]), device)
    return texts.assign(score=scores), direction


def _generate(
    study: Study, prompted: PromptedModel, layers: tuple[int, ...], directions: np.ndarray
) -> tuple[pd.DataFrame, bytes]:
    """The texts of every condition, and the fitted direction's file."""
    from affexp.lm.direction import Direction
    from affexp.lm.sampling import Sampler

    settings, model = study.settings, prompted.load()
    steering = settings.steering
    sampler = Sampler(model, settings)
    unsteered = sampler.sample()
    norms = sampler.typical_norms(unsteered, layers)[:, None]
    source, meaning = prompted.checkpoint, f"Probe normals from {' to '.join(route(study))}"
    if steering.direction != "probe":
        meaning = f"Toward higher {steering.direction} in the {study.primary_norms.name} norms"

    def scaled(units: np.ndarray) -> Direction:
        vectors = dict(zip(layers, units * norms, strict=True))
        return Direction(vectors, source.name, settings.model.blocks, source.commit, meaning)

    def table(name: str, strength: float, continuations: list[list[int]]) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "direction": name,
                "strength": strength,
                "sample": range(len(continuations)),
                "prompt": sampler.prompts,
                "text": sampler.decode(continuations),
                "tokens": [len(ids) for ids in continuations],
                "surprisal": sampler.surprisal(continuations),
            }
        )

    fitted = scaled(directions)
    draw = np.random.default_rng(settings.seed)
    doses = [(FITTED, fitted, dose) for dose in sorted({*steering.strengths, steering.strength})]
    if isinstance(detour := _second_route(study, layers), np.ndarray):
        doses.append((THROUGH_NEUTRAL, scaled(detour), steering.strength))
    doses += [
        (f"{RANDOM} {number}", scaled(unit(draw.normal(size=directions.shape))), steering.strength)
        for number in range(1, steering.random_directions + 1)
    ]
    tables = [table(FITTED, 0.0, unsteered)]
    with progress("Steering", 2 * len(doses)) as advance:
        for name, direction, dose in doses:
            for strength in (-dose, dose):
                with direction.applied(model.network, strength):
                    continuations = sampler.sample()
                tables.append(table(name, strength, continuations))
                advance(1)
    return pd.concat(tables, ignore_index=True), fitted.to_bytes()
