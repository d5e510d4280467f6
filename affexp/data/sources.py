"""Every kind of input, as a corpus or a feature set.

What was read from a file is kept until the file changes, so a sweep reads each file once.
"""

from pathlib import Path
from typing import Any

import numpy as np

from affexp.data.corpus import Corpus, FeatureSet
from affexp.data.features import check_vectors, feature_set, read_vectors
from affexp.data.files import find_file
from affexp.data.items import Items
from affexp.data.labelling import Naming, label_items
from affexp.settings.schema import DatasetSettings

DEMO = Path(__file__).parent / "bundled" / "demo.tsv"
DEMO_NOTICE = "The demo corpus is model-written and model-labelled. It is only a demonstration."


def load_source(dataset: DatasetSettings) -> Corpus | FeatureSet:
    if dataset.name == "features":
        return feature_set(read_vectors(find_file("dataset.path", dataset.path)), dataset)
    if dataset.name == "demo":
        return _corpus(_demo_items(), dataset)
    from affexp.data.goemotions import goemotions_items

    return _corpus(goemotions_items(), dataset)


def from_arrays(
    features: Any, labels: Any, predictions: Any, dataset: DatasetSettings
) -> FeatureSet:
    return feature_set(check_vectors("The arrays", np.asarray(features), labels, predictions), dataset)


def _demo_items() -> Items:
    rows = [line.split("\t") for line in DEMO.read_text(encoding="utf-8").splitlines()[1:]]
    texts, labels = zip(*rows, strict=True)
    return Items(texts, labels, lambda item: f"text {item + 1}", (DEMO_NOTICE,))


def _corpus(items: Items, dataset: DatasetSettings) -> Corpus:
    naming = Naming.of(dataset, items.label_names)
    labelling = label_items(items.labels, naming, dataset, items.place)
    texts = tuple(items.texts[item] for item in labelling.kept)
    return Corpus(texts, labelling.labels, labelling.gold, items.notices + labelling.notices)
