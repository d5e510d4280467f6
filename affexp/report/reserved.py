"""The names that a user's own analysis may not take, since a folder or a page gives them a role."""

from affexp.errors import AffexpError
from affexp.report.figures.gallery import figure_specs
from affexp.results import Findings

_FILES = {
    *("run.json", "tracking.json", "metrics.json", "prompt.txt", "report.html", "figures"),
    *("sweep.json", "predictor.json", "predictor.safetensors", "direction.safetensors"),
}
_TABLES = {"layers", "predictions", "classes", "norms", "coordinates", "dissimilarity", "verdicts"}
_TABLES |= {"dissimilarity_equal_sizes"}


def refuse_reserved_names(step: str, findings: Findings) -> None:
    """Case is ignored in the names of files, as some file systems ignore it."""
    drawn = {table for spec in figure_specs().values() for table in spec.tables}
    taken = _FILES | {f"{table}.csv" for table in _TABLES | drawn}
    clashes = [name for name in findings.series if name == "layer"]
    for name in (*findings.files, *(f"{table}.csv" for table in findings.tables)):
        if name.lower() in taken:
            clashes.append(name)
        taken.add(name.lower())
    if clashes:
        raise AffexpError(f"{step} uses the name {clashes[0]!r}, which is taken. Rename it.")
