"""How figures and pages colour a class by its valence. Nothing here imports matplotlib."""

import pandas as pd

# Even steps from unpleasant to pleasant: matplotlib's `coolwarm_r`.
VALENCE_STEPS = (
    *("#b40426", "#de614d", "#f49a7b", "#f4c5ad", "#dcdddd"),
    *("#b7cff9", "#8caffe", "#6180e9", "#3b4cc0"),
)


def with_valence(table: pd.DataFrame, norms: pd.DataFrame | None) -> pd.DataFrame:
    """The table with the `norms` and `valence` of each `label`, if any label is rated.

    A table has its own where enough classes are rated for a test. Otherwise they come from the
    fullest set in the run's table of norms.
    """
    if "valence" in table or norms is None or norms.empty:
        return table
    fullest = max((rows for _, rows in norms.groupby("norms", sort=False)), key=len)
    named = table.assign(norms=fullest["norms"].iloc[0])
    return named.join(fullest.set_index("label")["valence"], on="label")
