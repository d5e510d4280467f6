"""Put several models on the same classes, with equal counts."""

from dataclasses import replace

from affexp.errors import Undefined
from affexp.settings.build import compose
from affexp.study.remedies import advice
from affexp.study.stages import Study
from affexp.study.threshold import eligible_counts, large_enough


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
    each = [eligible_counts(one.readings, analysis.items) for one in (study, *peers(study))]
    counts = {label: min(one[label] for one in each) for label in study.readings.labels}
    kept = large_enough(counts, study.settings)
    if len(kept) < 2:
        others = () if analysis.items == "all" else ("set analysis.items=all",)
        raise Undefined(
            "the models of analysis.match_models share fewer than two kept classes. "
            + advice(counts, study.settings, others)
        )
    per_class = analysis.items_per_class or min(kept.values())
    return study.with_analysis(classes=tuple(kept), items_per_class=per_class)
