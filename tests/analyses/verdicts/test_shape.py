from dataclasses import replace

import numpy as np
import pytest

from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.verdicts import beyond_words, dimensions, held_out, shape
from affexp.data.norms import MatchedNorms, Rating
from affexp.errors import Undefined
from affexp.report.figures.shape import draw_held_out, draw_tests
from tests.support.answers import altered
from tests.support.worlds import plane_study


def supported(findings):
    return {one.claim: one.supported for one in findings.verdicts}


def test_a_plane_supports_valence_and_arousal_but_no_curvature():
    study = plane_study(classes=24, analysis={"layers": [0, 2]})
    found = shape.analyse(study) | held_out.analyse(study)
    metrics = {name.removeprefix("shape/custom/"): value for name, value in found.metrics.items()}
    assert max(metrics["valence_p"], metrics["arousal_p"]) < 0.05 < metrics["curvature_p"]
    assert min(metrics["valence_r_median"], metrics["arousal_partial_r"]) > 0.9
    series = found.series["custom_held_out_valence_r"]
    assert metrics["valence_r"] == series[metrics["valence_r_layer"]]
    assert list(found.series["custom_shape_arousal_p"]) == [0, 2]
    assert supported(found) == {"valence": True, "curvature": False, "arousal": True}
    assert [claim.split()[0] for claim in found.claims] == ["Valence", "Arousal"]
    assert len(draw_tests(found.tables["shape_tests"]).axes[0].lines) == 4
    assert len(draw_held_out(found.tables["shape_held_out"]).axes) == 2


def test_noise_supports_nothing():
    found = shape.analyse(plane_study(classes=16, signal=0))
    assert list(supported(found).values()) == [False] * 3
    assert not found.claims


@pytest.mark.parametrize(("items", "noted"), [("all", False), ("correct", True)])
def test_a_verdict_on_correct_items_says_so(items, noted):
    study = plane_study(errors=0.2, layers=1, analysis={"items": items})
    verdicts = (shape.analyse(study) | dimensions.analyse(study)).verdicts
    assert ["correct items only" in one.evidence for one in verdicts] == [noted] * 4


def test_each_set_of_norms_is_tested_as_far_as_it_can_be():
    study = plane_study(classes=12)
    ratings = study.norms[0].ratings
    sets = {
        "few": dict(list(ratings.items())[:3]),
        "six": dict(list(ratings.items())[:6]),
        "binary": {n: Rating(n, (np.sign(r.values[0]), r.values[1])) for n, r in ratings.items()},
    }
    found = shape.analyse(replace(study, norms=tuple(MatchedNorms(*s) for s in sets.items())))
    untested = {(one.norms, one.claim) for one in found.verdicts if one.supported is None}
    assert {pair for pair in untested if pair[0] != "few"} == {
        ("six", "arousal"),
        ("binary", "curvature"),
    }
    assert len(untested) == len(found.omitted) == 5
    assert set(found.tables["shape_tests"]["norms"]) == {"six", "binary"}


def test_any_further_rating_is_tested_on_the_labels_that_have_it():
    study = plane_study(classes=24, layers=1)
    novelty, features = np.random.default_rng(1).normal(size=24), study.source.layers.copy()
    features[..., 0] += 1.5 * novelty[study.source.gold]
    ratings = {
        label: Rating(label, (*rating.values, value if value < novelty.max() else None))
        for (label, rating), value in zip(study.norms[0].ratings.items(), novelty, strict=True)
    }
    study = replace(
        study, norms=(MatchedNorms("custom", ratings, ("valence", "arousal", "novelty")),)
    )
    assert supported(shape.analyse(altered(study, features=features)))["novelty"]
    assert supported(shape.analyse(study))["novelty"] is False


def test_constant_vectors_give_no_evidence_and_no_cosine():
    study = plane_study()
    flat = study.on(replace(study.readings, key="flat", layer=lambda _: np.zeros((320, 3), "f4")))
    found = shape.analyse(flat) | held_out.analyse(flat) | dimensions.analyse(flat)
    assert found.metrics["shape/custom/valence_p"] == found.metrics["spectrum/held_out_gap_p"] == 1
    assert {"shape/custom/valence_r", "spectrum/dimensions"} <= found.omitted.keys()
    with pytest.raises(Undefined, match="crossnobis"):
        dissimilarities(flat.with_analysis(distance="cosine"))


def test_vectors_without_texts_are_not_tested_beyond_words():
    verdicts = beyond_words.analyse(plane_study(layers=1)).verdicts
    assert [(one.word, "texts" in one.evidence) for one in verdicts] == [("not tested", True)] * 3


def test_each_layer_is_read_once():
    study, read = plane_study(), []
    counted = study.on(
        replace(study.readings, layer=lambda i: read.append(i) or study.readings.layer(i))
    )
    shape.analyse(counted)
    for distance in ("cosine", "crossnobis"):
        assert dissimilarities(counted.with_analysis(distance=distance)).values.shape == (3, 8, 8)
    assert read == [0, 1, 2]
