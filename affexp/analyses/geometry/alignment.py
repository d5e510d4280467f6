"""Does each layer's 2-D MDS map match people's valence and arousal ratings?"""

import numpy as np

from affexp.analyses.caching import cached
from affexp.analyses.geometry.distances import DISTANCE_KEYS, dissimilarities
from affexp.analyses.geometry.maps import ALIGNMENT_KEYS, Maps, align, map_findings
from affexp.analyses.geometry.rated import ratings_table
from affexp.numerics.geometry.mds import classical_mds
from affexp.results import Findings
from affexp.study.stages import Study


@cached(*DISTANCE_KEYS, *ALIGNMENT_KEYS)
def mds_maps(study: Study) -> Maps:
    """The maps of the layers whose dissimilarities decide one."""
    embedding = classical_mds(dissimilarities(study).values)
    unique = embedding.is_unique(2)
    layers = tuple(np.array(study.layers)[unique].tolist())
    return align(study, layers, embedding.coordinates[unique, :, :2])


def analyse(study: Study) -> Findings:
    tables = {"dissimilarity": dissimilarities(study).table(), "norms": ratings_table(study)}
    return Findings(tables=tables) | map_findings(study, mds_maps(study), "alignment")
