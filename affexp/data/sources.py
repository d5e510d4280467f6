"""Every kind of input, as a corpus or a feature set.

What was read from a file is kept until the file changes, so a sweep reads each file once.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from affexp.data import texts
from affexp.data.cells import NUMBER, listing
from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.eeg import read_eeg
from affexp.data.features import check_vectors, feature_set, read_vectors
from affexp.data.files import BUNDLED, Paths, find_file, find_files
from affexp.data.goemotions import goemotions_items
from affexp.data.hub import hub_items
from affexp.data.items import Items
from affexp.data.labelling import Naming, label_items
from affexp.data.tables.frames import frame_table, with_gaps_as_none
from affexp.data.texts import Texts
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings

if TYPE_CHECKING:
    import pandas as pd

DEMO_NOTICE = "The demo corpus is model-written and model-labelled. It is only a demonstration."
# The sources that use each key. Any other would ignore it, and so run on other data than was meant.
_USED_BY = {
    "path": ("file", "hub", "features", "eeg"),
    "subset": ("hub",),
    "split": ("hub",),
}


def load_source(dataset: DatasetSettings) -> Corpus | FeatureSet:
    for key, sources in _USED_BY.items():
        if getattr(dataset, key) and dataset.name not in sources:
            raise AffexpError(
                f"dataset={dataset.name} does not use dataset.{key}. Remove it, or set "
                f"dataset={' or '.join(sources)}."
            )
    match dataset.name:
        case "features":
            return feature_set(read_vectors(find_file("dataset.path", dataset.path)), dataset)
        case "eeg":
            return feature_set(read_eeg(find_file("dataset.path", dataset.path)), dataset)
        case "file":
            files = find_files("dataset.path", dataset.path)
            return _corpus(texts.file_items(files, texts.corpus_columns(dataset)), dataset)
        case "hub":
            return _corpus(hub_items(dataset), dataset)
        case "demo":
            return _corpus(_demo_items(), dataset)
        case "goemotions":
            return _corpus(goemotions_items(), dataset)


def from_frame(frame: "pd.DataFrame", dataset: DatasetSettings) -> Corpus:
    return _corpus(texts.table_items([frame_table(frame)], texts.corpus_columns(dataset)), dataset)


def from_arrays(
    features: Any, labels: Any, predictions: Any, dataset: DatasetSettings
) -> FeatureSet:
    """`features` is items x width or layers x items x width. `predictions` may be None."""
    try:
        array = np.asarray(features)
    except (ValueError, TypeError, RuntimeError) as error:
        raise AffexpError(f"`features` must convert to one NumPy array: {error}") from None
    answers = None if predictions is None else with_gaps_as_none(predictions)
    vectors = check_vectors("The arrays", array, with_gaps_as_none(labels), answers)
    return feature_set(vectors, dataset)


def read_texts(path: Paths, text_column: str | None) -> Texts:
    column = texts.text_column("text_column", text_column)
    return texts.unlabelled_texts(find_files("input", path), column)


def _demo_items() -> Items:
    lines = (BUNDLED / "demo.tsv").read_text(encoding="utf-8").splitlines()
    written, labels = zip(*(line.split("\t") for line in lines[1:]), strict=True)
    return Items(written, labels, lambda item: f"text {item + 1}", (DEMO_NOTICE,))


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
    return Corpus(kept, labelling.labels, labelling.gold, items.notices + labelling.notices)
