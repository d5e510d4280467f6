"""The raw material that a `Study` and a `Result` give up: items, vectors, means and probes."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from affexp.data.cells import cell_text, comparable
from affexp.data.origins import unused_name
from affexp.errors import AffexpError

if TYPE_CHECKING:
    from affexp.study.stages import Study

# Fitting all pairs of a layer costs about as much as fitting this many, one by one.
_SINGLE_REQUESTS = 5


class Probe(NamedTuple):
    """`x @ weights + intercept` is the log-odds of the second class, for raw activations `x`."""

    weights: np.ndarray
    intercept: float


class RawMaterial(ABC):
    """What every analysis starts from, as plain arrays and DataFrames."""

    @abstractmethod
    def _all_items(self) -> "Study":
        """The study that holds every item that was read."""

    @abstractmethod
    def _kept_classes(self) -> "Study":
        """The study whose selection the analyses see."""

    @property
    def items(self) -> pd.DataFrame:
        """A row for each item that was read, in the order of `activations`.

        The columns are `item`, `row` (and `file`, where there are several), `text`, `label`,
        `answer`, `fold` and `group`, then the source's other columns. One of those whose name is
        taken gets `source_` before it. `text` and `answer` are missing values where the source has
        none, and an answer that names no label is an empty string.

        Example:
            errors = result.items.query("answer != label")
        """
        study = self._all_items()
        readings, places = study.readings, study.places
        answers = None if readings.answers is None else readings.names(readings.answers)
        said = {"text": readings.texts, "label": readings.names(readings.gold), "answer": answers}
        items = places.drop(columns=["fold", "group"]).assign(
            **{name: pd.Series(cells, places.index, "str") for name, cells in said.items()},
            fold=places["fold"],
            group=places["group"],
        )
        others = study.other_columns
        taken = {*items, *others}
        renamed = {name: unused_name(name, taken) for name in others if name in items}
        return items.join(others.rename(columns=renamed))

    def activations(self, layer: int) -> np.ndarray:
        """One layer's vectors, items x width in float32, for every row of `items`.

        Args:
            layer: Any layer that was read, from 0. A negative number counts from the end.

        Example:
            joy = result.activations(-1)[result.items["label"] == "joy"]
        """
        readings = self._all_items().readings
        return readings.layer(_layer_index(layer, readings.depth))

    def class_means(self, layer: int) -> pd.DataFrame:
        """The mean activation of each kept class over its selected items, indexed by label.

        Args:
            layer: As for `activations`.

        Example:
            means = result.class_means(-1)
            direction = means.loc["joy"] - means.loc["anger"]
        """
        selection, x = self._kept_classes().selection, self.activations(layer)
        means = [x[items].mean(axis=0, dtype=np.float64) for items in selection.members]
        return pd.DataFrame(np.array(means), pd.Index(selection.classes, name="label"))

    def probe(self, first: str, second: str, layer: int, fold: int | None = None) -> Probe:
        """The probe between two kept classes: weights and an intercept for raw activations.

        A run keeps no weights, so the pair is fitted again when it is first asked for. In a loop
        over many pairs, the rest of the layer is soon fitted at once.

        Args:
            first: A label, in any case.
            second: The label toward which the probe is positive.
            layer: As for `activations`.
            fold: Gives the probe that never saw this fold. By default the folds' probes are
                averaged; that mean has seen the run's items, so test it on others.

        Example:
            weights, intercept = result.probe("anger", "joy", -1)
            log_odds = result.activations(-1) @ weights + intercept
        """
        study = self._kept_classes()
        index = _layer_index(layer, study.readings.depth)
        pair = _kept_label(first, study), _kept_label(second, study)
        if pair[0] == pair[1]:
            raise AffexpError(f"A probe needs two different labels, but both are {pair[0]!r}.")
        folds = study.selection.test_folds
        if fold is not None and not (_is_integer(fold) and fold in folds):
            raise AffexpError(
                f"No probe was tested on fold {fold!r}. Use {', '.join(map(str, folds))}, or leave "
                "fold out for the mean probe."
            )
        chosen = list(range(len(folds))) if fold is None else [folds.index(fold)]
        if study.probes.requests(index) >= _SINGLE_REQUESTS:
            study.probes.fit([index], weights=True)
        # A pair's sample does not depend on the other classes.
        narrowed = study.with_analysis(classes=pair)
        fitted = narrowed.probes.at(index)
        sign = 1 if narrowed.selection.classes == pair else -1
        return Probe(
            sign * fitted.weights[0, chosen].mean(axis=0, dtype=np.float64),
            sign * float(fitted.intercepts[0, chosen].mean()),
        )


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _layer_index(layer: int, depth: int) -> int:
    if not _is_integer(layer) or not -depth <= layer < depth:
        raise AffexpError(
            f"There is no layer {layer!r}. Use a whole number from 0 to {depth - 1}, or a negative "
            "one to count from the end."
        )
    return int(layer) % depth


def _kept_label(written: str, study: "Study") -> str:
    name, kept = comparable(cell_text(written)), study.selection.classes
    for label in kept:
        if comparable(label) == name:
            return label
    problem = "is no label"
    if name in map(comparable, study.readings.labels):
        problem = "was not kept: see analysis.classes, analysis.items and analysis.min_class_count"
    raise AffexpError(f"{written!r} {problem}. The kept classes are: {', '.join(kept)}.")
