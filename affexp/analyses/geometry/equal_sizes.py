"""The alignment test with every class cut to one size, so that size cannot pass for a rating."""

from affexp.analyses.geometry.alignment import mds_maps
from affexp.analyses.geometry.distances import dissimilarities
from affexp.results import Findings, Omitted
from affexp.study.stages import Study


def analyse(study: Study) -> Findings:
    selection = study.selection
    smallest = min(len(items) for items in selection.members)
    equal = study.with_analysis(
        classes=selection.classes, min_class_count=smallest, items_per_class=smallest
    )
    findings = Findings(tables={"dissimilarity_equal_sizes": dissimilarities(equal).table()})
    for norms, fit in mds_maps(equal).fits.items():
        name = f"alignment/{norms}/equal_sizes"
        if isinstance(fit, Omitted):
            findings |= Findings(omitted={f"{name}_p": fit.reason})
        else:
            findings |= Findings({f"{name}_r2": fit.best_r2, f"{name}_p": fit.best_p_corrected})
    return findings
