"""Everything that can be checked before a model loads."""

from importlib.util import find_spec

import numpy as np

from affexp.analyses.geometry.distances import chosen_distance
from affexp.analyses.registry import Functions, chosen_analyses
from affexp.cache import Cache
from affexp.console import say
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.label_keys import refuse_mistyped
from affexp.data.norms import coverage, load_norms
from affexp.data.sources import load_source
from affexp.errors import AffexpError
from affexp.lm.hardware import choose_device
from affexp.lm.loadable import require_loadable
from affexp.settings import Settings
from affexp.study.matching import peers
from affexp.study.remedies import advice
from affexp.study.stages import Study, resolve_layers
from affexp.study.threshold import large_enough, largest_first, needed_count
from affexp.threads import limit_threads


def prepare(
    settings: Settings,
    source: Corpus | FeatureSet | None = None,
    functions: Functions | None = None,
) -> Study:
    """Read the input files and check the settings against them and against the model."""
    limit_threads()
    analyses = chosen_analyses(settings, functions)
    chosen_distance(settings)
    source = source or load_source(settings.dataset)
    refuse_mistyped("prompt.label_words", settings.prompt.label_words, source.labels)
    cache = Cache() if settings.cache else Cache.temporary()
    study = Study(settings, source, load_norms(settings.norms, source.labels), cache)
    analysis = settings.analysis
    choose_device(settings.model.device)
    for one in (study, *peers(study)):
        _check_model(one)
    known = {label.casefold() for label in source.labels}
    if unknown := [name for name in analysis.classes or () if name.casefold() not in known]:
        raise AffexpError(
            f"analysis.classes names {unknown[0]!r}, which is no label. "
            f"The labels are: {', '.join(source.labels) or 'none'}."
        )
    if analysis.match_models and not source.labels:
        raise AffexpError("analysis.match_models matches classes, and there are none. Remove it.")
    if source.grouped:
        _check_groups(source, settings)
    for chosen in analyses:
        chosen.check(study)
    return study


def announce(study: Study) -> None:
    """Say what was made of the input, and which labels have human ratings."""
    source, settings = study.source, study.settings
    for line in source.notices:
        say(line)
    if settings.transfer.path and "transfer" not in settings.analysis.steps:
        say("transfer.path is not used in this run: add analysis=transfer.")
    if not source.labels:
        return
    for line in coverage(study.norms, source.labels):
        say(line)
    sizes = np.bincount(source.gold, minlength=len(source.labels)).tolist()
    counts = dict(zip(source.labels, sizes, strict=True))
    if len(large_enough(counts, settings)) < 2:
        say(
            f"Fewer than two classes have {needed_count(counts, settings)} items, so there will "
            f"be no geometry. {advice(counts, settings)}"
        )


def _check_groups(source: Corpus | FeatureSet, settings: Settings) -> None:
    folds, count = settings.protocol.folds, len(np.unique(source.groups))
    if not source.labels:
        if count < folds:
            raise AffexpError(
                f"There are too few groups for protocol.folds={folds}: the texts lie in {count}. "
                "Give finer groups, or lower protocol.folds as far as 3."
            )
        return
    spans = {
        label: len(np.unique(source.groups[source.gold == index]))
        for index, label in enumerate(source.labels)
    }
    first, second = largest_first(spans, settings)[:2]
    if second < settings.protocol.folds:
        fewer = f"Lower protocol.folds to {second}, or give" if second >= 2 else "Give"
        raise AffexpError(
            f"There are too few groups for protocol.folds={settings.protocol.folds}: two classes "
            f"need a group in every fold, but the most widely spread lie in {first} and {second} "
            f"of the {count} groups. {fewer} finer groups."
        )


def _check_model(study: Study) -> None:
    settings, prompted = study.settings, study.prompted
    depth = study.readings.depth if prompted is None else prompted.checkpoint.depth
    if depth is not None and settings.model.blocks is None:
        resolve_layers("analysis.layers", settings.analysis.layers, depth)
        resolve_layers("steering.layers", settings.steering.layers, depth)
    if prompted is None:
        if settings.analysis.match_models:
            raise AffexpError(
                "analysis.match_models needs a corpus of texts. For ready-made vectors, set "
                "analysis.classes and analysis.items_per_class."
            )
        return
    if not prompted.asks and settings.analysis.items != "all":
        cause = (
            f"{prompted.checkpoint.name} has no head that writes text"
            if prompted.checkpoint.kind == "encoder"
            else "With protocol=bare, or without labels, the model is asked nothing"
        )
        raise AffexpError(
            f"{cause}, so it gives no answer and no item is correct or incorrect. "
            "Set analysis.items=all."
        )
    require_loadable(prompted.checkpoint, settings.model)
    if settings.model.quantization and find_spec("bitsandbytes") is None:
        raise AffexpError('model.quantization needs an extra: pip install ".[quantization]".')
