"""Which items belong together: copies of a text, and the user's groups, such as writers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from affexp.errors import AffexpError

# Joining may halve the effective number of groups, n² / Σ size², or bring it down to this.
_PLENTY_OF_GROUPS = 200
# Beyond this share of the distinct texts, those that groups share are no mere stock phrases.
_MOST_SHARED = 0.2


def text_copies(texts: Sequence[str]) -> np.ndarray:
    """A number for each text, which its copies share whatever their case and spacing."""
    return _numbers([" ".join(text.casefold().split()) for text in texts])


def linked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each item, shared by those that a chain of equal numbers in either links."""
    offset = first.max() + 1
    nodes = offset + second.max() + 1
    edges = coo_array((np.ones(len(first)), (first, second + offset)), shape=(nodes, nodes))
    return number_by_first_use(connected_components(edges, directed=False)[1][first])


def number_by_first_use(values: np.ndarray) -> np.ndarray:
    """Group numbers in order of appearance, so that folds depend on no name or rounding."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.unique(first[inverse], return_inverse=True)[1]


def user_groups(
    values: Sequence[str], copies: np.ndarray, setting: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each item's group, and notices that name no value. `setting` is where `values` came from.

    Items with the same value always share a group, and an empty value is a group of its own.
    Copies join their groups, unless that would chain much of the corpus together: a phrase that
    many writers use is one that a new writer would use too, so it may be in several folds.
    """
    if not any(values):
        raise AffexpError(f"{setting} is empty for every item. Fill it in, or leave it out.")
    items = pd.DataFrame({"group": number_by_first_use(_numbers(values)), "copy": copies})
    # A group with one distinct text chains nothing, so it simply follows that text.
    chains = items.groupby("group")["copy"].transform("nunique") > 1
    home = items["group"].where(chains).groupby(copies).transform("first")
    own = items.groupby("copy")["group"].transform("first")
    items["group"] = items["group"].where(chains, home.fillna(own)).astype(int)
    groups, left = _join_through_copies(items)
    if left > _MOST_SHARED * (distinct := items["copy"].nunique()):
        raise AffexpError(
            f"The groups of {setting} share so many items ({left:,} of {distinct:,} distinct ones "
            "chain them together) that no fold can hold out both groups and their items. Keep one "
            "copy of each, or leave the groups out, so that copies share a fold."
        )
    sizes = np.bincount(groups)
    notices = [f"{setting} gives {len(sizes):,} groups, of up to {sizes.max():,} items."]
    if left:
        notices.append(
            f"Copies of {left:,} of {distinct:,} distinct items stay with their own groups, in "
            "several folds, since joining them would chain too many groups into one."
        )
    return groups, tuple(notices)


def _numbers(values: Sequence[str]) -> np.ndarray:
    """A number for each distinct value, in sorted order, and then one for each empty value."""
    array = np.array(values, dtype=object)
    numbers, empty = np.unique(array, return_inverse=True)[1], np.flatnonzero(array == "")
    numbers[empty] = numbers.max() + 1 + np.arange(len(empty))
    return numbers


def _join_through_copies(items: pd.DataFrame) -> tuple[np.ndarray, int]:
    """The groups once their shared texts join them, rarest first, and how many texts could not."""
    sizes = np.bincount(items["group"]).tolist()
    squares = sum(size**2 for size in sizes)
    most = max(2 * squares, len(items) ** 2 / _PLENTY_OF_GROUPS)
    pairs = items.drop_duplicates()
    shared = pairs[pairs.duplicated("copy", keep=False)].groupby("copy", sort=False)["group"]
    spans, joined = sorted(shared.agg(list), key=len), DisjointSet(range(len(sizes)))
    for span in spans:
        parts = [sizes[root] for root in {joined[group] for group in span}]
        growth = sum(parts) ** 2 - sum(part**2 for part in parts)
        if squares + growth <= most:
            for group in span:
                joined.merge(span[0], group)
            sizes[joined[span[0]]], squares = sum(parts), squares + growth
    roots = np.array([joined[group] for group in range(len(sizes))])
    return number_by_first_use(roots[items["group"]]), sum(np.ptp(roots[s]) > 0 for s in spans)
