"""Ready-made vectors, from an .npz file or from arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import xxhash

from affexp.cache import content_key
from affexp.data import limits
from affexp.data.cells import cell_text, listing
from affexp.data.corpus import NO_ANSWER, FeatureSet
from affexp.data.files import File
from affexp.data.groups import linked, number_by_first_use, text_copies, user_groups
from affexp.data.labelling import label_items
from affexp.data.npz import StoredArray, open_arrays
from affexp.data.origins import Origins
from affexp.data.section import key
from affexp.data.texts import text_problem
from affexp.errors import AffexpError
from affexp.settings.schema import DatasetSettings


@dataclass(frozen=True, eq=False)
class Vectors:
    """Checked vectors with their labels as written. `hashes` holds each item's hash."""

    layer: Callable[[int], np.ndarray]
    depth: int
    hashes: np.ndarray
    labels: tuple[str, ...]
    predictions: tuple[str, ...] | None = None
    subjects: tuple[str, ...] | None = None
    notices: tuple[str, ...] = ()
    texts: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None


class Layers(Sequence[np.ndarray]):
    """The kept items' vectors in float32, a layer at a time."""

    def __init__(self, vectors: Vectors, kept: np.ndarray) -> None:
        self._vectors, self._kept = vectors, kept

    def __len__(self) -> int:
        return self._vectors.depth

    def __getitem__(self, index: Any) -> Any:
        layer = np.asarray(self._vectors.layer(range(len(self))[index]))
        return np.ascontiguousarray(layer[self._kept], np.float32)


@lru_cache(maxsize=4)
def read_vectors(file: File) -> Vectors:
    """The checked `features`, `labels` and any `predictions` of an .npz file."""
    arrays = open_arrays(file, ("features", "labels"), ("predictions",))
    predictions = arrays["predictions"].whole() if "predictions" in arrays else None
    return check_vectors(str(file.path), arrays["features"], arrays["labels"].whole(), predictions)


def stored_texts_and_groups(file: File) -> dict[str, np.ndarray]:
    """Those of the arrays `texts` and `groups` that the file has."""
    return {name: one.whole() for name, one in open_arrays(file, (), ("texts", "groups")).items()}


def with_texts_and_groups(
    vectors: Vectors, source: str, texts: Any = None, groups: Any = None
) -> Vectors:
    """The vectors with each item's text and group, where these are given."""
    items, layout = len(vectors.labels), "as `labels` has"
    if texts is not None:
        written = per_item(f"{source}: `texts`", texts, items, layout)
        for item, (cell, text) in enumerate(zip(np.ravel(texts), written, strict=True)):
            if problem := text_problem(cell, text):
                raise AffexpError(f"{source}: the text of item {item} {problem}.")
        if not any(written):
            raise AffexpError(f"{source}: `texts` is empty for every item. Leave it out.")
        vectors = replace(vectors, texts=written)
    if groups is not None:
        vectors = replace(vectors, groups=per_item(f"{source}: `groups`", groups, items, layout))
    return vectors


def check_vectors(
    source: str, features: np.ndarray | StoredArray, labels: Any, predictions: Any = None
) -> Vectors:
    """The vectors, after one pass that refuses what is not finite and hashes every item."""
    shape = features.shape
    if len(shape) not in (2, 3) or 0 in shape or features.dtype.kind not in "fiub":
        raise AffexpError(
            f"{source}: `features` is {features.dtype} of shape {shape}. It must be real numbers, "
            "items × width or layers × items × width."
        )
    depth, items = (1, *shape)[-3:-1]
    limits.check_rows(source, items)
    layout = f"`features` of shape {shape} is read as {'layers × ' * (len(shape) - 2)}items × width"
    written = per_item(f"{source}: `labels`", labels, items, layout)
    if predictions is not None:
        predictions = per_item(f"{source}: `predictions`", predictions, items, layout)

    def layer(index: int) -> np.ndarray:
        if len(shape) == 3:
            return features[index]
        return features.whole() if isinstance(features, StoredArray) else features

    hashes, layer_hashes = [b""] * items, []
    for index in range(depth):
        with np.errstate(over="ignore"):
            values = np.ascontiguousarray(layer(index), np.float32)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise AffexpError(
                f"{source}: `features` holds NaN, infinity or a number beyond float32, first in "
                f"layer {index}, item {finite.argmin()}. Mend or remove those items."
            )
        hashes = [
            xxhash.xxh3_128_digest(before + row.tobytes())
            for before, row in zip(hashes, values, strict=True)
        ]
        layer_hashes.append(content_key(values))

    def unchanged_layer(index: int) -> np.ndarray:
        # The caller still owns the array, and probes are cached under the hashes taken above.
        values = np.ascontiguousarray(layer(index), np.float32)
        if content_key(values) != layer_hashes[index]:
            raise AffexpError(
                "`features` was changed after it was analysed. Analyse it again, and pass a copy "
                "if you mean to change it."
            )
        return values

    read = layer if isinstance(features, StoredArray) else unchanged_layer
    return Vectors(read, depth, np.array(hashes, "S16"), written, predictions)


def per_item(name: str, values: Any, items: int, layout: str) -> tuple[str, ...]:
    """The values as texts, which must be one for each item."""
    array = np.asarray(values, dtype=object)
    if array.shape not in ((items,), (items, 1)):
        raise AffexpError(
            f"{name} has shape {array.shape}, but needs one entry for each of {items:,} items: "
            f"{layout}."
        )
    return tuple(map(cell_text, array.ravel()))


def feature_set(vectors: Vectors, dataset: DatasetSettings) -> FeatureSet:
    """The vectors that stay once their labels are named, merged and capped."""
    labelling = label_items(vectors.labels, dataset, "item {}".format)
    kept, notices = labelling.kept, vectors.notices + labelling.notices
    answers = None
    if vectors.predictions is not None:
        answers = labelling.answers(vectors.predictions)
        unmatched = np.count_nonzero(answers == NO_ANSWER)
        if unmatched == len(kept):
            raise AffexpError(
                f"No prediction ({listing(dict.fromkeys(vectors.predictions), 4)}) is one of the "
                f"labels ({listing(labelling.labels, 4)}). Write both in the same way, or name "
                f"numbers with {key('label_names')}."
            )
        if unmatched:
            notices += (f"{unmatched:,} predictions name no label, and count as no answer.",)
    shared = vectors.hashes if vectors.subjects is None else np.array(vectors.subjects)
    groups, texts = number_by_first_use(shared[kept]), None
    if vectors.texts is not None:
        texts = tuple(vectors.texts[item] for item in kept)
        groups = linked(groups, text_copies(texts))
    if vectors.groups is not None:
        groups, remarks = user_groups([vectors.groups[item] for item in kept], groups, "`groups`")
        notices += remarks
    return FeatureSet(
        layers=Layers(vectors, kept),
        labels=labelling.labels,
        gold=labelling.gold,
        answers=answers,
        groups=groups,
        digest=content_key(vectors.hashes[kept]),
        notices=notices,
        origins=Origins(kept),
        texts=texts,
        grouped=vectors.groups is not None,
    )
