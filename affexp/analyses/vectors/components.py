"""Do the vectors' leading principal components follow human ratings?"""

import numpy as np
import pandas as pd

from affexp.analyses.vectors.extraction import layer_of
from affexp.analyses.verdicts.beyond_words import beyond_words_tests
from affexp.analyses.verdicts.effects import effect, selection_note
from affexp.data.lexicon import PLANE
from affexp.data.norms import MatchedNorms
from affexp.numerics.vectors.layout import component_p, correlations, principal_scores
from affexp.results import Findings, Omitted, Verdict, attempt
from affexp.study.stages import Study

COMPONENTS = 4
CLAIM = "{} component beyond words"


def analyse(study: Study, vectors: np.ndarray) -> Findings:
    """`vectors` is layers x kept classes x width."""
    scores, shares = zip(*(principal_scores(one, COMPONENTS) for one in vectors), strict=True)
    findings, tables = Findings(), []
    for norms in study.norms:
        for axis in PLANE:
            table = attempt(_correlate, study, norms, axis, np.array(scores).mT)
            if isinstance(table, Omitted):
                omitted = {f"vectors/{norms.name}/{axis}_p": table.reason}
                untested = Verdict(CLAIM.format(axis), None, table.reason, norms.name)
                findings |= Findings(omitted=omitted, verdicts=(untested,))
            else:
                tables.append(table.assign(variance=np.ravel(shares)))
                findings |= _metrics(study, norms, axis, table) | _judge(study, norms, axis, table)
    if not tables:
        return findings
    return findings | Findings(tables={"vector_components": pd.concat(tables, ignore_index=True)})


def _correlate(study: Study, norms: MatchedNorms, axis: str, scores: np.ndarray) -> pd.DataFrame:
    """A row for each layer and component. Arousal is tested beyond valence, as a line and a V."""
    wanted, settings = effect(study, norms, axis), study.settings
    rated, target = scores[..., wanted.rated.classes], wanted.target
    covariates, draws = wanted.covariates.columns, settings.analysis.permutations
    return pd.DataFrame(
        {
            "norms": norms.name,
            "rating": axis,
            "layer": np.repeat(study.layers, COMPONENTS),
            "component": np.tile(np.arange(1, COMPONENTS + 1), len(study.layers)),
            "r": correlations(rated, target[None], covariates[:, :0]).ravel(),
            "partial_r": correlations(rated, target[None], covariates).ravel(),
            "p_corrected": component_p(rated, target, covariates, draws, settings.seed).ravel(),
        }
    )


def _metrics(study: Study, norms: MatchedNorms, axis: str, table: pd.DataFrame) -> Findings:
    sizes = table[table["layer"] == layer_of(study)].set_index("component")["r"].abs()
    name, published = f"vectors/{norms.name}/{axis}", PLANE.index(axis) + 1
    return Findings(
        {
            f"{name}_r": sizes.max(),
            f"{name}_component": sizes.idxmax(),
            f"{name}_r_pc{published}": sizes[published],
            f"{name}_p": table["p_corrected"].min(),
        }
    )


def _judge(study: Study, norms: MatchedNorms, axis: str, table: pd.DataFrame) -> Findings:
    """Words alone give such components, so the layer must also carry the rating beyond words."""
    claim, beyond = CLAIM.format(axis), beyond_words_tests(study)[norms.name][axis]
    if isinstance(beyond, Omitted):
        return Findings(verdicts=(Verdict(claim, None, beyond.reason, norms.name),))
    rest = np.repeat(beyond.p_corrected, COMPONENTS)
    both = np.maximum(table["p_corrected"].to_numpy(), rest)
    best = np.lexsort((-table["partial_r"].abs(), both))[0]
    row, p = table.iloc[best], float(both[best])
    size = f"{'' if axis == 'valence' else 'partial '}|r| = {abs(row['partial_r']):.2f}"
    evidence = (
        f"component {row['component']} of layer {row['layer']} does best on both tests: {size}, "
        f"p = {row['p_corrected']:.2g}; {axis} beyond words, p = {rest[best]:.2g}"
    )
    supported = p < study.settings.analysis.alpha
    verdict = Verdict(claim, supported, evidence + selection_note(study), norms.name, p)
    return Findings(verdicts=(verdict,))
