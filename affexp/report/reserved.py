"""The names that a user's own analysis may not take, since a folder or a page gives them a role."""

from affexp.errors import AffexpError
from affexp.report.figures.gallery import figure_specs
from affexp.report.outputs import PENDING, RECORD, STATUS_FILE, SWEEP_RECORD
from affexp.results import Findings

_FILES = {
    *(RECORD, "metrics.json", "prompt.txt", "report.html", "bootstrap.json"),
    *("predictor.json", "predictor.safetensors", "direction.safetensors"),
    *("ratings.json", "ratings.safetensors"),
}
_TABLES = {"layers", "predictions", "classes", "norms", "coordinates", "dissimilarity", "verdicts"}
_TABLES |= {"dissimilarity_equal_sizes"}


def foreseeable_files() -> list[str]:
    """The files that a run may write, as far as they are known before it starts."""
    specs = figure_specs()
    drawn = {table for spec in specs.values() for table in spec.tables}
    figures = (f"figures/{name}.{suffix}" for name in specs for suffix in ("png", "pdf"))
    return sorted({*_FILES, *(f"{table}.csv" for table in _TABLES | drawn), *figures})


def refuse_reserved_names(step: str, findings: Findings) -> None:
    """Raise AffexpError if the step uses such a name. Case is ignored, as some disks ignore it."""
    taken = {*foreseeable_files(), STATUS_FILE, SWEEP_RECORD, "figures"}
    clashes = [name for name in findings.series if name == "layer"]
    for name in (*findings.files, *(f"{table}.csv" for table in findings.tables)):
        if name.lower() in taken or name.lower().partition("/")[0] in (".hydra", PENDING):
            clashes.append(name)
        taken.add(name.lower())
    if clashes:
        raise AffexpError(f"{step} uses the name {clashes[0]!r}, which is taken. Rename it.")
