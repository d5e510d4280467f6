"""The study behind a saved run, rebuilt from its tables and the cache, with no model."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from affexp.cache import Cache
from affexp.console import say
from affexp.data.corpus import NO_ANSWER, Corpus, FeatureSet
from affexp.data.groups import text_copies
from affexp.data.origins import Origins
from affexp.data.sources import load_source, load_vectors
from affexp.errors import AffexpError
from affexp.results import Outcome
from affexp.settings import DatasetSettings, Settings, make_settings
from affexp.study.activations import Activations
from affexp.study.columns import load_columns
from affexp.study.extraction import Extraction
from affexp.study.folds import BALANCED
from affexp.study.lookup import recorded_readings
from affexp.study.prompted import PromptedModel
from affexp.study.stages import Study
from affexp.threads import limit_threads


def restore(outcome: Outcome) -> Study:
    """The run's study, before any narrowing by `analysis.match_models`.

    Vectors are looked for only when they are asked for, so the items open without them.
    """
    limit_threads()
    settings, table = _settings(outcome), outcome.findings.tables["predictions"]
    restored = _from_cache if "readings_key" in outcome.provenance else _from_features
    derived = Cache() if settings.cache else Cache.temporary()
    study = Study(settings, restored(outcome, settings.dataset), cache=derived)
    if "fold" in table and not np.array_equal(study.folds, table["fold"]):
        raise AffexpError(
            "The run's folds cannot be dealt again from its settings and its predictions table. "
            "If the folder was edited, restore it; otherwise repeat the run."
        )
    return study


def as_matched(study: Study, outcome: Outcome) -> Study:
    """The study, narrowed as `analysis.match_models` narrowed this run. No peer is read."""
    if not study.settings.analysis.match_models:
        return study
    if "matched_classes" not in outcome.provenance:
        raise AffexpError(
            "The run records no classes that the models of analysis.match_models share. If they "
            "share fewer than two, its `omitted` gives the remedy; then repeat the run, which "
            "needs no model while its readings are cached."
        )
    return study.with_analysis(
        classes=tuple(json.loads(outcome.provenance["matched_classes"])),
        items_per_class=int(outcome.provenance["matched_items_per_class"]),
    )


def _settings(outcome: Outcome) -> Settings:
    """What decides the selection and the probes. Keys that a folder lacks get their defaults.

    The run's device may not exist here, and its steps may name code that is not to be imported.
    """
    saved = outcome.settings
    return make_settings(
        saved["seed"],
        saved.get("cache", True),
        dataset=saved["dataset"],
        prompt=saved["prompt"],
        protocol=saved["protocol"],
        analysis={key: value for key, value in saved["analysis"].items() if key != "steps"},
    )


def _from_cache(outcome: Outcome, dataset: DatasetSettings) -> Activations:
    provenance, table = outcome.provenance, outcome.findings.tables["predictions"]
    texts, depth = tuple(table["text"]), int(provenance["depth"])
    deeper = partial(_read_deeper, outcome, Cache())
    stored, key = recorded_readings(provenance["readings_key"], texts, depth, Cache(), deeper)
    groups = table["group"].to_numpy() if "group" in table else text_copies(list(table["text"]))
    origins = _origins(outcome) if "row" in table else _origins_in_source(outcome, dataset)
    return replace(_recorded(outcome, key, stored.layer, groups), origins=origins)


def _read_deeper(outcome: Outcome, cache: Cache) -> bool:
    """Read the layers that the run stopped short of, if its model is still what it was.

    This is the one thing for which a saved run loads a model. Its own code is never trusted.
    """
    saved, provenance, tables = outcome.settings, outcome.provenance, outcome.findings.tables
    here = {"dtype": provenance["dtype"], "device": "auto", "trust_remote_code": False}
    texts, labels = tuple(tables["predictions"]["text"]), tuple(tables["classes"]["label"])
    try:
        settings = make_settings(
            model=saved["model"] | here, prompt=saved["prompt"], protocol=saved["protocol"]
        )
        prompted = PromptedModel(settings, labels, cache)
    except AffexpError:
        return False
    extraction = Extraction(prompted, Corpus(texts, (), np.full(len(texts), NO_ANSWER)), cache)
    return extraction.key == provenance["readings_key"] and extraction.read_deeper()


def _from_features(outcome: Outcome, dataset: DatasetSettings) -> Activations:
    table = outcome.findings.tables["predictions"]
    features = cache(lambda: _reopened(outcome, dataset))
    groups = table["group"].to_numpy() if "group" in table else features().groups
    recorded = _recorded(
        outcome, outcome.provenance["data_hash"], lambda index: features().layers[index], groups
    )
    return replace(recorded, origins=_origins(outcome) if "row" in table else features().origins)


def _recorded(
    outcome: Outcome, key: str, layer: Callable[[int], np.ndarray], groups: np.ndarray
) -> Activations:
    """These vectors with the texts, labels and answers of the run's tables."""
    table = outcome.findings.tables["predictions"]
    labels = tuple(outcome.findings.tables["classes"]["label"])
    index = {label: place for place, label in enumerate(labels)} | {"": NO_ANSWER}
    gold = table["label"].map(index).to_numpy(int)
    answers = table["answer"].map(index).to_numpy(int) if "answer" in table else None
    return Activations(
        key,
        int(outcome.provenance["depth"]),
        layer,
        labels,
        gold,
        groups,
        answers,
        grouped=outcome.provenance.get("folds") == BALANCED,
        texts=tuple(table["text"]) if "text" in table else None,
    )


def _origins(outcome: Outcome) -> Origins:
    table, key = outcome.findings.tables["predictions"], outcome.provenance.get("columns_key")

    def other_columns() -> pd.DataFrame:
        columns = load_columns(key, Cache()) if key else pd.DataFrame()
        if columns is None:
            say(
                "The source's other columns are not in this cache, so `items` lacks them. Join "
                "them on `row`, or repeat the run."
            )
            return pd.DataFrame()
        return columns

    files = table["file"].to_numpy() if "file" in table else None
    return Origins(table["row"].to_numpy(), files, other_columns)


def _origins_in_source(outcome: Outcome, dataset: DatasetSettings) -> Origins | None:
    """For a folder that records no rows: those of the local source, if it is unchanged."""
    if dataset.name in ("file", "demo"):
        with suppress(AffexpError):
            source = load_source(dataset)
            if source.digest == outcome.provenance.get("data_hash"):
                return source.origins
    say("The run records no source rows, so `items` lacks them. Repeat the run to get them.")
    return None


def _reopened(outcome: Outcome, dataset: DatasetSettings) -> FeatureSet:
    """The run's ready-made vectors, from their file. Texts and groups come from its tables."""
    path = outcome.provenance.get("data_path")
    # A folder that moved with its file still finds it under the relative path.
    paths = [one for one in dict.fromkeys([path, dataset.path]) if one]
    if not paths:
        raise AffexpError(
            "The run analysed arrays in memory, which are neither saved nor cached. Pass them to "
            "affexp.analyse_features again, and use its result."
        )
    causes = []
    for one in paths:
        try:
            source = load_vectors(dataset.model_copy(update={"path": one}), annotated=False)
        except AffexpError as error:
            causes.append(str(error))
            continue
        if source.digest == outcome.provenance["data_hash"]:
            return source
        causes.append(f"{one} has changed since the run.")
    raise AffexpError(
        f"The run's vectors cannot be read again: {causes[0]} Put the original file back, or "
        "repeat the run on the new one."
    )
