"""Every kind of input, as a corpus or a feature set.

What was read from a file is kept until the file changes, so a sweep reads each file once.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from affexp.data.assembly import make_corpus
from affexp.data.bundled_corpora import demo_items, story_items
from affexp.data.columns import CorpusColumns
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.eeg import read_eeg
from affexp.data.emobank import emobank_items
from affexp.data.features import (
    check_vectors,
    feature_set,
    read_vectors,
    stored_texts_and_groups,
    with_texts_and_groups,
)
from affexp.data.files import find_file, find_files
from affexp.data.goemotions import goemotions_items
from affexp.data.hub import hub_items
from affexp.data.section import choice, key, reading_for
from affexp.data.table_items import file_items, table_items
from affexp.data.tables.frames import frame_table, with_gaps_as_none
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings

# The sources that use each key. Any other would ignore it, and so run on other data than was meant.
_TABLES = ("file", "hub")
_USED_BY = {
    "path": (*_TABLES, "features", "eeg"),
    "subset": ("hub",),
    "split": ("hub",),
    "text_column": _TABLES,
    "label_column": _TABLES,
    "label_columns": _TABLES,
    "rating_columns": _TABLES,
    "group_column": _TABLES,
    "bad_rows": ("file",),
}
_OWN_GROUPS = {
    "features": "Give the groups as `groups`, beside `labels`",
    "eeg": "Its groups are the `subjects`",
    "emobank": "Its groups are its documents",
    "stories": "Its groups are its topics",
}


def load_source(dataset: DatasetSettings, section: str = "dataset") -> Corpus | FeatureSet:
    """The texts or vectors that a section of the config names.

    Args:
        dataset: The section's keys.
        section: Its name, by which every error and notice calls those keys.

    Example:
        load_source(settings.transfer, section="transfer")
    """
    with reading_for(section):
        _refuse_unused(dataset, dataset.name)
        match dataset.name:
            case "features" | "eeg":
                return load_vectors(dataset)
            case "file":
                files = find_files(key("path"), dataset.path)
                items = file_items(files, CorpusColumns.of(dataset), dataset.bad_rows)
            case "hub":
                items = hub_items(dataset)
            case "demo":
                items = demo_items()
            case "stories":
                items = story_items()
            case "goemotions":
                items = goemotions_items()
            case "emobank":
                items = emobank_items()
        return make_corpus(items, dataset)


def load_vectors(dataset: DatasetSettings, *, annotated: bool = True) -> FeatureSet:
    """The vectors in the file of `dataset.path`; if `annotated`, with its texts and groups."""
    file = find_file(key("path"), dataset.path)
    vectors = read_eeg(file) if dataset.name == "eeg" else read_vectors(file)
    if dataset.name != "eeg" and annotated:
        vectors = with_texts_and_groups(vectors, str(file.path), **stored_texts_and_groups(file))
    return replace(feature_set(vectors, dataset), path=str(file.path))


def from_frame(frame: pd.DataFrame, dataset: DatasetSettings) -> Corpus:
    """The corpus in a DataFrame's text, label and rating columns."""
    _refuse_unused(dataset, "file")
    if dataset.bad_rows == "skip":
        raise AffexpError(f"A DataFrame has no bad rows to skip. Remove {key('bad_rows')}.")
    return make_corpus(table_items([frame_table(frame)], CorpusColumns.of(dataset)), dataset)


def from_arrays(
    features: Any,
    labels: Any,
    predictions: Any,
    dataset: DatasetSettings,
    texts: Any = None,
    groups: Any = None,
) -> FeatureSet:
    """The feature set of arrays or tensors, items x width or layers x items x width.

    `predictions`, `texts` and `groups` may be None.
    """
    _refuse_unused(dataset, "features")
    try:
        array = np.asarray(_without_tensors(features))
    except (ValueError, TypeError, RuntimeError) as error:
        raise AffexpError(f"`features` must convert to one NumPy array: {error}") from None
    gold = with_gaps_as_none(_without_tensors(labels))
    answers, texts, groups = (
        None if values is None else with_gaps_as_none(_without_tensors(values))
        for values in (predictions, texts, groups)
    )
    vectors = check_vectors("The arrays", array, gold, answers)
    return feature_set(with_texts_and_groups(vectors, "The arrays", texts, groups), dataset)


def _refuse_unused(dataset: DatasetSettings, source: str) -> None:
    for name, users in _USED_BY.items():
        value = getattr(dataset, name)
        if value and (name, value) != ("bad_rows", "refuse") and source not in users:
            remedy = f"Remove it, or set {choice(' or '.join(users))}"
            if name == "group_column" and source in _OWN_GROUPS:
                remedy = f"Remove it. {_OWN_GROUPS[source]}"
            raise AffexpError(f"{choice(source)} does not use {key(name)}. {remedy}.")
    if dataset.mask_emotion_words and source in ("features", "eeg"):
        raise AffexpError(
            f"{key('mask_emotion_words')} hides words before a model reads them, but "
            f"{choice(source)} gives vectors that are already made. Remove it."
        )


def _without_tensors(values: Any) -> Any:
    """The values with an array for each torch tensor. NumPy has no bfloat16 and no gradients."""
    if isinstance(values, list | tuple):
        return [_without_tensors(part) for part in values]
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    return array if array.ndim else array.item()
