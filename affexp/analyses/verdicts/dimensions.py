"""How many dimensions do the class means take up, and do paths through them make a detour?"""

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.class_means import layer_means
from affexp.analyses.verdicts.effects import selection_note
from affexp.errors import Undefined
from affexp.numerics.geometry.dimensions import (
    LEAST_NEIGHBORS,
    MIN_FOLDS,
    detour,
    dimensions,
    fold_products,
    held_out_gap_p,
    spread_p,
)
from affexp.results import Findings, Verdict, by_layer
from affexp.study.stages import Study

_NOISY = "the class means are too noisy in every layer. Use more texts in each class."


@cached("analysis.alpha", "analysis.items")
def analyse(study: Study) -> Findings:
    if study.selection.fold_count < MIN_FOLDS or len(study.selection.classes) < 3:
        raise Undefined(f"counting dimensions needs 3 classes, and protocol.folds ≥ {MIN_FOLDS}.")
    layers, counts, detours, gaps = study.layers, {}, {}, []
    for layer, means in zip(layers, layer_means(study), strict=True):
        products = fold_products(means)
        gaps.append(held_out_gap_p(means))
        differ = spread_p(products) * len(layers) < study.settings.analysis.alpha
        if differ and np.isfinite(count := dimensions(products)):
            counts[layer] = count
            if np.isfinite(ratio := detour(means.crossnobis())):
                detours[layer] = ratio
    findings = Findings(
        {"spectrum/held_out_gap_p": min(1.0, min(gaps) * len(layers))},
        {"held_out_gap_p": by_layer(layers, gaps), "dimensions": counts, "detour": detours},
    )
    if not counts:
        omitted = dict.fromkeys(("spectrum/dimensions", "isomap/detour"), _NOISY)
        verdict = Verdict("dimensions", False, f"class means too noisy{selection_note(study)}")
        return findings | Findings(omitted=omitted, verdicts=(verdict,))
    median = float(np.median([*counts.values()]))
    evidence = f"about {median:.1f}, in {len(counts)} of {len(layers)} layers"
    verdict = Verdict("dimensions", True, evidence + selection_note(study))
    findings |= Findings({"spectrum/dimensions": median}, verdicts=(verdict,))
    if not detours:
        reason = f"it needs more than {LEAST_NEIGHBORS} classes."
        return findings | Findings(omitted={"isomap/detour": reason})
    return findings | Findings({"isomap/detour": float(np.median([*detours.values()]))})
