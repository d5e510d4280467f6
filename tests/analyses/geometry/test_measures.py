from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

from affexp.analyses.geometry import alignment, isomap, separability, spectrum
from affexp.analyses.geometry.distances import dissimilarities
from affexp.analyses.geometry.rated import rated_classes
from affexp.cache import Cache
from affexp.data.norms import MatchedNorms, Rating
from affexp.errors import Undefined
from affexp.results import Findings
from benchmarks import plain_geometry as plain
from tests.support.answers import altered
from tests.support.worlds import plane_study

ANALYSES = (separability, alignment, spectrum, isomap)


def geometry(study):
    findings = Findings()
    for module in ANALYSES:
        findings |= module.analyse(study)
    return findings


def with_ratings(study, ratings):
    return replace(study, norms=(MatchedNorms("custom", ratings),))


def test_a_planted_plane_is_found_and_drawn_the_right_way_round():
    study = plane_study(classes=10, layers=2)
    found = geometry(study)
    assert found.metrics["alignment/custom/significant_layers_corrected"] == 2
    assert found.metrics["alignment/custom/best_r2"] > 0.7
    points = found.tables["coordinates"].merge(found.tables["norms"])
    assert min(points["x"].corr(points["valence"]), points["y"].corr(points["arousal"])) > 0.7
    rows = found.tables["dissimilarity"].set_index(["layer", "first", "second"])["value"]
    for layer, distances in enumerate(dissimilarities(study).values):
        assert rows[layer, "class02", "class07"] == distances[2, 7]


def test_every_series_equals_the_plain_loops_with_some_classes_unrated():
    study = plane_study(classes=12, layers=3, analysis={"distance": "cosine", "layers": [0, 2]})
    ratings = dict(list(study.norms[0].ratings.items())[3:])
    found = geometry(with_ratings(study, ratings))
    target = np.array([rating.values for rating in ratings.values()])
    for layer, distances in zip((0, 2), dissimilarities(study).values, strict=True):
        fit = plain.alignment(distances, target, 1, rated=slice(3, None))[0]
        k, curved, flat = plain.isomap(distances)
        expected = dict(
            zip(("custom_r2", "custom_valence_r", "custom_arousal_r"), fit, strict=True)
        )
        expected |= {"isomap_k": k, "eigengap_1": plain.eigengaps(distances, 1)[0][0]}
        for rank in range(8):
            expected[f"trust_mds_{rank + 1}"] = flat[rank]
            expected[f"trust_gain_{rank + 1}"] = curved[rank] - flat[rank]
        assert {name: found.series[name][layer] for name in expected} == pytest.approx(expected)
    best = max((0, 2), key=found.series["custom_r2"].get)
    assert found.metrics["alignment/custom/best_p"] == found.series["custom_p"][best]
    gains = list(found.series["trust_gain_1"].values())
    assert found.metrics["isomap/trust_gain_1"] == pytest.approx(np.median(gains))


def test_noise_through_the_real_probes_gives_uniform_p_values():
    found = alignment.analyse(plane_study(classes=7, items=15, width=3, layers=80, signal=0))
    for name in ("custom_p", "custom_valence_r_p", "custom_arousal_r_p"):
        assert kstest(list(found.series[name].values()), "uniform").pvalue > 0.01
    assert found.metrics["alignment/custom/significant_layers_corrected"] == 0


def test_the_order_of_the_labels_changes_nothing(monkeypatch):
    study = plane_study(layers=2, items=10)
    tied, order = dissimilarities(study).values, np.random.default_rng(0).permutation(8)
    assert len(np.unique(tied[0])) < 20
    before = geometry(study)
    shuffled = replace(dissimilarities(study), values=tied[:, order][:, :, order])
    for module in (alignment, spectrum, isomap):
        monkeypatch.setattr(module, "dissimilarities", lambda _: shuffled)
    study = replace(study, cache=Cache.temporary())
    labels, ratings = study.selection.classes, study.norms[0].ratings
    moved = {label: ratings[labels[index]] for label, index in zip(labels, order, strict=True)}
    after = geometry(with_ratings(study, moved))
    assert after.metrics == pytest.approx(before.metrics)
    assert after.series == {name: pytest.approx(row) for name, row in before.series.items()}


@pytest.mark.parametrize("classes", [2, 3, 4])
def test_few_classes_give_what_they_can_and_say_why(classes):
    study = plane_study(classes=classes, layers=1)
    found = alignment.analyse(study) | spectrum.analyse(study)
    assert "norms.min_classes" in found.omitted["alignment/custom"]
    assert len(found.tables["coordinates"]) == classes
    assert 1 <= found.metrics["spectrum/participation_ratio"] <= classes - 1
    assert ("spectrum/eigengap_layers" in found.metrics) == (classes == 4)
    if classes == 4:
        assert isomap.analyse(study).series["isomap_k"] == {0: 2}
    else:
        with pytest.raises(Undefined, match="needs 4 classes"):
            isomap.analyse(study)


@pytest.mark.parametrize(("apart", "distance"), [(50, "probe"), (0, "probe_rescaled")])
def test_equal_or_zero_distances_give_no_map(apart, distance):
    study = plane_study(layers=1, analysis={"distance": distance, "max_rank": 6})
    found = geometry(
        altered(study, features=apart * np.eye(8, dtype="f4")[study.source.gold][None])
    )
    for name in ("alignment/custom", "isomap/trust_gain_1", "isomap/geodesic_ratio_p90"):
        assert "analysis.distance" in found.omitted[name]
    assert not [name for name in found.metrics if name.startswith(("alignment/", "isomap/"))]
    assert found.tables["coordinates"].empty


def test_a_graph_in_pieces_is_named_and_left_out():
    study = plane_study(layers=2, analysis={"distance": "crossnobis", "isomap_k": 3})
    features = study.source.layers.copy()
    features[1, :160] += 50
    split = altered(study, features=features)
    found = isomap.analyse(split)
    assert "1 of 2 layers (1)" in found.omitted["layer/trust_isomap"]
    assert (list(found.series["trust_isomap_1"]), list(found.series["trust_mds_1"])) == (
        [0],
        [0, 1],
    )
    found = isomap.analyse(split.with_analysis(layers=(1,)))
    assert "analysis.isomap_k" in found.omitted["isomap"]
    assert not found.metrics
    with pytest.raises(Undefined, match="only 7 others"):
        isomap.analyse(study.with_analysis(isomap_k=8))


def test_constant_ratings_are_refused():
    study = plane_study()
    flat = {
        name: Rating(name, (rating.values[0], 5)) for name, rating in study.norms[0].ratings.items()
    }
    with pytest.raises(Undefined, match="same arousal"):
        rated_classes(study, MatchedNorms("flat", flat))


def test_isomap_can_take_its_own_distance():
    study = plane_study(layers=1)
    own = isomap.analyse(study.with_analysis(isomap_distance="d_prime")).metrics
    assert own == isomap.analyse(study.with_analysis(distance="d_prime")).metrics
    assert own != isomap.analyse(study).metrics
