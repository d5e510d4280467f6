"""How alike the two corpora's vectors for each emotion are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from affexp.analyses.transfer.tasks import Task, vectors_of
from affexp.numerics.scaling import standardizer
from affexp.results import Findings
from affexp.study.activations import Activations
from affexp.study.stages import Study


def cosine_findings(study: Study, second: Activations, task: Task, chosen: int) -> Findings:
    """The mean cosine of matching and of mismatched emotions, and all of them in layer `chosen`."""
    layers: Sequence[int] = study.layers
    cosines = {
        one: _cosines(vectors_of(study.readings, one), vectors_of(second, one), task)
        for one in layers
    }
    same = np.eye(len(task.names), dtype=bool)
    series = {
        name: {layer: float(matrix[part].mean()) for layer, matrix in cosines.items()}
        for name, part in (("cosine", same), ("cosine_mismatched", ~same))
    }
    pairs = pd.MultiIndex.from_product([task.names] * 2, names=["label", "second_label"])
    return Findings(
        {f"transfer/{name}": values[chosen] for name, values in series.items()},
        {f"transfer_{name}": values for name, values in series.items()},
        {
            "transfer_cosines": pd.DataFrame(
                {"cosine": cosines[chosen].ravel()}, pairs
            ).reset_index()
        },
    )


def _cosines(own: np.ndarray, second: np.ndarray, task: Task) -> np.ndarray:
    """Own labels x the second's. A vector is a class's mean less the mean of the shared classes.

    Both are in the run's standard deviations, or a few massive dimensions would decide.
    """
    scale, members = standardizer(own)[1], np.zeros((len(second), len(task.names)), bool)
    members[task.items] = task.truth
    units = []
    for x, member in ((own, task.targets[:, task.columns] > 0), (second, members)):
        means = np.array([x[mask].mean(axis=0, dtype=float) for mask in member.T]) / scale
        means -= means.mean(axis=0)
        units.append(means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12))
    return units[0] @ units[1].T
