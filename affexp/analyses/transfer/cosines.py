"""How alike the two corpora's vectors for each emotion are."""

import numpy as np
import pandas as pd

from affexp.analyses.transfer.tasks import Task
from affexp.numerics.scaling import standardizer
from affexp.numerics.vectors.contrasts import contrasts, means_of, unit_rows
from affexp.results import Findings


def cosine_findings(cosines: dict[int, np.ndarray], task: Task, chosen: int) -> Findings:
    """The mean cosine of matching and of mismatched emotions, and all of them in layer `chosen`."""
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


def label_cosines(own: np.ndarray, second: np.ndarray, task: Task) -> np.ndarray:
    """Own labels x the second's. A vector is a class's mean less the mean of the shared classes.

    Both are in the run's standard deviations, or a few massive dimensions would decide.
    """
    scale = standardizer(own)[1]
    sides = (
        (own, [np.flatnonzero(mask) for mask in task.targets.T[task.columns] > 0]),
        (second, [task.items[mask] for mask in task.truth.T > 0]),
    )
    first, other = (unit_rows(contrasts(means_of(x, members) / scale)) for x, members in sides)
    return first @ other.T
