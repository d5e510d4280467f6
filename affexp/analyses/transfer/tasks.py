"""What is carried from the run's corpus to the second: its labels together, and each rating."""

from dataclasses import dataclass

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.ratings.fits import why_unusable
from affexp.analyses.transfer.second import Second
from affexp.cache import content_key
from affexp.errors import Undefined
from affexp.numerics.arrays import Matrix
from affexp.numerics.calibration.detection import auc
from affexp.numerics.geometry.outliers import without_outliers
from affexp.numerics.inference.jackknife import Groups, Score
from affexp.numerics.ridge.fits import FrozenFit, frozen_fit
from affexp.study.activations import Activations
from affexp.study.stages import Study


@dataclass(frozen=True, eq=False)
class Task:
    """A `rating`, or with None the labels. `targets` is the run's items x targets, or NaN.

    `columns` are the targets that the second corpus has, under `names`. `truth` holds their values
    for its `items`, which lie in `groups`. `texts` are all of its texts.
    """

    rating: str | None
    targets: np.ndarray
    columns: np.ndarray
    names: tuple[str, ...]
    items: np.ndarray
    truth: np.ndarray
    groups: Groups
    texts: tuple[str, ...] | None

    @property
    def key(self) -> str:
        own = self.rating, self.targets, self.columns, self.names
        return content_key(own, self.items, self.truth, self.groups.numbers, self.texts)

    @property
    def metric(self) -> str:
        return "r" if self.rating else "auc"

    @property
    def rarest(self) -> int:
        """The number of groups in which the rarest label lies."""
        return min(len(set(self.groups.numbers[mask])) for mask in self.truth.T > 0)

    def scores(self, predictions: np.ndarray) -> list[Score]:
        """For each shared target, the score of `predictions[items, targets]`."""
        pairs = zip(predictions[:, self.columns].T, self.truth.T, strict=True)
        if self.rating:
            return [self.groups.correlation(*pair) for pair in pairs]
        return [self.groups.auc(found, truth > 0) for found, truth in pairs]

    def value(self, predictions: np.ndarray) -> float:
        """The mean of those scores, without what their intervals need."""
        if self.rating:
            return self.scores(predictions)[0].value
        pairs = zip(predictions[:, self.columns].T, self.truth.T, strict=True)
        return float(np.mean([auc(found, truth > 0) for found, truth in pairs]))

    def predict(self, fit: FrozenFit, vectors: Matrix) -> np.ndarray:
        """The second corpus's items x all targets."""
        return fit.predict(vectors[self.items])


def label_task(study: Study, second: Second) -> Task:
    """One against the rest for each kept class. Raises Undefined unless two are shared."""
    selection = study.selection
    columns = np.flatnonzero([label in second.words for label in selection.classes])
    if len(columns) < 2:
        raise Undefined(
            "fewer than two of the run's kept classes are in the second corpus. Rename its labels "
            "with transfer.label_map, or lower analysis.min_class_count."
        )
    targets = np.full((len(study.folds), len(selection.classes)), np.nan)
    for one_hot, members in zip(np.eye(len(selection.classes)), selection.members, strict=True):
        targets[members] = one_hot
    truth = second.gold[:, None] == selection.label_index[columns]
    items, names = np.flatnonzero(truth.any(axis=1)), [selection.classes[one] for one in columns]
    groups = Groups(second.source.groups[items], study.settings.analysis.alpha, tails=True)
    return Task(
        None,
        targets,
        columns,
        tuple(names),
        items,
        truth[items].astype(float),
        groups,
        second.source.texts,
    )


def rating_task(study: Study, second: Second, name: str) -> Task:
    targets = study.readings.ratings[name]
    if reason := why_unusable(study, targets):
        raise Undefined(reason)
    items = np.flatnonzero(~np.isnan(second.ratings[name]))
    groups = Groups(second.source.groups[items], study.settings.analysis.alpha, tails=True)
    truth = second.ratings[name][items, None]
    return Task(
        name, targets[:, None], np.array([0]), (name,), items, truth, groups, second.source.texts
    )


def vectors_of(readings: Activations, layer: int) -> np.ndarray:
    return without_outliers(readings.layer(layer))


@cached(data=lambda study: (study.readings.key, study.folds))
def layer_readout(study: Study, targets: np.ndarray, layer: int) -> FrozenFit:
    """Nothing of the second corpus enters it, so one fit serves any number of them."""
    return frozen_fit(vectors_of(study.readings, layer), targets, study.folds)
