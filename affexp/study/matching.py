"""Put several models on the same classes, with equal counts."""

from dataclasses import replace

import numpy as np

from affexp.errors import Undefined
from affexp.settings.build import compose
from affexp.study.selection import eligible_items
from affexp.study.stages import Study


def peers(study: Study) -> list[Study]:
    """The same study of each other model in `analysis.match_models`."""
    own = study.settings.model
    shared = own.model_dump(include={"dtype", "device", "quantization", "batch_tokens"})
    models = [
        compose(study.settings.presets, {"model": {"preset": name} | shared}).model
        for name in study.settings.analysis.match_models
    ]
    return [
        replace(study, settings=study.settings.model_copy(update={"model": model}))
        for model in models
        if (model.name, model.weights) != (own.name, own.weights)
    ]


def matched(study: Study) -> Study:
    """The study narrowed to the classes that every model keeps, each cut to the smallest count."""
    analysis = study.settings.analysis
    if not analysis.match_models:
        return study
    labels = study.readings.labels
    counts = np.min(
        [
            np.bincount(one.gold[eligible_items(one, analysis.items)], minlength=len(labels))
            for one in (study.readings, *(peer.readings for peer in peers(study)))
        ],
        axis=0,
    )
    kept = {
        label: count
        for label, count in zip(labels, counts, strict=True)
        if analysis.keeps(label, count)
    }
    if len(kept) < 2:
        raise Undefined(
            "the models of analysis.match_models share fewer than two kept classes. "
            "Lower analysis.min_class_count."
        )
    per_class = analysis.items_per_class or int(min(kept.values()))
    return study.with_analysis(classes=tuple(kept), items_per_class=per_class)
