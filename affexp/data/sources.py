"""Every kind of input, as a corpus or a feature set.

What was read from a file is kept until the file changes, so a sweep reads each file once.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from affexp.data.cells import NUMBER, listing
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.eeg import read_eeg
from affexp.data.features import (
    check_vectors,
    feature_set,
    read_vectors,
    stored_texts_and_groups,
    with_texts_and_groups,
)
from affexp.data.files import BUNDLED, Paths, find_file, find_files
from affexp.data.goemotions import goemotions_items
from affexp.data.groups import text_copies, user_groups
from affexp.data.hub import hub_items
from affexp.data.items import Items
from affexp.data.labelling import Naming, label_items
from affexp.data.origins import Origins
from affexp.data.tables.frames import frame_table, with_gaps_as_none
from affexp.data.texts import Texts, corpus_columns, file_items, table_items, unlabelled_texts
from affexp.data.texts import text_column as column_of_texts
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings

DEMO_NOTICE = "The demo corpus is model-written and model-labelled. It is only a demonstration."
# The sources that use each key. Any other would ignore it, and so run on other data than was meant.
_USED_BY = {
    "path": ("file", "hub", "features", "eeg"),
    "subset": ("hub",),
    "split": ("hub",),
    "group_column": ("file", "hub"),
}
_OWN_GROUPS = {
    "features": "Give the groups as `groups`, beside `labels`",
    "eeg": "Its groups are the `subjects`",
}


def load_source(dataset: DatasetSettings) -> Corpus | FeatureSet:
    """The texts or vectors that the `dataset` section names."""
    _refuse_unused(dataset, _USED_BY)
    match dataset.name:
        case "features" | "eeg":
            return load_vectors(dataset)
        case "file":
            files = find_files("dataset.path", dataset.path)
            return _corpus(file_items(files, corpus_columns(dataset)), dataset)
        case "hub":
            return _corpus(hub_items(dataset), dataset)
        case "demo":
            return _corpus(_demo_items(), dataset)
        case "goemotions":
            return _corpus(goemotions_items(), dataset)


def load_vectors(dataset: DatasetSettings, *, bare: bool = False) -> FeatureSet:
    """The vectors in the file of `dataset.path`; if `bare`, without its `texts` and `groups`."""
    file = find_file("dataset.path", dataset.path)
    vectors = read_eeg(file) if dataset.name == "eeg" else read_vectors(file)
    if dataset.name != "eeg" and not bare:
        vectors = with_texts_and_groups(vectors, str(file.path), **stored_texts_and_groups(file))
    return replace(feature_set(vectors, dataset), path=str(file.path))


def from_frame(frame: pd.DataFrame, dataset: DatasetSettings) -> Corpus:
    """The corpus in a DataFrame's text and label columns."""
    return _corpus(table_items([frame_table(frame)], corpus_columns(dataset)), dataset)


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
    _refuse_unused(dataset, ["group_column"])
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


def _refuse_unused(dataset: DatasetSettings, keys: Iterable[str]) -> None:
    for key in keys:
        if getattr(dataset, key) and dataset.name not in _USED_BY[key]:
            remedy = f"Remove it, or set dataset={' or '.join(_USED_BY[key])}"
            if key == "group_column" and dataset.name in _OWN_GROUPS:
                remedy = f"Remove it. {_OWN_GROUPS[dataset.name]}"
            raise AffexpError(f"dataset={dataset.name} does not use dataset.{key}. {remedy}.")


def _without_tensors(values: Any) -> Any:
    """The values with an array for each torch tensor. NumPy has no bfloat16 and no gradients."""
    if isinstance(values, list | tuple):
        return [_without_tensors(part) for part in values]
    if not hasattr(values, "detach"):
        return values
    tensor = values.detach().cpu()
    array = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    return array if array.ndim else array.item()


def read_texts(path: Paths, text_column: str | None) -> Texts:
    """The texts to score in these files, which need no labels."""
    column = column_of_texts("text_column", text_column)
    return unlabelled_texts(find_files("input", path), column)


def _demo_items() -> Items:
    lines = (BUNDLED / "demo.tsv").read_text(encoding="utf-8").splitlines()
    written, labels = zip(*(line.split("\t") for line in lines[1:]), strict=True)
    origins = Origins(np.arange(2, len(lines) + 1))
    return Items(written, labels, lambda item: f"text {item + 1}", origins, (DEMO_NOTICE,))


def _corpus(items: Items, dataset: DatasetSettings) -> Corpus:
    labelling = label_items(items.labels, Naming.of(dataset), dataset, items.place)
    numbers = list(filter(NUMBER.fullmatch, labelling.labels))
    if len(numbers) > 1 and not dataset.label_names:
        raise AffexpError(
            f"The labels include numbers ({listing(numbers)}), and the model is asked for "
            "words. Name them, from 0, with dataset.label_names=[anger,joy,…] or a file of names; "
            "or choose a column of names with dataset.label_column."
        )
    kept = tuple(items.texts[item] for item in labelling.kept)
    notices, origins = items.notices + labelling.notices, items.origins.take(labelling.kept)
    groups = None
    if items.groups is not None:
        values = [items.groups[item] for item in labelling.kept]
        setting = f"dataset.group_column={dataset.group_column}"
        groups, remarks = user_groups(values, text_copies(kept), setting)
        notices += remarks
    return Corpus(kept, labelling.labels, labelling.gold, notices, origins, groups)
