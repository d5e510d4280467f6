"""Do two runs lay out their shared labels alike? Every layer against every layer."""

import numpy as np
import pandas as pd

from affexp.analyses.geometry.distances import DISTANCES, ProbeDistance
from affexp.analyses.geometry.layerwise import DEGENERATE
from affexp.data.word_forms import match_labels
from affexp.errors import AffexpError, Undefined
from affexp.numerics.geometry.similarity import similarity_test
from affexp.results import Findings, Outcome

# With fewer, no p-value can fall below 1/6.
MIN_LABELS = 4
# Larger classes get better probes, so equal sizes keep two runs from correlating through them.
EQUAL_SIZES = "dissimilarity_equal_sizes"


def compare_geometries(
    first: Outcome, second: Outcome, permutations: int = 2000, seed: int = 0
) -> Findings:
    """Spearman's rho of the runs' dissimilarities, tested by shuffling the shared labels."""
    tables = _table(first, "first"), _table(second, "second")
    words = match_labels(*(sorted(_labels(table)) for table in tables))
    labels = [label if label == word else f"{label} ({word})" for label, word in words.items()]
    if len(labels) < MIN_LABELS:
        raise Undefined(
            f"the runs share {len(labels)} kept labels, and the test needs {MIN_LABELS}. Rename "
            "labels with dataset.label_map if the runs name them differently."
        )
    sides = map(_matrices, tables, (list(words), list(words.values())))
    layers, matrices = zip(*sides, strict=True)
    test = similarity_test(matrices[0], matrices[1], permutations, seed)
    index = pd.MultiIndex.from_product(layers, names=["first_layer", "second_layer"])
    columns = {name: values.ravel() for name, values in vars(test).items()}
    table = pd.DataFrame(columns, index).dropna().reset_index()
    if table.empty:
        raise Undefined(DEGENERATE)
    best = table.iloc[int(table["rho"].argmax())]
    metrics = {
        "labels": len(labels),
        "best_rho": best["rho"],
        "best_p_corrected": best["p_corrected"],
        "best_first_layer": int(best["first_layer"]),
        "best_second_layer": int(best["second_layer"]),
    }
    statements = [f"The runs share {len(labels)} labels: {', '.join(labels)}."]
    if all(map(_depends_on_class_sizes, (first, second))):
        statements.append(
            "Probe accuracy rises with class size, so similar class sizes alone can make these "
            "runs correlate. Repeat one of them, which now saves its classes at equal sizes too."
        )
    return Findings(
        {f"similarity/{name}": value for name, value in metrics.items()},
        tables={"similarity": table},
        statements=tuple(statements),
    )


def _table(outcome: Outcome, which: str) -> pd.DataFrame:
    """The run's dissimilarities, with its labels in lower case unless that would merge two."""
    tables = outcome.findings.tables
    table = tables.get(EQUAL_SIZES, tables.get("dissimilarity"))
    if table is None:
        reason = outcome.findings.omitted.get("alignment", "analysis.steps must include geometry.")
        raise AffexpError(f"The {which} run has no dissimilarities: {reason}")
    folded = table.assign(**{side: table[side].str.casefold() for side in ("first", "second")})
    return folded if len(_labels(folded)) == len(_labels(table)) else table


def _labels(table: pd.DataFrame) -> set[str]:
    return {*table["first"], *table["second"]}


def _matrices(table: pd.DataFrame, labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The layers, and layers x labels x labels."""
    table = table[table["first"].isin(labels) & table["second"].isin(labels)]
    layers, layer = np.unique(table["layer"], return_inverse=True)
    row, column = (pd.Index(labels).get_indexer(table[side]) for side in ("first", "second"))
    matrices = np.zeros((len(layers), len(labels), len(labels)))
    matrices[layer, row, column] = matrices[layer, column, row] = table["value"].to_numpy()
    return layers, matrices


def _depends_on_class_sizes(outcome: Outcome) -> bool:
    analysis = outcome.settings["analysis"]
    by_probes = isinstance(DISTANCES.get(analysis["distance"]), ProbeDistance)
    equal = EQUAL_SIZES in outcome.findings.tables or analysis["items_per_class"] is not None
    return by_probes and not equal
