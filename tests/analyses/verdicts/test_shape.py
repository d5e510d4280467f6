from dataclasses import replace

import numpy as np
import pytest

from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.verdicts import shape
from affexp.data.norms import MatchedNorms, Rating
from affexp.errors import Undefined
from affexp.report.figures.shape import draw_held_out, draw_tests
from tests.support.worlds import plane_study


def test_a_plane_supports_valence_and_arousal_but_no_curvature():
    found = shape.analyse(plane_study(classes=24, analysis={"layers": [0, 2]}))
    metrics = {name.removeprefix("shape/custom/"): value for name, value in found.metrics.items()}
    assert max(metrics["valence_p"], metrics["arousal_p"]) < 0.05 < metrics["curvature_p"]
    assert min(metrics["valence_r"], metrics["arousal_r"]) > 0.9
    assert (
        metrics["valence_r"]
        == found.series["custom_held_out_valence_r"][metrics["valence_r_layer"]]
    )
    assert list(found.series["custom_shape_arousal_p"]) == [0, 2]
    valence, curvature, arousal = found.statements
    assert valence.startswith("Valence is supported")
    assert curvature.startswith("Curvature is not shown")
    assert arousal.startswith("Arousal is supported")
    assert len(draw_tests(found.tables["shape_tests"]).axes[0].lines) == 4
    assert len(draw_held_out(found.tables["shape_held_out"]).axes) == 2


def test_noise_supports_nothing():
    found = shape.analyse(plane_study(classes=16, signal=0))
    assert [" is not shown" in statement for statement in found.statements] == [True] * 3


def test_each_set_of_norms_is_tested_as_far_as_it_can_be():
    study = plane_study(classes=12)
    ratings = study.norms[0].ratings
    sets = {
        "few": dict(list(ratings.items())[:3]),
        "six": dict(list(ratings.items())[:6]),
        "binary": {n: Rating(n, (np.sign(r.values[0]), r.values[1])) for n, r in ratings.items()},
    }
    found = shape.analyse(replace(study, norms=tuple(MatchedNorms(*s) for s in sets.items())))
    assert set(found.omitted) == {"shape/few", "shape/six/arousal_p", "shape/binary/curvature_p"}
    assert {"shape/six/curvature_p", "shape/binary/arousal_p"} <= found.metrics.keys()
    assert set(found.tables["shape_tests"]["norms"]) == {"six", "binary"}


def test_constant_vectors_give_no_evidence_and_no_cosine():
    study = plane_study()
    flat = study.on(replace(study.readings, key="flat", layer=lambda _: np.zeros((320, 3), "f4")))
    found = shape.analyse(flat)
    assert found.metrics["shape/custom/valence_p"] == 1
    assert "shape/custom/valence_r" in found.omitted
    with pytest.raises(Undefined, match="crossnobis"):
        dissimilarities(flat.with_analysis(distance="cosine"))


def test_each_layer_is_read_once():
    study, read = plane_study(), []
    counted = study.on(
        replace(study.readings, layer=lambda i: read.append(i) or study.readings.layer(i))
    )
    shape.analyse(counted)
    for distance in ("cosine", "crossnobis"):
        assert dissimilarities(counted.with_analysis(distance=distance)).values.shape == (3, 8, 8)
    assert read == [0, 1, 2]
