"""The step `vectors`: its checks, and all that it finds and saves."""

from importlib.util import find_spec

import numpy as np
import pandas as pd

from affexp.analyses.caching import cached
from affexp.analyses.geometry.rated import with_ratings
from affexp.analyses.vectors import accuracy, components, steering
from affexp.analyses.vectors.control_vectors import control_vectors
from affexp.analyses.vectors.extraction import (
    emotion_vectors,
    layer_of,
    main_layer,
    model_of,
    neutral_components,
    token_scale,
    vectors_key,
    writer_of,
)
from affexp.analyses.vectors.saved import FILE, EmotionVectors
from affexp.data.unlabelled import neutral_texts
from affexp.errors import AffexpError, Undefined
from affexp.numerics.vectors.contrasts import means_of, unit_rows
from affexp.numerics.vectors.layout import clusters, principal_scores
from affexp.results import Findings, Omitted, attempt, by_layer, findings_of
from affexp.study.saved_model import SavedModel
from affexp.study.stages import Study, resolve_layers

_NO_GGUF = 'GGUF files need an extra: pip install ".[gguf]".'


def check(study: Study) -> None:
    """Refuse a layer, a file or a wish that cannot be served. Loads no model."""
    settings, prompted = study.settings, study.prompted
    vectors = settings.vectors
    depth = study.readings.depth if prompted is None else prompted.checkpoint.depth
    if depth is not None and settings.model.blocks is None:
        layers = resolve_layers("analysis.layers", settings.analysis.layers, depth)
        main_layer(vectors.layer, layers, depth)
    if prompted is not None:
        neutral_texts(vectors.neutral)
    if not all(map(str.strip, vectors.prompts)):
        raise AffexpError("vectors.prompts holds an empty prompt. Use ones such as 'He feels'.")
    for key in ("steer", "gguf"):
        if getattr(vectors, key) is True and isinstance(why := attempt(writer_of, study), Omitted):
            raise AffexpError(f"vectors.{key}=true: {why.reason}")
    if vectors.gguf is True and find_spec("gguf") is None:
        raise AffexpError(_NO_GGUF)


def analyse(study: Study) -> Findings:
    vectors = _saved(study)
    if not vectors.vectors[vectors.place(None)].any():
        raise Undefined(
            f"all classes have one mean in layer {vectors.layer}. Choose another vectors.layer."
        )
    layout, order = _layout(study, vectors)
    return (
        Findings({"vectors/layer": vectors.layer}, files={FILE: vectors.to_bytes()})
        | findings_of("vectors/neutral_components", _denoising, study)
        | accuracy.analyse(study)
        | layout
        | components.analyse(study, vectors.vectors)
        | findings_of("vector_tokens", _favoured_tokens, study)
        | steering.analyse(study, order)
        | findings_of("vectors/gguf", _exported, study, vectors)
    )


def _saved(study: Study) -> EmotionVectors:
    prompted, bundled = study.prompted, study.settings.dataset.name in ("demo", "stories")
    return EmotionVectors(
        study.selection.classes,
        study.layers,
        layer_of(study),
        study.readings.depth,
        # Only the notice that says who wrote the corpus; others may quote a user's files.
        study.source.notices[:1] if bundled else (),
        emotion_vectors(study),
        token_scale(study) if prompted else None,
        SavedModel.of(prompted, study.source.labels) if prompted else None,
    )


def _denoising(study: Study) -> Findings:
    model_of(study)
    counts = by_layer(study.layers, (0 if c is None else len(c) for c in neutral_components(study)))
    metrics = {"vectors/neutral_components": counts[layer_of(study)]}
    return Findings(metrics, {"vectors_neutral_components": counts})


def _layout(study: Study, vectors: EmotionVectors) -> tuple[Findings, np.ndarray]:
    """The main layer's cosines, clusters and components, and the clusters' order of the labels."""
    place, labels = vectors.place(None), np.array(vectors.labels)
    own = vectors.vectors[place].astype(float)
    cosines = (unit_rows(own) @ unit_rows(own).T).clip(-1, 1)
    order, numbers = _clusters(study, cosines)
    first, second = np.repeat(order, len(order)), np.tile(order, len(order))
    pairs = {"first": labels[first], "second": labels[second], "cosine": cosines[first, second]}
    scores = principal_scores(own, components.COMPONENTS)[0]
    each = {
        "label": labels,
        "layer": vectors.layer,
        "cluster": numbers,
        "accuracy": means_of(accuracy.layer_hits(study)[place], accuracy.tested_members(study)),
        "norm": np.linalg.norm(own, axis=1),
    } | {f"pc{number}": column for number, column in enumerate(scores.T, 1)}
    table = with_ratings(pd.DataFrame(each).iloc[order].reset_index(drop=True), study)
    tables = {"vector_labels": table, "vector_cosines": pd.DataFrame(pairs)}
    return Findings({"vectors/clusters": numbers.max()}, tables=tables), order


# Cached for scikit-learn's import, which takes longer than the rest of a cached run.
@cached(data=lambda study: None)
def _clusters(study: Study, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return clusters(cosines)


def _favoured_tokens(study: Study) -> Findings:
    writer_of(study)
    return Findings(tables={"vector_tokens": _top_tokens(study, layer_of(study))})


@cached("vectors.top_tokens", data=vectors_key)
def _top_tokens(study: Study, layer: int) -> pd.DataFrame:
    from affexp.lm.pushes import top_tokens

    vectors, count = _saved(study), study.settings.vectors.top_tokens
    pushes = np.array([vectors.push(label, layer) for label in vectors.labels])
    tokens, logits = top_tokens(writer_of(study).load(), pushes, count)
    # Quoted, since a token may be a space, a comma or a line break.
    listed = [" ".join(map(repr, row)) for row in tokens]
    return pd.DataFrame({"label": vectors.labels, "tokens": listed, "top_logit": logits[:, 0]})


def _exported(study: Study, vectors: EmotionVectors) -> Findings:
    if study.settings.vectors.gguf is False:
        return Findings()
    architecture = writer_of(study).checkpoint.config.get("model_type", "")
    if find_spec("gguf") is None:
        raise Undefined(_NO_GGUF)
    return Findings(files=control_vectors(vectors, architecture))
